"""What a restore did, and what it could not do."""

from typing import Literal

from msgspec import Struct, field

from tipstaff.errors import TipstaffError
from tipstaff.model.saved import SavedWork

NOT_IGNORED = "git no longer ignores it"


class FilesOutcome(Struct):
    written: list[str] = []
    staged: list[str] = []
    left: dict[str, str] = {}
    """What newer work is in the way of, and why."""
    failed: dict[str, str] = {}


def describe_failure(error: OSError | TipstaffError) -> str:
    return error.message if isinstance(error, TipstaffError) else error.strerror or str(error)


class Restored(Struct):
    work: SavedWork
    branch: str | None = None
    tip: Literal["made", "moved", "in_place", "contained", "left", "none"] = "none"
    """What became of the branch, or of a detached `HEAD`. One that has moved on has the tip `contained`."""
    moved_from: str = ""
    why_tip_is_left: str = ""
    worktree: str | None = None
    is_new_worktree: bool = False
    is_detached: bool = False
    """Whether the new worktree is not on the saved branch."""
    why_worktree_is_left: str = ""
    files: FilesOutcome = field(default_factory=FilesOutcome)
    stashes: list[str] = []
    other_commits: list[str] = []
    failures: dict[str, str] = {}
    """The cause for each part, other than a file, that could not be written."""
    other_folder: str = ""
    """A free one for the rest, if newer work is in its way."""
    other_branch: str = ""

    @property
    def has_failed(self) -> bool:
        return bool(self.failures or self.files.failed)

    @property
    def has_left_some(self) -> bool:
        return bool(self.why_tip_is_left or self.why_worktree_is_left or self.files.left)
