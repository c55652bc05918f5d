from collections.abc import Iterator

from tipstaff.api import LOST, Finding, Intervention, Task, Waiting, Work, counted, few, without_copies


def failed_dependency_deadlock(work: Work) -> Iterator[Finding]:
    yield from without_copies(_findings(work))
    work.require_dependencies()


def _findings(work: Work) -> Iterator[Finding]:
    lost = {task.id for task in work.in_states(LOST)}
    if not lost:
        return
    waiting = None
    pulls = {pull.task: pull.subject for pull in work.pull_requests if pull.state == "open"}
    for task in work.live:
        if lost.isdisjoint(task.depends_on) or task.state not in ("open", "waiting", "blocked"):
            continue
        if dead := work.dead_ends(task):
            waiting = waiting or Waiting(work)
            yield _finding(work, task, dead, pulls, *waiting.behind(task.id))


def _recovery(parent: Task, pulls: dict[str | None, str]) -> str:
    """Says how to get its work. With an open pull request, that has a finding which says what it needs."""
    if parent.id in pulls:
        return f"land {pulls[parent.id]} and mark {parent.id} as done"
    return f"retry {parent.id}"


def _finding(
    work: Work, task: Task, dead: list[Task], pulls: dict[str | None, str], behind: list[str], is_all: bool
) -> Finding:
    message = f"is {task.state} behind {few(f'{parent.id} ({parent.state})' for parent in dead)}"
    if behind:
        message += f", with {'' if is_all else 'at least '}{counted(len(behind), 'more task')} behind it"
    # The child has what it needed from these. Only the link is in its way.
    published = [parent for parent in dead if parent.state == "cancelled" and parent.published_at]
    lost = [parent for parent in dead if parent not in published]
    fix = f"{_recovery(lost[0], pulls)}, drop the dependency, or cancel {task.id}" if lost else ""
    if published:
        names = few(parent.id for parent in published)
        message += f"; the work of {names} has been published"
        fix = f"drop the dependency on {names}" + (f"; then {fix}" if fix else "")
    overruled = all(work.restarted_since(task, parent.state_since) for parent in lost)
    return Finding(
        kind="failed_dependency_deadlock",
        subject=task.id,
        title=task.title,
        message=message,
        fix=fix,
        evidence={
            "title": task.title,
            "state": task.state,
            "dependency": dead[0].id,
            "dependency_state": dead[0].state,
            "dependencies": [parent.id for parent in dead],
            "published_dependencies": [parent.id for parent in published],
            "waiting_behind": behind,
            "waiting_behind_is_complete": is_all,
        },
        paths=(task.path,) if task.path else (),
        line=task.line,
        licenses=() if overruled else (Intervention("stop_task", task.id),),
        cost=task.tokens,
    )
