"""Work that `prune` or the guard saved before it was removed. These types are the stored format."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

FORMAT_VERSION = 1
KEPT_FOR = timedelta(days=30)
COMMITS = "(commits)"
END_OF_TURN = "end of turn"
END_OF_SESSION = "end of session"
ENDINGS = (END_OF_TURN, END_OF_SESSION)


class SavedFile(Struct, frozen=True, omit_defaults=True):
    path: str
    """From the top of the worktree."""
    kind: Literal["file", "link", "folder", "absent"]
    """`absent` is a tracked file that had been deleted."""
    mode: int = 0
    digest: str = ""
    """The SHA-256 of a file's bytes, under which they are stored."""
    size: int = 0
    target: str = ""
    """Where a link leads."""
    ignored: bool = False
    """Whether git ignored it."""


class IndexEntry(Struct, frozen=True):
    """A path whose staged state was not the committed one, as `git ls-files --stage` gives it."""

    path: str
    mode: str
    """`0` where the removal of the path was staged."""
    object: str
    stage: int = 0

    @property
    def has_content(self) -> bool:
        """Tells a staged file from a removal, and from a submodule, whose commit is another repository's."""
        return self.mode not in ("0", "160000")


class Stash(Struct, frozen=True):
    commit: str
    message: str


class GitObject(Struct, frozen=True, array_like=True):
    id: str
    kind: Literal["commit", "tree", "blob", "tag"]
    digest: str
    """As for a file, so that a file that is also staged or committed is stored once."""
    size: int


class GitRecords(Struct, frozen=True, omit_defaults=True):
    """What git forgets with a branch and its worktree. Only a reflog shows whose commits have merged."""

    branch_reflog: str = ""
    head_reflog: str = ""
    worktree_settings: tuple[tuple[str, str], ...] = ()


class LeftOut(Struct, frozen=True):
    path: str
    """A path, or `COMMITS` if the cause concerns git's objects."""
    cause: Literal["rebuilt", "too_large", "out_of_time", "unreadable", "no_space"]
    """`rebuilt` is a folder that a tool makes again. Any other cause means that work was not saved."""


class SavedWork(Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    id: str
    """Equal work has one id, however often it is saved."""
    at: datetime
    """When it was last saved."""
    reason: str
    """Such as `prune`, `git reset --hard` or `end of session`. It holds nothing that the user wrote."""
    sessions: tuple[str, ...] = ()
    """Those whose hooks saved it."""
    branch: str | None = None
    tip: str = ""
    """The commit that the branch, or a detached worktree, was at. Empty before the first commit."""
    branch_settings: tuple[tuple[str, str], ...] = ()
    """The keys under `branch.NAME.` in git's settings, without that prefix, and their values."""
    repository: str = ""
    """Where git's common folder was, so that `worktree` can be found after a move."""
    worktree: str | None = None
    worktree_mode: int = 0
    files: tuple[SavedFile, ...] = ()
    """In order of path, so a folder comes before what it holds."""
    index: tuple[IndexEntry, ...] = ()
    stashes: tuple[Stash, ...] = ()
    """Newest first."""
    other_commits: tuple[str, ...] = ()
    """Those that only a reflog held."""
    objects: tuple[GitObject, ...] = ()
    """All that the commits, stashes and staged files need, apart from what `kept_commits` hold."""
    kept_commits: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    records: GitRecords = GitRecords()

    @property
    def paths(self) -> list[str]:
        """Names the saved files and links, whether they were on disk or staged."""
        on_disk = {it.path for it in self.files if it.kind != "folder"}
        return sorted(on_disk | {it.path for it in self.index})

    @property
    def wanted_objects(self) -> list[str]:
        """Lists the ids of its commits and staged files."""
        staged = (it.object for it in self.index if it.has_content)
        commits = (self.tip, *self.other_commits, *(it.commit for it in self.stashes))
        return list(dict.fromkeys(filter(None, (*commits, *staged))))

    @property
    def size(self) -> int:
        """Counts the bytes of its content. Other saves may share them."""
        sizes = {it.digest: it.size for it in self.files} | {it.digest: it.size for it in self.objects}
        return sum(sizes.values())

    @property
    def missed(self) -> list[LeftOut]:
        """Lists what should have been saved, and was not."""
        return [it for it in self.left_out if it.cause != "rebuilt"]

    @property
    def expires_at(self) -> datetime:
        return self.at + KEPT_FOR
