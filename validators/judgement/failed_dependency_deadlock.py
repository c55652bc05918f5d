from collections.abc import Iterator

from tipstaff.api import LOST, Finding, Intervention, Task, Waiting, Work, counted, few


def failed_dependency_deadlock(work: Work) -> Iterator[Finding]:
    lost = {task.id for task in work.tasks.values() if task.state in LOST}
    waiting = None
    for task in work.live if lost else ():
        if lost.isdisjoint(task.depends_on) or task.state not in ("open", "waiting", "blocked"):
            continue
        if dead := work.dead_ends(task):
            waiting = waiting or Waiting(work)
            yield _finding(work, task, dead, *waiting.behind(task.id))


def _finding(work: Work, task: Task, dead: list[Task], behind: list[str], is_all: bool) -> Finding:
    message = f"is {task.state} behind {few(f'{parent.id} ({parent.state})' for parent in dead)}"
    if behind:
        message += f", with {'' if is_all else 'at least '}{counted(len(behind), 'more task')} behind it"
    overruled = all(work.restarted_since(task, parent.state_since) for parent in dead)
    return Finding(
        kind="failed_dependency_deadlock",
        subject=task.id,
        title=task.title,
        message=message,
        fix=f"retry {dead[0].id}, drop the dependency, or cancel {task.id}",
        evidence={
            "title": task.title,
            "state": task.state,
            "dependency": dead[0].id,
            "dependency_state": dead[0].state,
            "dependencies": [parent.id for parent in dead],
            "waiting_behind": behind,
            "waiting_behind_is_complete": is_all,
        },
        paths=(task.path,) if task.path else (),
        line=task.line,
        licenses=() if overruled else (Intervention("stop_task", task.id),),
        cost=task.tokens,
    )
