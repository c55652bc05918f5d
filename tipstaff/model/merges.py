"""How branches would merge into their bases."""

from typing import Literal

from msgspec import Struct

from tipstaff.model.branches import Branch
from tipstaff.model.idle_branches import is_long_lived
from tipstaff.model.wording import command, shell_words
from tipstaff.model.work import PullRequest

# These make their branches anew whenever the base moves, so nobody has to resolve their conflicts.
_UPDATE_BOTS = ("dependabot/", "renovate/", "release-please--", "changeset-release/")
WHY_NOT_KNOWN = "that takes a merge driver, a filter, objects that this clone lacks, or git 2.38"


class BaseMerge(Struct, array_like=True, frozen=True, gc=False):
    """What `git merge` would make of a branch's commits, on its base."""

    merges: Literal["clean", "conflict"] | None = None
    """None if there is nothing to merge, or it could not be found out."""
    conflicts: tuple[str, ...] = ()
    behind: int | None = None
    """How many of the base's commits the branch lacks."""


class BaseConflict(Struct, kw_only=True):
    """The record `base_conflicts` lists these: an agent's branch that conflicts with its base, or may."""

    branch: Branch
    files: tuple[str, ...]
    """Empty if it could not be found out whether it conflicts."""
    behind: int | None = None
    base_ref: str
    """What to call the base in a command, such as `origin/main`."""
    branch_ref: str
    """The same for the copy of the branch that conflicts."""
    pull_requests: list[PullRequest] = []
    """The open ones from this branch."""
    agents_sign: str = ""
    overwritten: tuple[str, ...] = ()
    """The ignored files that a rebase may replace, in its worktree or else in this checkout."""
    command: str = ""
    """What goes on with it, if a rebase or the like has begun and is not yet pushed."""


def is_update_branch(name: str) -> bool:
    return name.startswith(_UPDATE_BOTS)


def needs_no_rebase(branch: Branch) -> bool:
    """Tells whether it is a bot's or a long-lived branch, whose conflicts are nobody's to mend."""
    return is_update_branch(branch.name) or is_long_lived(branch)


def catch_up_command(
    git: str, base_ref: str, landed_up_to: str = "", *, by_merge: bool = False, is_dirty: bool = False
) -> str:
    """Gives the command that brings a branch up to date with its base. `git` is how git is started there.

    `landed_up_to` is its last commit that has landed by a squash or the like. A rebase leaves that part out.
    """
    stash = " --autostash" if is_dirty else ""
    if by_merge:
        return command(f"{git} merge{stash} --no-edit", base_ref)
    if landed_up_to:
        return f"{git} rebase{stash} --onto {shell_words(base_ref, landed_up_to[:12])}"
    return command(f"{git} rebase{stash}", base_ref)


def has_commits_to_land(branch: Branch) -> bool:
    """Tells whether it has a remainder, other than work that has landed once and was taken out."""
    return bool(branch.remainder) and not branch.reverted_by


def is_due_to_merge(branch: Branch, pulls: list[PullRequest]) -> bool:
    """Tells whether these very commits are expected to go into the base, given its pull requests."""
    if any(pull.merged_at and pull.merged_at >= branch.last_at for pull in pulls):
        return False  # It was merged with changes, which is why it does not look landed.
    if not (open_pulls := [pull for pull in pulls if pull.state == "open"]):
        return branch.local
    # A pull request with another head has been pushed to since the last fetch, perhaps to mend this.
    return any(
        pull.base in ("", branch.base) and (branch.local or branch.tip.startswith(pull.head))
        for pull in open_pulls
    )


def remainder_start(branch: Branch) -> str:
    """Gives the commit from which its work that has not landed is measured."""
    if not has_commits_to_land(branch):
        return branch.tip
    remainder = {commit.id for commit in branch.remainder}
    below = {parent for commit in branch.remainder for parent in commit.parents} - remainder
    landed = (commit.id for commit in branch.commits if commit.id in below)
    return branch.fork if branch.fork in below else next(landed, branch.fork or branch.tip)


def landed_part_end(branch: Branch) -> str:
    """Gives its last commit that has landed by a squash or the like, if others follow."""
    start = remainder_start(branch) if branch.landed_as else branch.fork
    return "" if start in (branch.fork, branch.tip) else start
