"""Which long-lived branch a commit was cut from, by first parents."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from tipstaff.git.commits import Parents, graph, walk


class Parting(Struct, frozen=True):
    base: str
    is_in_trunk: bool
    """Whether the trunk has the commit at which it was cut, too."""


def partings(
    git_dir: str, bases: Mapping[str, Collection[str]], commits: Collection[str]
) -> dict[str, Parting]:
    """Gives one for each commit that was not cut from the trunk, which is the first of the bases."""
    trunk = next(iter(bases))
    parents = graph(git_dir, {*commits, *(tip for tips in bases.values() for tip in tips)})
    in_trunk = {it for tip in bases[trunk] for it in walk(parents, tip, lambda _: True)[0]}
    lines = {name: [it for tip in tips for it in _line(parents, tip)] for name, tips in bases.items()}
    owner: dict[str, str] = {}
    # Of two that share a stretch, the one that ends sooner is nearer to what was cut from it.
    for name in sorted(bases, key=lambda name: (name != trunk, len(lines[name]))):
        owner |= {commit: name for commit in lines[name] if commit not in owner}
    found = {}
    for commit in set(commits) - in_trunk:
        cut_at = next((it for it in _line(parents, commit) if it in owner), "")
        if owner.get(cut_at, trunk) != trunk:
            found[commit] = Parting(owner[cut_at], cut_at in in_trunk)
    return found


def _line(parents: Parents, commit: str) -> Iterator[str]:
    while commit:
        yield commit
        commit = "".join(parents[commit][:1])
