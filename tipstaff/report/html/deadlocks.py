"""The dependency chain behind each deadlock: what failed, and everything that waits for it."""

from collections import deque
from typing import Any

from tipstaff.model.waiting import dependants
from tipstaff.views.page import DEADLOCK, Page

_CHAINS = 30
_TASKS_A_CHAIN = 20


def gather(page: Page) -> dict[str, Any] | None:
    tasks = page.work.tasks
    stuck_behind: dict[str, list[str]] = {}
    cycles = []
    for finding in page.violations:
        if finding.kind == DEADLOCK:
            for name in finding.evidence["dependencies"]:
                stuck_behind.setdefault(name, []).append(finding.subject)
        elif finding.kind == "dependency_cycle":
            cycles.append([tasks[name] for name in finding.evidence["cycle"]])
    # Stopping a task ends its finding, but it still waits.
    for name, entry in page.work.stops.items():
        if entry.kind == DEADLOCK and name in tasks:
            for parent in page.work.dead_ends(tasks[name]):
                stuck_behind.setdefault(parent.id, []).append(name)
    if not stuck_behind and not cycles:
        return None
    waiting = dependants(page.work)
    return {
        "chains": [_chain(root, stuck, waiting) for root, stuck in list(stuck_behind.items())[:_CHAINS]],
        "cycles": [(cycle, [*cycle, cycle[0]][:_TASKS_A_CHAIN]) for cycle in cycles[:_CHAINS]],
        "hidden": max(len(stuck_behind) - _CHAINS, 0) + max(len(cycles) - _CHAINS, 0),
    }


def _chain(
    root: str, stuck: list[str], waiting: dict[str, list[str]]
) -> tuple[str, int, list[tuple[str, str]]]:
    """Gives the failed task, how many wait behind it, and those to draw, each with what it waits for."""
    # Breadth first: each task is drawn once, as near to the cause as it is.
    reached_from = dict.fromkeys(stuck, root)
    queue = deque(stuck)
    while queue:
        name = queue.popleft()
        for behind in waiting.get(name, ()):
            if behind not in reached_from:
                reached_from[behind] = name
                queue.append(behind)
    return root, len(reached_from), list(reached_from.items())[:_TASKS_A_CHAIN]
