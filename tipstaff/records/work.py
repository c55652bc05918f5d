"""The record `work`: the tasks, agents and pull requests of every source."""

from collections import defaultdict

from tipstaff.errors import Skip
from tipstaff.model.work import LIVE, PullRequest, Work
from tipstaff.records.sources import read_sources
from tipstaff.records.tasks import JoinedTasks, joined_tasks
from tipstaff.workspace.context import Context, Record


@Record
def load_work(context: Context) -> Work:
    joined = joined_tasks(context)
    readings = joined.readings
    work = Work(
        tasks=dict(joined.index.tasks),
        duplicates=joined.duplicates,
        broken=[broken for reading in readings.values() for broken in reading.broken],
        other_ids={name for reading in readings.values() for name in reading.other_ids},
        trackers={name for name, reading in readings.items() if reading.tracker},
        tracker_paths={name: reading.path for name, reading in readings.items() if reading.path},
        vouches={name: reading.vouched for name, reading in readings.items()},
        partial={state.name for state in read_sources(context) if state.failure}
        | {name for name, reading in readings.items() if not reading.complete},
    )
    if readings and context.reach != "tree":
        # `watch` has no use for the logs, the forges and the ledger that this imports.
        from tipstaff.records.enrich_work import enrich_work

        enrich_work(context, joined, work)
    if not (work.tasks or work.broken or work.pull_requests or work.trackers or _has_fleet(joined)):
        raise Skip(_nothing_to_read(context))
    work.live = [task for task in work.not_completed if task.state in LIVE]
    return work


def work_or_empty(context: Context) -> Work:
    """Gives the record `work`, or an empty one where there is nothing to read."""
    try:
        return load_work(context)
    except Skip:
        return Work()


def pulls_by_branch(work: Work) -> defaultdict[str, list[PullRequest]]:
    """Gives the pull requests from each branch of this repository. A fork's may only share a name."""
    pulls = defaultdict(list)
    for pull in work.pull_requests:
        if not pull.fork:
            pulls[pull.branch].append(pull)
    return pulls


def _has_fleet(joined: JoinedTasks) -> bool:
    return any(reading.agents or reading.projects for reading in joined.readings.values())


def _nothing_to_read(context: Context) -> str:
    if context.reach == "tree":
        return "no tasks to read: there is no beads export, Backlog.md or Task Master here"
    return "no tasks to read: use beads, Backlog.md or Task Master, or feed `tipstaff ledger import`"
