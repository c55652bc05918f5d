"""Claims that show no sign of life."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from tipstaff.errors import Skip
from tipstaff.model.idle import CLAIMED, AbandonedClaim, Sign
from tipstaff.model.out_of_date import TaskCommit
from tipstaff.model.times import EPOCH
from tipstaff.model.work import TERMINAL, Task, Work
from tipstaff.records.claims_elsewhere import claims_elsewhere
from tipstaff.records.left_behind import load_trackers_left_behind
from tipstaff.records.task_branches import task_branches
from tipstaff.records.title_commits import commits_about
from tipstaff.records.trackers import trackers
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record

_CHANGES = {
    "git": "a commit that changed it (its tracker keeps no time, so this is from git history)",
    "file": "an edit to its file (its tracker keeps no time, and git has none for it)",
}
_REST_OF_THE_DAY = timedelta(days=1, seconds=-1)


@Record
def load_abandoned_claims(context: Context) -> list[AbandonedClaim]:
    work = load_work(context)
    idle_since = context.now - context.policy.minutes("judgement.abandoned_minutes")
    elsewhere = {claim.task.id: claim for claim in claims_elsewhere(context, work, idle_since)}
    # Most claims show life in the tracker, and cost no look at git.
    claimed = [t for t in work.in_states(CLAIMED) if (t.updated_at or EPOCH) <= idle_since]
    claimed += [claim.task for claim in elsewhere.values()]
    own = {task.id: _own_sign(task) for task in claimed}
    suspects = [task for task in claimed if (sign := own[task.id]) is None or sign.at <= idle_since]
    if not suspects:
        return []
    children = work.subtasks
    family = _with_descendants(suspects, children)
    on_trunk, on_branches = commits_about(context, family.values())
    signs = [sign for claim in elsewhere.values() if claim.task.id in family for sign in claim.signs]
    signs += [*_commit_signs(on_trunk), *_commit_signs(on_branches), *_pull_request_signs(work, family)]
    signs += task_branches(context).signs(family)
    latest = {name: sign for name, task in family.items() if (sign := own.get(name) or _own_sign(task))}
    _add_signs(latest, signs, family)
    claims = [
        AbandonedClaim(task, sign)
        for task in suspects
        if (sign := latest.get(task.id)) is None or sign.at <= idle_since
    ]
    for claim in claims:
        name = claim.task.id
        if name in elsewhere:
            claim.made_on = elsewhere[name].place
        if claim.task.published_at or name in on_trunk or name in children:
            claim.landed = _why_finished(claim.task, on_trunk.get(name), children.get(name, []))
    _add_commands(context, claims)
    _mark_repeats(context, work, claims)
    return sorted(claims, key=lambda claim: claim.last_sign.at if claim.last_sign else EPOCH)


def _add_signs(latest: dict[str, Sign], signs: list[Sign], family: dict[str, Task]) -> None:
    """Leaves each task with the latest sign in it or in anything below it."""
    of_subtasks = [sign for name, sign in latest.items() if family[name].parent in family]
    # Latest first, so that each sign climbs only as far as no later one has.
    for sign in sorted(signs + of_subtasks, key=lambda sign: sign.at, reverse=True):
        name: str | None = sign.task
        if latest.get(sign.task) is sign:
            name = family[sign.task].parent
        while name in family and (name not in latest or latest[name].at < sign.at):
            latest[name] = sign
            name = family[name].parent


def _why_finished(task: Task, commit: TaskCommit | None, children: list[Task]) -> str:
    if children:
        return "all of its subtasks are finished" if all(c.state in TERMINAL for c in children) else ""
    if task.published_at and task.published_at >= (task.created_at or EPOCH):
        return "its work reached the trunk"
    return f"the trunk's commit {commit.commit[:8]} looks like its work" if commit else ""


def _add_commands(context: Context, claims: list[AbandonedClaim]) -> None:
    by_source = trackers(context)
    for claim in claims:
        if tracker := by_source.get(claim.task.source):
            claim.release_command = tracker.command_for(claim.task, "open")
            claim.close_command = tracker.command_for(claim.task, "completed")


def _mark_repeats(context: Context, work: Work, claims: list[AbandonedClaim]) -> None:
    above: set[str] = set()
    for claim in claims:
        name = claim.task.parent if claim.last_sign else None
        while name in work.tasks and name not in above:
            above.add(name)
            name = work.tasks[name].parent
    is_off = context.policy["rules"].get("tipstaff.tracker-left-behind", {}).get("enabled") is False
    left = []
    with suppress(Skip):
        left = [] if is_off else [tracker.source for tracker in load_trackers_left_behind(context)]
    for claim in claims if above or left else ():
        claim.repeats = (
            "tracker" if claim.task.source in left else "subtask" if claim.task.id in above else ""
        )


def _with_descendants(tasks: list[Task], children: dict[str, list[Task]]) -> dict[str, Task]:
    family = {task.id: task for task in tasks}
    pending = [name for name in family if name in children]
    while pending:
        for child in children.get(pending.pop(), ()):
            if child.id not in family:
                family[child.id] = child
                pending.append(child.id)
    return family


def _commit_signs(commits: dict[str, TaskCommit]) -> Iterator[Sign]:
    for name, commit in commits.items():
        yield Sign(commit.at, name, f"the commit {commit.commit[:8]}, which is about it")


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
