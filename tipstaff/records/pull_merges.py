"""How the heads of open pull requests merge into their bases.

Git is asked before the forge: GitHub's listing does not say, and Gitea's "no" also means "not checked yet".
"""

from collections.abc import Sequence
from contextlib import suppress

from tipstaff.adapters.source import TriesMerges
from tipstaff.errors import Unavailable
from tipstaff.git.conflicts.ancestry import Ancestry
from tipstaff.git.conflicts.merge_settings import MergeSettings, attribute_files, read_merge_settings
from tipstaff.git.repo import Repo
from tipstaff.model.merges import BaseMerge
from tipstaff.model.work import PullRequest
from tipstaff.records.pull_commits import PullLocation, locate_as_fetched
from tipstaff.records.pull_comparisons import task_pull_locations
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context, Record

_MOST_KEPT = 5000
_MOST_ASKED = 20
_Ends = tuple[str, str]
"""The commits of a base and of a head."""
_forges_answers: Record[dict[int, bool | None]] = Record(lambda context: {})
"""By number, for each pull request that its forge has been asked about in this run."""


def pull_merges(context: Context, pulls: Sequence[PullRequest]) -> dict[int, BaseMerge]:
    """Gives the merges that can be made, by number. Nothing is fetched for a pull request with no task."""
    locations: dict[int, PullLocation] = {}
    # The rules that only word their advice by this must not fail for it.
    with suppress(Unavailable):
        locations |= locate_as_fetched(context, [pull for pull in pulls if not pull.task])
        locations |= {pull.number: task_pull_locations(context)[pull.number] for pull in pulls if pull.task}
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


def merges_by_forge(context: Context, pulls: Sequence[PullRequest]) -> dict[int, BaseMerge]:
    """Asks about the longest idle of those that git could not merge, as in a shallow clone."""
    idle_since = context.now - context.policy.minutes("judgement.human_review_minutes")
    idle = [pull for pull in pulls if pull.host and pull.mergeable is None and pull.last_sign_at < idle_since]
    idle.sort(key=lambda pull: pull.last_sign_at)
    answers = _forges_answers(context)
    for state in read_sources(context):
        new = [it for it in idle[:_MOST_ASKED] if it.source == state.name and it.number not in answers]
        source: object = state.source
        if new and isinstance(source, TriesMerges):
            answers |= dict.fromkeys(it.number for it in new) | source.try_merges(new)
    return {
        pull.number: BaseMerge("clean" if is_clean else "conflict")
        for pull in idle
        if (is_clean := answers.get(pull.number)) is not None
    }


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
