"""The record `abandoned_claims`: claims that show no sign of life, here or on another branch."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from tipstaff.errors import Skip
from tipstaff.model.idle import CLAIMED, AbandonedClaim, Sign
from tipstaff.model.idle_branches import is_long_lived
from tipstaff.model.out_of_date import TaskCommit
from tipstaff.model.times import EPOCH
from tipstaff.model.work import TERMINAL, PullRequest, Task, Work
from tipstaff.records.branch_landings import is_landed_on
from tipstaff.records.branches import load_branches
from tipstaff.records.claims_elsewhere import claims_elsewhere
from tipstaff.records.history import commits_about
from tipstaff.records.local_evidence import own_results, verdicts_by_task
from tipstaff.records.outdated_trackers import load_trackers_left_behind
from tipstaff.records.pull_steps import load_pull_steps
from tipstaff.records.pulls_read import is_forge_unread
from tipstaff.records.standings import standings_by_number
from tipstaff.records.task_branches import task_branches
from tipstaff.records.trackers import trackers
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record

_UPDATE_BY_TIME_SOURCE = {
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
    suspects: dict[str, Task] = {}
    latest: dict[str, Sign] = {}
    for task in claimed:
        if (sign := _own_sign(task)) is None:
            suspects[task.id] = task
        elif sign.at <= idle_since:
            suspects[task.id], latest[task.id] = task, sign
    if not suspects:
        return []
    children = work.subtasks
    descendants = _descendants(suspects, children)
    latest |= {name: sign for name, task in descendants.items() if (sign := _own_sign(task))}
    family = suspects | descendants
    on_trunk, on_branches = commits_about(context, family.values())
    signs = [sign for claim in elsewhere.values() if claim.task.id in family for sign in claim.signs]
    signs += [*_commit_signs(on_trunk), *_commit_signs(on_branches), *_pull_request_signs(work, family)]
    signs += task_branches(context).signs(family)
    signs += _signs_in_the_ledger(context, family)
    _add_signs(latest, signs, family)
    claims = [
        AbandonedClaim(task, sign)
        for name, task in suspects.items()
        if (sign := latest.get(name)) is None or sign.at <= idle_since
    ]
    for claim in claims:
        name = claim.task.id
        if name in elsewhere:
            claim.made_on = elsewhere[name].place
        if claim.task.published_at or name in on_trunk or name in children:
            claim.landed = _why_finished(claim.task, on_trunk.get(name), children.get(name, []))
    _add_commands(context, claims)
    _add_pull_steps(context, work, claims)
    if work.off_trunk:
        _add_merges_off_trunk(work, claims)
    if claims and is_forge_unread(context):
        _add_pushed_branches(context, work, claims, on_branches)
    _mark_repeats(context, work, claims)
    return sorted(claims, key=lambda claim: claim.last_sign.at if claim.last_sign else EPOCH)


def _own_sign(task: Task) -> Sign | None:
    """Gives the latest sign of life that the task itself shows."""
    at, what = task.updated_at or task.state_since, _UPDATE_BY_TIME_SOURCE.get(task.time_source, "an update")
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


def _signs_in_the_ledger(context: Context, tasks: dict[str, Task]) -> Iterator[Sign]:
    """Yields each task's last result of `verify`, and its last verdict."""
    results, verdicts = own_results(context).by_task, verdicts_by_task(context)
    yield from (Sign(results[name][-1].at, name, "a run of verify") for name in tasks if name in results)
    yield from (Sign(verdicts[name][-1].at, name, "a verdict") for name in tasks if name in verdicts)


def _descendants(tasks: dict[str, Task], children: dict[str, list[Task]]) -> dict[str, Task]:
    """Finds all that lies below these tasks, other than themselves."""
    found: dict[str, Task] = {}
    pending = [name for name in tasks if name in children]
    while pending:
        for child in children.get(pending.pop(), ()):
            if child.id not in tasks and child.id not in found:
                found[child.id] = child
                pending.append(child.id)
    return found


