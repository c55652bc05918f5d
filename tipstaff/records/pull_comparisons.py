"""The record `comparisons`: what the commits show of each open pull request that belongs to a task."""

from collections.abc import Sequence

import msgspec

from tipstaff.formats.digests import quick_digest
from tipstaff.model.branches import Landing
from tipstaff.model.landing import Comparison, Relation, competitors, pulls_by_task
from tipstaff.model.work import TERMINAL, PullRequest
from tipstaff.records.branch_landings import objects_stamp
from tipstaff.records.pull_commits import PullLocation, locate_pulls
from tipstaff.records.sources import tracker_folders
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record

_MOST_KEPT = 5000


@Record
def task_pull_locations(context: Context) -> dict[int, PullLocation]:
    """Finds the commits of the pull requests of each task that has an open one."""
    work = load_work(context)
    groups = pulls_by_task(work)
    in_question = any(len(pulls) > 1 or work.tasks[task].state in TERMINAL for task, pulls in groups.items())
    return locate_pulls(context, [pull for pulls in groups.values() for pull in pulls], in_question)


@Record
def load_comparisons(context: Context) -> dict[int, Comparison]:
    groups = pulls_by_task(load_work(context))
    return compare_pulls(context, list(groups.values()), task_pull_locations(context))


def compare_pulls(
    context: Context, groups: Sequence[Sequence[PullRequest]], locations: dict[int, PullLocation]
) -> dict[int, Comparison]:
    """Compares each open pull request with its base, and with those of its group that could replace it."""
    seen = {number for number, location in locations.items() if location.head or location.obstacle}
    if not seen:
        return {}
    folders, found = tracker_folders(context), {}
    stamp = "\0".join([*folders, objects_stamp(context)])
    known = context.cache.load("comparisons", dict[str, Comparison], stamp) or {}
    questions: dict[tuple[str, str], list[tuple[str, PullRequest, list[PullRequest]]]] = {}
    for pulls in (pulls for pulls in groups if any(pull.number in seen for pull in pulls)):
        for pull in (pull for pull in pulls if pull.state == "open"):
            location, others = locations[pull.number], competitors(pull, pulls)
            asked = [(it.number, it.state, it.branch, locations[it.number]) for it in (pull, *others)]
            key = quick_digest(msgspec.msgpack.encode(asked))
            if not location.head:
                found[pull.number] = _without_commits(pull, others, locations, seen)
            elif key in known:
                found[pull.number] = known[key]
            else:
                questions.setdefault((location.git_dir, location.base), []).append((key, pull, others))
    if questions:
        # pygit2 takes longer to import than a run that finds every answer in the cache.
        from tipstaff.records.pull_comparer import Comparer

        for (git_dir, base), open_ones in questions.items():
            concerned = [it for _, pull, others in open_ones for it in (pull, *others)]
            comparer = Comparer(git_dir, base, {it.number: locations[it.number] for it in concerned}, folders)
            for key, pull, others in open_ones:
                found[pull.number] = known[key] = comparer.compare(pull, others)
        context.cache.save("comparisons", dict(list(known.items())[-_MOST_KEPT:]), stamp)
    return found


def _without_commits(
    pull: PullRequest, others: list[PullRequest], locations: dict[int, PullLocation], seen: set[int]
) -> Comparison:
    if obstacle := locations[pull.number].obstacle:
        unknown = Relation("unknown", reason=obstacle)
        return Comparison(Landing("unknown", obstacle), {other.number: unknown for other in others})
    unknown = Relation("unknown", reason=f"this clone lacks the branch {pull.branch}")
    return Comparison(None, {other.number: unknown for other in others if other.number in seen})
