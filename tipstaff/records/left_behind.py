"""Trackers that still list work, while the repository has gone on without them."""

from tipstaff.adapters.trackers._tracker import Tracker
from tipstaff.errors import Skip
from tipstaff.git.log import moment
from tipstaff.model.out_of_date import LeftBehind
from tipstaff.model.times import EPOCH, format_time
from tipstaff.model.work import Work
from tipstaff.records.join import joined_tasks
from tipstaff.records.trackers import trackers
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record


@Record
def load_trackers_left_behind(context: Context) -> list[LeftBehind]:
    work = load_work(context)
    if not trackers(context):
        raise Skip("no tracker keeps its tasks in this repository")
    found = [left for tracker in trackers(context).values() if (left := _left_behind(context, work, tracker))]
    if (
        not found
        and context.repo.shallow_commits()
        and any(_may_be_old(context, t) for t in trackers(context))
    ):
        raise Skip("this is a shallow clone, so it cannot tell for how long the tracker has not changed")
    return found


def _may_be_old(context: Context, source: str) -> bool:
    """A time from git is no older than the clone's history."""
    limit = context.policy.minutes("judgement.left_behind_minutes")
    tasks = joined_tasks(context).readings[source].tasks
    is_recent = any(t.time_source != "git" and context.now - (t.updated_at or EPOCH) < limit for t in tasks)
    return not is_recent and any(task.live for task in tasks)


def _left_behind(context: Context, work: Work, tracker: Tracker) -> LeftBehind | None:
    repo, limit = context.repo, context.policy.minutes("judgement.left_behind_minutes")
    changed_at = joined_tasks(context).readings[tracker.name].as_of or EPOCH
    if context.now - changed_at < limit or repo.head is None:
        return None
    if not (live := [task for task in work.live if task.source == tracker.name]):
        return None
    since = [f"--since={format_time(changed_at)}"]
    # On any branch: a tracker that is kept up there is in use.
    if last := repo.ask(
        "log", "-1", "--format=%H %ct", "--branches", "--remotes", "HEAD", "--", tracker.path
    ):
        commit, _, seconds = last.partition(" ")
        if (at := moment(int(seconds))) >= changed_at:
            changed_at, since = at, [f"^{commit}", f"--since={format_time(at)}"]
        if repo.ask("diff", "--quiet", "HEAD", "--", tracker.path) is None:
            return None
    if changed_at == EPOCH or context.now - changed_at < limit:
        return None
    commits = int(repo.output("rev-list", "--count", "HEAD", *since, "--"))
    if commits < context.policy["judgement.left_behind_commits"]:
        return None
    return LeftBehind(tracker.name, tracker.path, changed_at, commits, live, tracker.is_export)
