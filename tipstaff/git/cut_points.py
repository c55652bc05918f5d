"""Which long-lived branch a commit was cut from, by first parents."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from tipstaff.git.commits import Parents, graph, walk
from tipstaff.model.branches import has_version


class CutPoint(Struct, frozen=True):
    base: str
    is_in_trunk: bool
    """Whether the trunk has the commit at which it was cut, too."""
    was_level: bool = False
    """Whether that commit is the trunk's own, so that the trunk is the likelier base."""


def find_cut_points(
    git_dir: str, bases: Mapping[str, Collection[str]], commits: Collection[str]
) -> dict[str, CutPoint]:
    """Gives one for each commit that may have been cut from another base than the first, the trunk."""
    trunk, *others = bases
    parents = graph(git_dir, {*commits, *(tip for tips in bases.values() for tip in tips)})
    in_trunk = {it for tip in bases[trunk] for it in walk(parents, tip, lambda _: True)[0]}
    lines = {name: [it for tip in tips for it in _line(parents, tip)] for name, tips in bases.items()}
    owner: dict[str, str] = {}
    # Of two that share a stretch, the one that ends sooner is nearer to what was cut from it.
    for name in sorted(bases, key=lambda name: (name != trunk, len(lines[name]))):
        owner |= {commit: name for commit in lines[name] if commit not in owner}
    shared = {name: [it for it in lines[name] if owner[it] == trunk] for name in others}
    nearest_last = sorted(others, key=lambda name: len(shared[name]), reverse=True)
    # A line of versions takes no new work from far back, but one such as `dev` may keep catching up.
    level = {it: name for name in nearest_last for it in shared[name][: 1 if has_version(name) else None]}
    found = {}
    for commit in set(commits) - in_trunk:
        cut_at = next((it for it in _line(parents, commit) if it in owner), "")
        if owner.get(cut_at, trunk) != trunk:
            found[commit] = CutPoint(owner[cut_at], cut_at in in_trunk)
        elif cut_at in level:
            found[commit] = CutPoint(level[cut_at], True, True)
    return found


def _line(parents: Parents, commit: str) -> Iterator[str]:
    while commit:
        yield commit
        commit = "".join(parents[commit][:1])
