from collections.abc import Iterator
from datetime import timedelta
from operator import attrgetter

from tipstaff.model.idle import AbandonedClaim, Sign
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Task, Work
from tipstaff.records.sources import read_sources
from tipstaff.records.task_branches import task_branches
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record

_CLAIMED = ("claimed", "running")
_CHANGES = {
    "git": "a commit that changed it (its tracker keeps no time, so this is from git history)",
    "file": "an edit to its file (its tracker keeps no time, and git has none for it)",
}
_REST_OF_THE_DAY = timedelta(days=1, seconds=-1)


@Record
def load_abandoned_claims(context: Context) -> list[AbandonedClaim]:
    work = load_work(context)
    now, limit = context.now, context.policy["judgement.abandoned_minutes"] * 60

    def is_idle(sign: Sign | None) -> bool:
        return sign is None or (now - sign.at).total_seconds() >= limit

    # Most claims show life in the tracker, and cost no look at git.
    suspects = [task for task in work.live if task.state in _CLAIMED and is_idle(_own_sign(task))]
    if not suspects:
        return []
    signs = _last_signs(context, work, suspects)
    release = {state.name: getattr(state.source, "release_command", None) for state in read_sources(context)}
    claims = [
        AbandonedClaim(task, sign, spell(task) if (spell := release.get(task.source)) else "")
        for task in suspects
        if is_idle(sign := signs.get(task.id))
    ]
    return sorted(claims, key=lambda claim: claim.last_sign.at if claim.last_sign else EPOCH)


def _last_signs(context: Context, work: Work, tasks: list[Task]) -> dict[str, Sign]:
    """For each task, the latest sign in it or in anything below it."""
    family = _with_descendants(work, tasks)
    signs = [sign for task in family.values() if (sign := _own_sign(task))]
    signs += _pull_request_signs(work, family)
    signs += task_branches(context).signs(family)
    latest: dict[str, Sign] = {}
    # Latest first, so that each sign climbs only as far as no later one has.
    for sign in sorted(signs, key=attrgetter("at"), reverse=True):
        name: str | None = sign.task
        while name in family and name not in latest:
            latest[name] = sign
            name = family[name].parent
    return latest


def _with_descendants(work: Work, tasks: list[Task]) -> dict[str, Task]:
    children: dict[str, list[Task]] = {}
    for task in work.tasks.values():
        if task.parent:
            children.setdefault(task.parent, []).append(task)
    family: dict[str, Task] = {}
    pending = list(tasks)
    while pending:
        task = pending.pop()
        family[task.id] = task
        pending += children.pop(task.id, ())
    return family


def _own_sign(task: Task) -> Sign | None:
    at, what = task.updated_at or task.state_since, _CHANGES.get(task.time_source, "an update")
    if at and task.time_source == "date":
        at += _REST_OF_THE_DAY
    others = [(task.published_at, "its publication")] if task.published_at else []
    if task.spend:
        others.append((task.spend[-1].at, "token spend"))
    if task.attempts or task.reviews:
        others += [(attempt.at, "an attempt") for attempt in task.attempts]
        others += [(review.decided_at or review.requested_at, "a review") for review in task.reviews]
    for other_at, other in others:
        if at is None or other_at > at:
            at, what = other_at, other
    return Sign(at, task.id, what) if at else None


def _pull_request_signs(work: Work, family: dict[str, Task]) -> Iterator[Sign]:
    for pull in work.pull_requests:
        if pull.task in family:
            at = max(filter(None, (pull.opened_at, pull.pushed_at, pull.reopened_at, pull.merged_at)))
            yield Sign(at, pull.task, f"pull request {pull.subject}")
