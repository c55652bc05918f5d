"""The commits that were the base's own until its history was rewritten. They are no branch's work."""

from typing import NamedTuple

from tipstaff.git.commits import Parents, commit_fields, file_changes
from tipstaff.git.landing.history import BaseHistory

_FEWEST_TWINS = 100
"""A shorter run of twins may be a branch that was rebased in, whose commits are still its own."""
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class _Fingerprint(NamedTuple):
    tree: str
    authored_at: str
    subject: str
    committed_at: str

    @property
    def identity(self) -> tuple[str, str]:
        return self.authored_at, self.subject


class _Run(NamedTuple):
    """What is known of a commit and its first parents outside the base."""

    length: int = 0
    twins: int = 0
    position: int = -1
    """That of the last copy's twin, or else of the fork. It is -1 if they share no history."""
    is_related: bool = False
    in_step: str = ""
    """The last twin, or the fork, as long as each twin has followed the one before."""


def former_commits(git_dir: str, history: BaseHistory, outside: Parents) -> dict[str, str]:
    """Gives, for each commit outside the base that is an old copy of one inside it, that twin."""
    roots = {parent for parents in outside.values() for parent in parents if parent not in outside}
    is_related = all(outside.values())
    first = min(map(history.position.__getitem__, roots), default=0) if is_related else 0
    inside = _fingerprints(
        git_dir, [it for it, position in history.position.items() if position >= first and outside]
    )
    by_identity = {fingerprint.identity: commit for commit, fingerprint in inside.items()}
    by_tree: dict[str, list[str]] = {}
    for commit, fingerprint in inside.items():
        by_tree.setdefault(fingerprint.tree, []).append(commit)
    runs: dict[str, _Run] = {}
    copies: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for commit, fingerprint in _fingerprints(git_dir, list(outside)).items():
        parent = "".join(outside[commit][:1])
        run = runs.get(parent) or (_Run(0, 0, history.position[parent], True, parent) if parent else _Run())
        twin = by_identity.get(fingerprint.identity, "")
        twin = twin if twin and history.position[twin] > run.position else ""
        run = run._replace(length=run.length + 1)
        if twin:
            follows = history.parents[twin][:1] == (run.in_step,)
            run = run._replace(twins=run.twins + 1, in_step=twin if follows else "")
        if not run.is_related or run.twins >= _FEWEST_TWINS:
            alike = by_tree.get(fingerprint.tree, ()) if fingerprint.tree != _EMPTY_TREE else ()
            if same := next((it for it in alike if history.position[it] > run.position), ""):
                copies[commit], run = same, run._replace(position=history.position[same])
            elif twin:
                doubtful[commit] = twin
        elif twin and _is_filtered(fingerprint, inside[twin], run):
            doubtful[commit] = twin
        runs[commit] = run
    return copies | _with_the_same_change(git_dir, history, outside, doubtful)


def _is_filtered(old: _Fingerprint, new: _Fingerprint, run: _Run) -> bool:
    """Tells whether a tool took a file out of history. That keeps each commit's time, as no rebase does."""
    is_whole = run.length > 1 and run.twins * 10 >= run.length * 9 and bool(run.in_step)
    return is_whole and old.tree != new.tree and old.committed_at == new.committed_at


def _with_the_same_change(
    git_dir: str, history: BaseHistory, outside: Parents, twins: dict[str, str]
) -> dict[str, str]:
    pairs = [(it, outside[it][0]) for it in twins if outside[it]]
    pairs += [(it, history.parents[it][0]) for it in set(twins.values()) if history.parents[it]]
    changes = file_changes(git_dir, pairs)
    return {old: new for old, new in twins.items() if old in changes and changes[old] == changes.get(new)}


def _fingerprints(git_dir: str, commits: list[str]) -> dict[str, _Fingerprint]:
    return {
        commit: _Fingerprint(*rest)
        for commit, *rest in commit_fields(git_dir, commits, "%H", "%T", "%at", "%s", "%ct")
    }