def _family(work: Work, task: Task) -> tuple[str, ...]:
    return task.id, *_descendants({task.id: task}, work.subtasks)


def _commit_signs(commits: dict[str, TaskCommit]) -> Iterator[Sign]:
    for name, commit in commits.items():
        yield Sign(commit.at, name, f"the commit {commit.commit[:8]}, which is about it")


def _pull_request_signs(work: Work, family: dict[str, Task]) -> Iterator[Sign]:
    for pull in work.pull_requests:
        if pull.task in family:
            at = max(filter(None, (pull.opened_at, pull.pushed_at, pull.reopened_at, pull.merged_at)))
            yield Sign(at, pull.task, f"pull request {pull.subject}")


def _add_signs(latest: dict[str, Sign], signs: list[Sign], family: dict[str, Task]) -> None:
    """Leaves each task with the latest sign in it or in anything below it."""
    of_subtasks = [latest[name] for name, task in family.items() if task.parent in family and name in latest]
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


def _add_pull_steps(context: Context, work: Work, claims: list[AbandonedClaim]) -> None:
    """Tells each claim what its open pull requests need. With one, it has no command to hand it back."""
    by_task: dict[str | None, list[PullRequest]] = {}
    for pull in work.pull_requests:
        if pull.state == "open" and pull.task:
            by_task.setdefault(pull.task, []).append(pull)
    if not by_task:
        return
    for claim in claims:
        family = _family(work, claim.task)
        for pull in (pull for name in family for pull in by_task.get(name, ())):
            claim.release_command, standing = "", standings_by_number(context)[pull.number]
            if (standing.landed or standing.merged_sibling) and is_landed_on(context, pull.base):
                claim.landed = claim.landed or f"the work of {pull.subject} has landed"
            elif not (standing.orphaned or standing.kept):
                claim.pull_steps.append(load_pull_steps(context)[pull.number])


def _add_merges_off_trunk(work: Work, claims: list[AbandonedClaim]) -> None:
    for claim in claims:
        claim.off_trunk = [it for name in _family(work, claim.task) for it in work.off_trunk.get(name, ())]
        if claim.off_trunk:
            claim.landed = claim.release_command = claim.close_command = ""


def _add_pushed_branches(
    context: Context, work: Work, claims: list[AbandonedClaim], commits: dict[str, TaskCommit]
) -> None:
    """Takes the command to hand it back from each claim that may have a pull request which was not read."""
    pushed = [it for it in load_branches(context) if it.remotes and it.remainder and not is_long_lived(it)]
    by_commit = {commit.id: it.name for it in pushed for commit in it.remainder}
    by_task = {task: by_commit[it.commit] for task, it in commits.items() if it.commit in by_commit}
    by_task |= {it.task: it.name for it in pushed if it.task}
    for claim in (it for it in claims if not it.pull_steps):
        family = _family(work, claim.task)
        if branch := next((by_task[it] for it in family if it in by_task), ""):
            claim.release_command, claim.may_be_in_review = "", branch


def _mark_repeats(context: Context, work: Work, claims: list[AbandonedClaim]) -> None:
    """Marks the claims that another finding speaks for: a subtask's, or their whole tracker's."""
    above: set[str] = set()
    for claim in claims:
        name = claim.task.parent if claim.last_sign else None
        while name in work.tasks and name not in above:
            above.add(name)
            name = work.tasks[name].parent
    left = []
    if context.policy["rules"].get("tipstaff.tracker-left-behind", {}).get("enabled") is not False:
        with suppress(Skip):
            left = [tracker.source for tracker in load_trackers_left_behind(context)]
    if not (above or left):
        return
    for claim in claims:
        if claim.task.source in left:
            claim.repeats = "tracker"
        elif claim.task.id in above:
            claim.repeats = "subtask"
