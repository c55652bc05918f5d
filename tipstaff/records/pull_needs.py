"""What an open pull request needs next, as it stands on its forge."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from tipstaff.git.ignored_files import overwritten_on_the_way
from tipstaff.model.merges import BaseMerge
from tipstaff.model.pull_steps import Checkout, PullStep, pull_step
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_places import branch_places
from tipstaff.records.history import references
from tipstaff.records.pull_bases import work_base
from tipstaff.records.pull_comparisons import load_comparisons
from tipstaff.records.pull_merges import merges_by_forge, pull_merges
from tipstaff.records.tasks import joined_tasks
from tipstaff.records.worktrees import is_present
from tipstaff.workspace.context import Context, Record

_detailed: Record[dict[int, PullRequest]] = Record(lambda context: {})
"""The pull requests with no task whose reviews and checks have been read in this run."""


def steps_for(
    context: Context, pulls: Sequence[PullRequest], merges: Mapping[int, BaseMerge] | None = None
) -> dict[int, PullStep]:
    """Gives the step of each open one, by number. Those with no task cost requests, so ask for few.

    `merges` holds, by number, what the caller knows already of how their heads merge.
    """
    pulls = _with_details(context, [pull for pull in pulls if pull.state == "open"])
    if not pulls:
        return {}
    known = dict(merges or {})
    for find in (pull_merges, merges_by_forge):
        known |= find(context, [pull for pull in pulls if pull.number not in known and not pull.draft])
    steps = {}
    for pull in pulls:
        merge = known.get(pull.number, BaseMerge())
        checkout = _checkout(context, pull) if merge.merges == "conflict" else None
        steps[pull.number] = pull_step(pull, merge, checkout, work_base(context, pull))
    return steps


def _with_details(context: Context, pulls: list[PullRequest]) -> list[PullRequest]:
    """Reads the reviews and checks of those with no task, into copies, since `work` must not change."""
    read = _detailed(context)
    new = [replace(pull) for pull in pulls if not pull.task and pull.number not in read]
    for source in {pull.source for pull in new}:
        if add_details := joined_tasks(context).readings[source].add_details:
            add_details([pull for pull in new if pull.source == source])
    read |= {pull.number: pull for pull in new}
    return [read.get(pull.number, pull) for pull in pulls]


def _checkout(context: Context, pull: PullRequest) -> Checkout:
    copies = [] if pull.fork else references(context).get(pull.branch, [])
    remotes = [copy.remote for copy in copies if copy.remote]
    remote = context.repo.remote if context.repo.remote in remotes else next(iter(remotes), "")
    is_local = len(remotes) < len(copies)
    holder = context.repo.worktree_of(pull.branch) if is_local else None
    worktree = holder if holder and is_present(holder) else ""
    ends = [it.commit for it in (*copies, *references(context).get(pull.base, []))]
    if worktree and overwritten_on_the_way(worktree, *ends):
        return Checkout()
    return Checkout(
        remote=pull.host.remote if pull.host else remote,
        local=is_local,
        worktree=worktree,
        new_worktree=branch_places(context).workplace(pull.branch, None, may_switch=False).folder,
        was_deleted=bool(holder and not worktree),
        landed_up_to=_landed_up_to(context, pull),
    )


def _landed_up_to(context: Context, pull: PullRequest) -> str:
    comparison = load_comparisons(context).get(pull.number) if pull.task else None
    landing = comparison.landing if comparison else None
    return landing.start if landing and landing.remainder and landing.start in landing.commits else ""
