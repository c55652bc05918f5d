from collections.abc import Iterator
from datetime import timedelta

from tipstaff.api import EPOCH, IN_REVIEW, TERMINAL, Finding, Task, Work, counted, few, without_copies


def parent_out_of_step(work: Work) -> Iterator[Finding]:
    families = ((work.tasks.get(name), below) for name, below in work.subtasks.items())
    judged = (_judged(work, parent, below) for parent, below in families if parent)
    return without_copies(finding for finding in judged if finding)


def _judged(work: Work, parent: Task, children: list[Task]) -> Finding | None:
    if not work.vouched(parent.source).statuses or parent.source in work.partial:
        return None
    if parent.state == "completed" and (live := [child.id for child in children if child.live]):
        message = f"is done, but has {counted(len(live), 'unfinished subtask')}: {few(live)}"
        return _finding(parent, message, f"close those that are finished, or reopen {parent.id}", live)
    states = {child.state for child in children}
    if parent.live and "completed" in states and states <= TERMINAL and not _kept_open(parent, children):
        ids = [child.id for child in children]
        done = f"all {len(ids):,} of its subtasks are" if len(ids) > 1 else "its one subtask is"
        message = f"is still {parent.state}, though {done} finished"
        return _finding(parent, message, f"close {parent.id}, or add what is left as a subtask", ids)
    return None


def _kept_open(parent: Task, children: list[Task]) -> bool:
    """Tells whether a parent waits for its review, or was seen to well after its lone subtask ended."""
    if parent.state in IN_REVIEW:
        return True
    finished_at = children[0].updated_at
    return bool(
        len(children) == 1 and finished_at and (parent.updated_at or EPOCH) - finished_at > timedelta(1)
    )


def _finding(parent: Task, message: str, fix: str, children: list[str]) -> Finding:
    return Finding(
        kind="parent_out_of_step",
        subject=parent.id,
        title=parent.title,
        message=message,
        fix=fix,
        evidence={"task": parent.id, "state": parent.state, "children": children},
        paths=(parent.path,) if parent.path else (),
        line=parent.line,
    )
