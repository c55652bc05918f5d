"""The dependency chain behind each deadlock: what failed, and everything that waits for it."""

from collections import deque
from collections.abc import Iterator

from tipstaff.model.waiting import dependants
from tipstaff.model.wording import counted
from tipstaff.model.work import Task
from tipstaff.report.html.labels import task_label
from tipstaff.report.html.markup import Content, Html, left_out, tag
from tipstaff.views.page import DEADLOCK, Page

_CHAINS = 30
_TASKS_A_CHAIN = 20


def section(page: Page) -> Iterator[Content]:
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
        for parent in page.work.dead_ends(tasks[name]) if entry.kind == DEADLOCK and name in tasks else ():
            stuck_behind.setdefault(parent.id, []).append(name)
    if not stuck_behind and not cycles:
        yield tag("p.quiet", "No finding shows a task that waits for a failed one, or for itself.")
        return
    waiting = dependants(page.work)
    for name, stuck in list(stuck_behind.items())[:_CHAINS]:
        yield _chain(page, tasks[name], stuck, waiting)
    yield [_cycle(page, cycle) for cycle in cycles[:_CHAINS]]
    hidden = max(len(stuck_behind) - _CHAINS, 0) + max(len(cycles) - _CHAINS, 0)
    yield left_out(hidden, "deadlock", "tipstaff doctor --verbose")


def _chain(page: Page, root: Task, stuck: list[str], waiting: dict[str, list[str]]) -> Html:
    # Breadth first: each task is drawn once, as near to the cause as it is.
    reached_from = dict.fromkeys(stuck, root.id)
    queue = deque(stuck)
    while queue:
        name = queue.popleft()
        for behind in waiting.get(name, ()):
            if behind not in reached_from:
                reached_from[behind] = name
                queue.append(behind)
    drawn = list(reached_from.items())[:_TASKS_A_CHAIN]

    def branch(name: str) -> Html:
        below = [branch(behind) for behind, ahead in drawn if ahead == name]
        return tag(
            "li", tag("p", task_label(page, page.work.tasks[name])), tag("ul", below) if below else None
        )

    return tag(
        "article.card.bad",
        tag("h3", f"{counted(len(reached_from), 'task waits', 'tasks wait')} behind a {root.state} one"),
        tag("ul.chain", branch(root.id)),
        left_out(len(reached_from) - len(drawn), "task", "tipstaff tasks --json"),
    )


def _cycle(page: Page, cycle: list[Task]) -> Html:
    steps = [
        tag("li", tag("p", tag("span.quiet", "waits for ") if number else None, task_label(page, task)))
        for number, task in enumerate([*cycle, cycle[0]][:_TASKS_A_CHAIN])
    ]
    return tag(
        "article.card.warn",
        tag("h3", f"A cycle of {counted(len(cycle), 'task')}"),
        tag("ul.chain", steps),
        left_out(len(cycle) - len(steps), "task", "tipstaff doctor --json"),
    )
