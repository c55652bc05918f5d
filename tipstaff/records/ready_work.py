"""The record `ready_work`: finished work that merges cleanly, and has waited past the limit for a review."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import combinations

from tipstaff.errors import Skip
from tipstaff.model.branches import Branch, is_long_lived_name
from tipstaff.model.idle_branches import agents_sign, has_agents_name
from tipstaff.model.merges import has_commits_to_land, is_update_branch, needs_no_rebase
from tipstaff.model.prices import Cost
from tipstaff.model.pull_steps import PullStep, merge_command
from tipstaff.model.ready_work import ReadyWork
from tipstaff.model.times import EPOCH
from tipstaff.model.work import IN_FLIGHT, LEDGER, PullRequest, Work
from tipstaff.records.branch_conflicts import base_merges, colliding_pairs, load_collisions
from tipstaff.records.branch_verdicts import last_verdicts
from tipstaff.records.branches import load_branches
from tipstaff.records.done_branches import done_tasks
from tipstaff.records.next_steps import command_to_land, load_next_steps
from tipstaff.records.pull_details import recorded_checks
from tipstaff.records.pull_needs import steps_for
from tipstaff.records.pull_steps import with_branch_steps
from tipstaff.records.pulls_read import were_pulls_read
from tipstaff.records.sources import tracker_folders
from tipstaff.records.standings import standings_by_number
from tipstaff.records.stored_results import stored_results
from tipstaff.records.tested import load_tested, trails_about
from tipstaff.records.work import pulls_by_branch, work_or_empty
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_WANTED = IN_FLIGHT | {"open", "completed"}


@Record
def load_ready_work(context: Context) -> list[ReadyWork]:
    work, branches = work_or_empty(context), load_branches(context)
    if not (branches or work.pull_requests):
        raise Skip("no branch besides the trunk, and no pull request")
    found = [*_ready_pulls(context, work, branches), *_ready_branches(context, work, branches)]
    for ready in found:
        ready.is_orchestrated = ready.task is not None and work.vouched(ready.task.source).reviews
        if ready.branch:
            trails = trails_about(context)
            ready.since = max([ready.since, *map(trails.last_at, trails.sessions_on(ready.branch))])
    waiting = [it for it in found if _has_waited(context, it.since) and not _was_sent_back(context, it)]
    _add_collisions(context, waiting)
    return sorted(waiting, key=lambda it: (it.since, it.subject))


def _add_collisions(context: Context, waiting: list[ReadyWork]) -> None:
    """Of those that collide, leaves a command only to the one that `branches` puts first."""
    ready = {it.branch.name: it for it in waiting if it.branch}
    branches, pairs = [it.branch for it in waiting if it.branch], set()
    for base in {it.base for it in branches}:
        pairs |= {
            *map(frozenset, colliding_pairs(context, [it for it in branches if it.base == base], "ready"))
        }
    if not pairs:
        return
    for one, other in combinations((it for it in load_next_steps(context) if it in ready), 2):
        if frozenset((one, other)) in pairs and not ready[one].lands_after:
            ready[one].lands_before.append(other)
            ready[other].lands_after.append(one)
            ready[other].command = ""
    with suppress(Skip):
        others = {frozenset((it.one.name, it.other.name)) for it in load_collisions(context)} - pairs
        for name in frozenset().union(*pairs).difference(*others):
            ready[name].is_only_collision = True


def _has_waited(context: Context, since: datetime) -> bool:
    return context.now - since > context.policy.minutes("judgement.human_review_minutes")


def _was_sent_back(context: Context, ready: ReadyWork) -> bool:
    """Tells whether its tests have failed, or the last word of a judge or of its task's reviewer is no."""
    tested, is_green = ready.tested, ready.pull and ready.pull.checks_passed
    # Passing checks answer only a failure on earlier content.
    if tested and (tested.state == "failed" or (tested.result == "failed" and not is_green)):
        return True
    if ready.branch and (last := last_verdicts(context).get(ready.branch.name)) and last.verdict.rejects:
        return True
    reviews = ready.task.reviews if ready.task and ready.is_orchestrated else ()
    decided = sorted((it for it in reviews if it.decided_at), key=lambda it: it.decided_at or EPOCH)
    return (
        "rejected"
        in {it.reviewer: it.outcome for it in decided if it.attempt == reviews[-1].attempt}.values()
    )


