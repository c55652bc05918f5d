"""Brings back a branch's name and settings, stashes, and commits that only a reflog held."""

from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.git.repo import Repo
from tipstaff.model.saved import SavedWork
from tipstaff.tidy.restore_git import Git
from tipstaff.tidy.restore_reasons import may_move_the_branch, removed_the_branch

RESTORED_COMMITS = "refs/tipstaff/restored"
"""Its reflog holds them, so that they expire as they would have, and no push takes them."""
_WIPES = ("reset: moving to ", "branch: Reset to ")


def make_branch(git: Git, work: SavedWork, name: str) -> None:
    """Makes a branch that does not exist. Its settings come first, so that a second run can finish."""
    if name == work.branch:
        for key in dict(work.branch_settings):
            values = [value for other, value in work.branch_settings if other == key]
            present = git.ask("config", "--local", "-z", "--get-all", f"branch.{name}.{key}").split("\0")[:-1]
            if present == values[: len(present)]:
                for value in values[len(present) :]:
                    git.change("config", "--local", "--add", f"branch.{name}.{key}", value)
    move_reference(git, work, f"refs/heads/{name}", "")


def move_reference(git: Git, work: SavedWork, reference: str, present: str) -> None:
    """Points a reference at the saved tip, if it is still at `present`, which is empty for a new one."""
    git.change("update-ref", "--create-reflog", "-m", _message(work), reference, work.tip, present)


def was_only_wiped(repo: Repo, work: SavedWork, reference: str, present: str) -> bool:
    """Tells whether nothing but a reset has moved a branch, or a detached `HEAD`, since the save.

    Taking it back to the saved tip then undoes no one's work, and leaves no commit without a name.
    """
    git = Git(repo.root)
    entries = reflog_entries(repo.git_dir if reference == "HEAD" else repo.common_dir, reference)
    at_tip = [number for number, it in enumerate(entries) if it.commit == work.tip]
    since = entries[at_tip[-1] + 1 :] if at_tip else entries
    if removed_the_branch(work) or not all(it.message.startswith(_WIPES) for it in since):
        return False
    if repo.is_ancestor(present, work.tip):
        return True
    if not holders(git, present) - {reference}:
        return False
    # Where the reflog has expired, a commit from before the save cannot be newer work.
    made_at = int(git.ask("log", "-1", "--format=%ct", present, "--") or 0)
    return bool(at_tip and since) or (may_move_the_branch(work) and made_at <= work.at.timestamp())


def holders(git: Git, commit: str) -> set[str]:
    """Names the branches and tags that hold a commit."""
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    return set(git.ask("for-each-ref", "--format=%(refname)", "--contains", commit, *kinds).splitlines())


def stashed_commits(git: Git) -> list[str]:
    return _in_reflog(git, "refs/stash")


def return_stash(git: Git, commit: str, message: str) -> None:
    git.change("update-ref", "--create-reflog", "-m", message or "restored", "refs/stash", commit)


def return_to_reflog(git: Git, work: SavedWork, commits: list[str]) -> list[str]:
    """Puts commits into the reflog of `RESTORED_COMMITS`, and gives those that were not in it yet."""
    if not commits:
        return []
    present = set(_in_reflog(git, RESTORED_COMMITS))
    new = [it for it in commits if it not in present]
    # It ends on a commit that is held anyway.
    resting = git.commit("HEAD") or work.tip
    is_resting = not new and git.commit(RESTORED_COMMITS) not in commits
    for commit in [] if is_resting else filter(None, (*reversed(new), resting)):
        git.change("update-ref", "--create-reflog", "-m", _message(work), RESTORED_COMMITS, commit)
    return new


def _in_reflog(git: Git, reference: str) -> list[str]:
    return git.ask("log", "--walk-reflogs", "--format=%H", reference, "--").split()


def _message(work: SavedWork) -> str:
    return f"tipstaff restore {work.id}"
