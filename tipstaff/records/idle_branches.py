"""The records of work that was left in git: `idle_branches` and `unpushed`."""

from collections.abc import Iterator

from tipstaff.git.commits import graph, walk
from tipstaff.git.repo import Repo
from tipstaff.model.idle import UnpushedWork
from tipstaff.model.idle_branches import IdleBranch
from tipstaff.model.prices import Cost
from tipstaff.records.abandoned_claims import load_abandoned_claims
from tipstaff.records.branch_costs import cost_by_branch
from tipstaff.records.branch_landings import branch_landings
from tipstaff.records.branches import every_landing, load_branches, require_branches
from tipstaff.records.history import references
from tipstaff.records.pull_bases import missed_its_base
from tipstaff.records.sources import tracker_folders
from tipstaff.records.task_branches import TaskBranch, task_branches
from tipstaff.records.under_way import steps_under_way
from tipstaff.records.work import load_work, pulls_by_branch, work_or_empty
from tipstaff.workspace.context import Context, Record


@Record
def load_idle_branches(context: Context) -> list[IdleBranch]:
    branches = require_branches(context)
    idle_since = context.now - context.policy.minutes("judgement.stranded_minutes")
    idle = [
        it
        for it in branches
        if it.state == "stranded" or (it.state == "unknown" and it.last_at <= idle_since)
    ]
    if not idle:
        return []
    work, costs = work_or_empty(context), cost_by_branch(context)
    pulls = pulls_by_branch(work)
    unpushed = load_unpushed(context) if work.tasks else []
    names = {name for left in unpushed for name in left.commits}
    folders = {folder for left in unpushed for folder in left.files}
    under_way = steps_under_way(context, [it for it in idle if it.dirty])
    return [
        IdleBranch(
            branch=branch,
            cost=costs.get(branch.name) or Cost(),
            pull_requests=[it for it in pulls[branch.name] if not missed_its_base(context, it)]
            if work.has_pull_request_source
            else None,
            is_unpushed_work=branch.name in names or branch.worktree in folders,
            command=under_way[branch.name].command if branch.name in under_way else "",
        )
        for branch in idle
    ]


@Record
def load_unpushed(context: Context) -> list[UnpushedWork]:
    work = load_work(context)
    claims, stopped = load_abandoned_claims(context), work.in_states({"stopped"})
    branches = task_branches(context)
    if not ((claims or stopped) and branches.exist):
        return []
    left = {claim.task.id: claim.task for claim in claims if claim.last_sign}
    left |= {task.id: task for task in stopped}
    found: dict[str, UnpushedWork] = {}

    def unpushed(task: str) -> UnpushedWork:
        return found.setdefault(task, UnpushedWork(left[task]))

    for branch, commits in _commits_only_here(context, [it for it in branches.of(left) if not it.remote]):
        entry = unpushed(branch.task)
        if commits is None:
            entry.unseen.append(branch.name)
        else:
            entry.commits[branch.name] = commits
            if not branch.reference:
                entry.detached.append(branch.name)
    for task, folder, files in branches.uncommitted(left):
        unpushed(task).files[folder] = files
    for entry in found.values():
        remotes = context.repo.remotes
        entry.remote = "origin" if "origin" in remotes else next(iter(remotes), "")
        places = {*entry.commits, *entry.files}
        own = [it for it in load_branches(context) if places & {it.name, it.worktree}]
        if steps := steps_under_way(context, own):
            name, step = next(iter(steps.items()))
            entry.obstacle, entry.command = f"on {name}, {step.reason}", step.command
    return list(found.values())


def _commits_only_here(
    context: Context, local: list[TaskBranch]
) -> Iterator[tuple[TaskBranch, list[str] | None]]:
    """Yields each unlanded branch with the commits that nothing else holds, or None if that is not known."""
    if not local:
        return
    # Another branch that was left behind is no safe place for a copy.
    unsafe = {branch.reference for branch in local}
    copies = (copy for copies in references(context).values() for copy in copies)
    elsewhere = {copy.commit for copy in copies if copy.full_name not in unsafe}
    only_here = graph(context.repo.common_dir, {branch.commit for branch in local}, elsewhere)
    unlanded = _unlanded(context, [branch for branch in local if branch.commit in only_here])
    unseen = _pushed_unseen(context.repo) if unlanded else set()
    for branch in unlanded:
        commits, _ = walk(only_here, branch.commit, only_here.__contains__)
        yield branch, None if branch.reference in unseen else commits


def _unlanded(context: Context, branches: list[TaskBranch]) -> list[TaskBranch]:
    """Picks the branches with a change that the trunk lacks, other than to a tracker's own files."""
    folders_of_trackers, wanted = tracker_folders(context), {(it.name, it.commit) for it in branches}
    every = every_landing(context).items()
    whole = {name: (tip, it.landing) for (name, tip), it in every if (name, tip.commit) in wanted}
    mixed = {
        name: [tip]
        for name, (tip, landing) in whole.items()
        if landing.state == "unlanded" and any(path.startswith(folders_of_trackers) for path in landing.files)
    }
    code = branch_landings(context, mixed, folders_of_trackers)

    def is_safe(name: str) -> bool:
        tip, landing = whole[name]
        if name not in mixed:
            return landing.state in ("landed", "empty")
        return code[name, tip].landing.state == "landed" or all(
            it.startswith(folders_of_trackers) for it in landing.files
        )

    return [branch for branch in branches if branch.name not in whole or not is_safe(branch.name)]


def _pushed_unseen(repo: Repo) -> set[str]:
    """Finds the branches that were pushed to where this clone, being single-branch, does not fetch from."""
    settings = map(str.split, (repo.ask("config", "--get-regexp", r"^branch\..*\.merge$") or "").splitlines())
    pushed = {
        row[1] for row in settings if row[1:] == [f"refs/heads/{row[0][len('branch.') : -len('.merge')]}"]
    }
    listing = repo.ask("for-each-ref", "--format=%(refname) %(upstream)", "refs/heads") if pushed else ""
    return pushed & {row[0] for row in map(str.split, (listing or "").splitlines()) if len(row) == 1}