def _can_land(branch: Branch) -> bool:
    return (
        branch.state in ("active", "stranded")
        and has_commits_to_land(branch)
        and bool(branch.files)
        and not (branch.dirty or branch.stacked_on or needs_no_rebase(branch))
    )


def _ready_pulls(context: Context, work: Work, branches: list[Branch]) -> Iterator[ReadyWork]:
    """Yields the open pull requests that are green or verified, and wait for nothing but people."""
    by_name = {it.name: it for it in branches}
    candidates = [
        pull
        for pull in work.pull_requests
        if pull.state == "open"
        and not pull.draft
        and _has_waited(context, pull.opened_at)
        and _is_wanted(work, pull.task)
        and _is_our_work(pull, by_name.get(pull.branch))
        and _is_due_to_land(context, pull, by_name.get(pull.branch))
    ]
    steps = {n: it for n, it in steps_for(context, candidates).items() if _only_waits_for_people(it)}
    for step in with_branch_steps(context, steps).values():
        pull, branch = step.pull, by_name.get(step.pull.branch)
        is_head = branch is not None and branch.tip.startswith(pull.head)
        ready = ReadyWork(
            since=max(pull.last_sign_at, branch.last_at if branch else EPOCH),
            command=step.command if step.obstacle else merge_command(pull),
            obstacle=step.obstacle,
            pull=pull,
            branch=branch,
            task=work.tasks.get(pull.task or ""),
            tested=load_tested(context).get(pull.branch) if is_head else None,
        )
        is_verified = ready.is_verified and pull.checks_passed is None
        if (is_verified or _is_green(context, pull, branch)) and not (pull.task and _is_spent(context, pull)):
            yield ready


def _is_wanted(work: Work, task: str | None) -> bool:
    """Says no if the task has been given up, or waits for something else."""
    return task not in work.tasks or work.tasks[task or ""].state in _WANTED


def _is_our_work(pull: PullRequest, branch: Branch | None) -> bool:
    """Tells a pull request of the project's people and agents from a stranger's, or an update bot's."""
    if pull.fork:
        return branch is not None and branch.local and branch.tip == pull.head
    # An ordinary account that is only called a bot is most often the team's agent, and some agents are apps.
    is_apps = pull.by_bot and (pull.author or "").endswith("[bot]")
    is_agents = pull.task or has_agents_name(pull.branch) or (branch and agents_sign(branch, Cost()))
    return not is_update_branch(pull.branch) and bool(is_agents or not is_apps)


def _is_due_to_land(context: Context, pull: PullRequest, branch: Branch | None) -> bool:
    """Tells whether it is for a base on which work lands, and holds all that its branch has here."""
    if branch:
        is_whole = branch.pushed or branch.tip.startswith(pull.head)
        return _can_land(branch) and is_whole and pull.base == branch.base
    is_base = pull.base == load_trunk(context).name or is_long_lived_name(pull.base)
    return is_base and not is_long_lived_name(pull.branch)


def _only_waits_for_people(step: PullStep) -> bool:
    is_held = step.pull.auto_merge or step.pull.changes_requested_by
    return step.cause in ("ready", "review") and step.merges == "clean" and not is_held


def _is_spent(context: Context, pull: PullRequest) -> bool:
    """Tells whether its work has landed, even if only once, or another pull request may take its place."""
    standing = standings_by_number(context)[pull.number]
    was_reverted = standing.landing and standing.landing.reverted_by
    return bool(standing.orphaned or standing.kept or standing.doubted or was_reverted)


