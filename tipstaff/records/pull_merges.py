"""How the heads of open pull requests merge into their bases.

Git is asked and not the forge: GitHub's listing does not say, and Gitea's "no" also means "not checked yet".
"""

from collections.abc import Sequence
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.git.conflicts.ancestry import Ancestry
from tipstaff.git.conflicts.merge_settings import MergeSettings, attribute_files, read_merge_settings
from tipstaff.git.repo import Repo
from tipstaff.model.merges import BaseMerge
from tipstaff.model.work import PullRequest
from tipstaff.records.pull_commits import locate_as_fetched
from tipstaff.records.pull_comparisons import task_pull_locations
from tipstaff.workspace.context import Context

_MOST_KEPT = 5000
_Ends = tuple[str, str]
"""The commits of a base and of a head."""


def pull_merges(context: Context, pulls: Sequence[PullRequest]) -> dict[int, BaseMerge]:
    """Gives the merges that can be made, by number. Nothing is fetched for a pull request with no task."""
    locations = locate_as_fetched(context, [pull for pull in pulls if not pull.task])
    if owned := [pull.number for pull in pulls if pull.task]:
        locations |= {number: task_pull_locations(context)[number] for number in owned}
    places = {number: (it.git_dir, it.base, it.head.commit) for number, it in locations.items() if it.head}
    if not places:
        return {}
    settings = read_merge_settings(context.repo.common_dir)
    known = context.cache.load("pull-merges", dict[_Ends, BaseMerge], settings.digest) or {}
    missing: dict[str, set[_Ends]] = {}
    for git_dir, base, head in places.values():
        if (base, head) not in known:
            missing.setdefault(git_dir, set()).add((base, head))
    for git_dir, ends in missing.items():
        with suppress(Unavailable):
            known |= _merge(Repo(context.repo.root, context.repo.git_dir, git_dir), settings, sorted(ends))
    if missing:
        context.cache.save("pull-merges", dict(list(known.items())[-_MOST_KEPT:]), settings.digest)
    return {number: known[base, head] for number, (_, base, head) in places.items() if (base, head) in known}


def _merge(repo: Repo, settings: MergeSettings, ends: list[_Ends]) -> dict[_Ends, BaseMerge]:
    """Merges each head into its base, and leaves out those of which the result is not known."""
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.conflicts.finder import Merge, conflict_finder

    ancestry = Ancestry(repo.common_dir, (commit for pair in ends for commit in pair))
    attributes = {base: attribute_files(repo.common_dir, base) for base in {base for base, _ in ends}}
    merges = [Merge(base, head, ancestry.merge_bases(base, head), attributes[base]) for base, head in ends]
    merges = [merge for merge in merges if merge.bases]
    with conflict_finder(repo, settings, {}) as finder:
        answers = finder.conflicts(merges)
    return {
        (merge.ours, merge.theirs): BaseMerge("conflict" if it.files else "clean", tuple(sorted(it.files)))
        for merge, it in zip(merges, answers, strict=True)
        if it.files or it.is_complete
    }
