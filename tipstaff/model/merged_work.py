"""Branches and pull requests that are tested merged with their bases, and what comes of it."""

from msgspec import Struct

from tipstaff.model.verification import Outcome, VerifyResult


class BranchAt(Struct, frozen=True):
    """A branch at one commit, and how a command reaches it."""

    name: str
    commit: str
    ref: str = ""
    """What to call that commit, such as `origin/main`."""
    worktree: str | None = None


class Candidate(Struct, frozen=True, kw_only=True):
    """Work that is meant to land."""

    head: BranchAt
    """Its name is empty for a fork's branch, which may be called like one of ours."""
    base: BranchAt
    git_dir: str
    """The repository that has both commits."""
    pr: int | None = None
    has_landed: bool = False
    landed_up_to: str = ""
    """Its last commit that has landed by a squash or the like, if others follow."""
    caveats: tuple[str, ...] = ()
    """What the one who asked should know about the commits that are tested."""
    risks_ignored_files: bool = False
    """Whether git may replace one on the way to either commit, or in a merge of the two."""

    @property
    def name(self) -> str:
        return f"#{self.pr}" if self.pr else self.head.name


class MergedResult(Struct, frozen=True, kw_only=True):
    candidate: Candidate
    result: VerifyResult
    """Of its base, those in `merged_with` and then itself, merged in that order."""
    conflicts: tuple[str, ...] = ()
    alone: VerifyResult | None = None
    """Its own result, with only its base. None if that was not needed."""
    breaks_with: tuple[str, ...] = ()
    """The others with which it fails or conflicts, though it does not alone."""
    base_result: Outcome | None = None
    """How the base does without it. That is tested only after a failure."""
    adds_nothing: bool = False
    """Whether the base was tested in its place, since it has nothing that the base lacks."""