def _is_green(context: Context, pull: PullRequest, branch: Branch | None) -> bool:
    """Tells whether the checks of its present head have passed. A ledger's may be of an earlier one."""
    if not pull.checks_passed or pull.source != LEDGER or not branch:
        return bool(pull.checks_passed)
    return any(
        branch.tip.startswith(it.head) if it.head else it.at >= branch.last_at
        for it in recorded_checks(context, pull)[-1:]
    )


def _ready_branches(context: Context, work: Work, branches: list[Branch]) -> Iterator[ReadyWork]:
    """Yields the branches with no pull request that are verified, or are pushed for a task that is done."""
    idle = [
        it
        for it in _without_pull_request(work, branches)
        if _can_land(it)
        and (it.local or context.repo.remote in it.remotes)  # What only another remote has is a stranger's.
        and _has_waited(context, it.last_at)
        and _is_wanted(work, it.task)
        and not _is_superseded(work, it, branches)
    ]
    done = done_tasks(context, work, [it for it in idle if it.pushed and _changes_code(context, it)])
    if not (done or (idle and stored_results(context))):
        return
    tested = load_tested(context)
    finished: dict[str, tuple[Branch, ReadyWork]] = {}
    for branch in sorted(idle, key=lambda it: (it.detached, not it.worktree, not it.local, it.name)):
        task = done.get(branch.name) or work.tasks.get(branch.task or "")
        ready = ReadyWork(
            since=branch.last_at,
            command="",
            branch=branch,
            task=task,
            tested=tested.get(branch.name),
            pull_requests_read=were_pulls_read(context),
        )
        if not ready.is_verified:
            if not (task and branch.name in done):
                continue
            ready.since = max(ready.since, task.state_since or task.updated_at or EPOCH)
        # Two names for one commit are one piece of work.
        finished.setdefault(branch.tip, (branch, ready))
    merges = base_merges(context, [branch for branch, _ in finished.values()])
    for branch, ready in finished.values():
        if merges[branch.name].merges == "clean":
            step = load_next_steps(context)[branch.name]
            ready.command = command_to_land(context, branch) if step.next == "verify" else step.command
            ready.obstacle = "" if step.next in ("land", "verify") else step.reason
            yield ready


def _without_pull_request(work: Work, branches: list[Branch]) -> Iterator[Branch]:
    """Yields the branches whose last commit no pull request has offered, under their name or another."""
    pulls = pulls_by_branch(work)
    for pull in work.closed_pulls:
        if not pull.fork:
            pulls[pull.branch].append(pull)
    heads = {it.head for it in (*work.pull_requests, *work.closed_pulls)}
    in_review = {it.branch for it in work.pull_requests if it.state == "open" and not it.fork}
    offered = heads | {commit.id for it in branches if it.name in in_review for commit in it.remainder}
    for branch in branches:
        if branch.tip not in offered and not any(
            it.state == "open" or (it.merged_at or it.updated_at or branch.last_at) >= branch.last_at
            for it in pulls[branch.name]
        ):
            yield branch


def _is_superseded(work: Work, branch: Branch, branches: list[Branch]) -> bool:
    """Tells whether other work for its task has landed since, is in review, or is on a newer branch."""
    if not (task := work.tasks.get(branch.task or "")):
        return False
    began = min(commit.authored_at for commit in branch.remainder)
    return (
        (task.published_at or EPOCH) >= began
        or any(it.task == task.id and it.state == "open" for it in work.pull_requests)
        or any(
            it.task == task.id
            and it.commits
            and it.stacked_on != branch.name
            and it.name != branch.name
            and (it.landed_at or it.last_at) > branch.last_at
            for it in branches
        )
    )


def _changes_code(context: Context, branch: Branch) -> bool:
    folders = tracker_folders(context)
    return any(not path.startswith(folders) for path in branch.files)
