from collections import deque
from collections.abc import Iterator

from tipstaff.api import Finding, Work, counted, without_copies

Graph = dict[str, tuple[str, ...]]
_LONGEST_SHOWN = 6


def dependency_cycle(work: Work) -> Iterator[Finding]:
    yield from without_copies(_findings(work))
    work.require_dependencies()


def _findings(work: Work) -> Iterator[Finding]:
    linked = [task for task in work.live if task.depends_on or task.parent]
    graph = {task.id: task.depends_on for task in linked if task.depends_on}
    children = [task for task in linked if task.parent and work.vouched(task.source).children_wait]
    # A blocked parent blocks its children, so one that waits for its own child waits for ever.
    inherited = {(task.id, task.parent or "") for task in children if task.parent not in task.depends_on}
    for child, parent in sorted(inherited):
        graph[child] = (*graph.get(child, ()), parent)
    _drop_dead_ends(graph)
    for knot in _knots(graph):
        if not any(link in knot for name in knot for link in work.tasks[name].depends_on):
            continue  # parents alone, in a ring
        members = sorted(knot)
        task = work.tasks[members[0]]
        cycle = _shortest_cycle(graph, task.id, knot)
        shown = cycle if len(cycle) <= _LONGEST_SHOWN else [*cycle[:3], f"({len(cycle) - 3:,} more)"]
        message = f"waits for itself: {' -> '.join([*shown, task.id])}"
        if others := len(members) - len(cycle):
            message += f"; further cycles join it to {counted(others, 'other task')}"
        steps = zip(cycle, [*cycle[1:], task.id], strict=True)
        if within := next((step for step in steps if step in inherited), None):
            message += f"; {within[0]} cannot start while its parent {within[1]} is blocked"
        yield Finding(
            kind="dependency_cycle",
            subject=task.id,
            title=task.title,
            message=message,
            fix="remove one of these dependencies",
            evidence={"cycle": cycle, "tasks": members},
            paths=tuple(filter(None, dict.fromkeys(work.tasks[name].path for name in members))),
            line=task.line,
            parts=tuple(f"{name} -> {link}" for name in members for link in graph[name] if link in knot),
        )


def _drop_dead_ends(graph: Graph) -> None:
    """Removes tasks that lead to no cycle. Trackers list tasks by age, so two sweeps remove nearly all."""
    leads_nowhere = graph.keys().isdisjoint
    for step in (1, -1):
        for name in list(graph)[::step]:
            if leads_nowhere(graph[name]):
                del graph[name]


def _knots(graph: Graph) -> Iterator[set[str]]:
    """Yields the strongly connected components that hold a cycle, by Tarjan's algorithm without recursion."""
    finished = len(graph)
    low: dict[str, int] = {}
    unassigned: list[str] = []
    for root in graph:
        if root in low:
            continue
        low[root] = 0
        unassigned.append(root)
        path = [(root, 0, iter(graph[root]))]
        while path:
            name, position, links = path[-1]
            for link in links:
                if link in graph and link not in low:
                    low[link] = len(unassigned)
                    unassigned.append(link)
                    path.append((link, low[link], iter(graph[link])))
                    break
            else:
                path.pop()
                low[name] = min(position, *[low.get(link, finished) for link in graph[name]])
                if low[name] == position:
                    component = unassigned[position:]
                    del unassigned[position:]
                    for member in component:
                        low[member] = finished
                    if len(component) > 1 or name in graph[name]:
                        yield set(component)


def _shortest_cycle(graph: Graph, start: str, knot: set[str]) -> list[str]:
    came_from: dict[str, str] = {}
    queue = deque([start])
    while start not in came_from:
        name = queue.popleft()
        for link in graph[name]:
            if link in knot and link not in came_from:
                came_from[link] = name
                queue.append(link)
    cycle = [came_from[start]]
    while cycle[-1] != start:
        cycle.append(came_from[cycle[-1]])
    return cycle[::-1]
