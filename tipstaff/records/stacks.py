"""Which branch each branch is built on."""

from collections.abc import Mapping, Sequence

from tipstaff.model.branches import Branch
from tipstaff.model.work import PullRequest


def stacked_on(
    branches: Sequence[Branch], made: Mapping[str, Sequence[str]], pulls: Mapping[str, PullRequest]
) -> dict[str, str]:
    """Gives, by name, the nearest branch whose unlanded commits each one starts from.

    `made` has the commits that were made on each, which show it even after the lower one has moved on.
    """
    unlanded = {it.name: it for it in branches if it.remainder and not (it.reverted_by or it.detached)}
    ends = {it.tip: name for name, it in sorted(unlanded.items(), reverse=True)}
    makers = {commit: name for name in unlanded for commit in made.get(name, ())}
    found = {}
    for branch in (it for it in branches if it.remainder and not it.reverted_by):
        pull = pulls.get(branch.name)
        if pull and pull.state == "open" and pull.base in unlanded and pull.base != branch.base:
            found[branch.name] = pull.base
            continue
        parents, commit = {it.id: it.parents for it in branch.remainder}, branch.tip
        while commit in parents:
            lower = makers.get(commit) or (ends.get(commit) if commit != branch.tip else None)
            if lower and lower != branch.name and (commit != branch.tip or branch.name in made):
                found[branch.name] = lower
                break
            commit = "".join(parents[commit][:1])
    return found
