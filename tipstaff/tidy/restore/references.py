"""Writes references and settings: a branch's, the stashes, and commits that only a reflog held."""

from collections.abc import Sequence

from tipstaff.model.saved import SavedWork
from tipstaff.tidy.restore.git import Git

RESTORED_COMMITS = "refs/tipstaff/restored"
"""Its reflog holds them, so that they expire as they would have, and no push takes them."""


def holders(git: Git, commit: str) -> set[str]:
    """Names the branches and tags that hold a commit."""
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    return set(git.ask("for-each-ref", "--format=%(refname)", "--contains", commit, *kinds).splitlines())


def point_at(git: Git, work: SavedWork, reference: str, present: str) -> None:
    """Points a reference at the saved tip, if it is still at `present`, which is empty for a new one."""
    _update(git, f"tipstaff restore {work.id}", reference, work.tip, present)


def return_settings(git: Git, branch: str, settings: Sequence[tuple[str, str]]) -> None:
    """Adds the values that are missing. A key that has other values by now keeps them."""
    for key in dict(settings):
        name, values = f"branch.{branch}.{key}", [value for other, value in settings if other == key]
        present = git.ask("config", "--local", "-z", "--get-all", name).split("\0")[:-1]
        if present == values[: len(present)]:
            for value in values[len(present) :]:
                git.change("config", "--local", "--add", name, value)


def return_stashes(git: Git, work: SavedWork) -> list[str]:
    """Puts the stashes that git no longer lists on top of the others, and gives their commits."""
    present = _in_reflog(git, "refs/stash") if work.stashes else set()
    missing = [it for it in work.stashes if it.commit not in present]
    for stash in reversed(missing):
        _update(git, stash.message or "restored", "refs/stash", stash.commit)
    return [it.commit for it in missing]


def return_to_reflog(git: Git, work: SavedWork) -> list[str]:
    """Puts the other commits into the reflog of `RESTORED_COMMITS`, and gives those that were not in it."""
    if not work.other_commits:
        return []
    present = _in_reflog(git, RESTORED_COMMITS)
    missing = [it for it in work.other_commits if it not in present]
    if missing or git.commit(RESTORED_COMMITS) in work.other_commits:
        # The reference itself comes to rest on a commit that is held anyway.
        for commit in filter(None, (*reversed(missing), git.commit("HEAD") or work.tip)):
            _update(git, f"tipstaff restore {work.id}", RESTORED_COMMITS, commit)
    return missing


def _update(git: Git, message: str, reference: str, *commits: str) -> None:
    git.change("update-ref", "--create-reflog", "-m", message, reference, *commits)


def _in_reflog(git: Git, reference: str) -> set[str]:
    return set(git.ask("log", "--walk-reflogs", "--format=%H", reference, "--").split())
