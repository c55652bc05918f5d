"""Removes a branch and its worktree, once they are saved, so that a kill or a full disk loses nothing.

1. A journal is written.
2. The folder is moved aside in one step, and compared with what was saved.
3. The branch is deleted, if it is still at the saved tip. Until here, all can be undone.
4. The entry is moved aside, and then the rest is deleted, the journal last.

The next run undoes or finishes whatever a journal shows to be open.
"""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.formats.files import open_privately, read_bytes, write_privately
from tipstaff.git.checkouts import first_line
from tipstaff.git.commits import git_output
from tipstaff.git.references import LOCAL
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.git.worktree_entries import entry_named_in
from tipstaff.model.pruning import PruneRow
from tipstaff.tidy.prune.folder_survey import delete_folder, entry_stamp, survey
from tipstaff.workspace.paths import store_folder

_JOURNAL = ".journal"


class Removal(Struct, frozen=True, kw_only=True):
    """What to remove, as it was before it was saved. This is the journal. Paths need not be UTF-8."""

    branch: bytes = b""
    tip: str = ""
    has_settings: bool = False
    folder: bytes = b""
    folder_stamp: str = ""
    """Empty if the folder had been deleted by hand."""
    git_dir: bytes = b""
    entry_stamp: str = ""
    saved_id: str | None = None


class Changed(Exception):
    """What was to be removed is no longer what was saved. Everything is back in its place."""


@contextmanager
def only_prune(repo: Repo, on_wait: Callable[[], None]) -> Iterator[None]:
    """Waits until no other run removes anything in this repository."""
    lock = open_privately(os.path.join(store_folder(repo), "prune.lock"))
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def remove(repo: Repo, removal: Removal, is_still_free: Callable[[], bool]) -> str:
    """Removes it, and says what could not be cleared away afterwards, if anything.

    After `Changed`, `Unavailable` or `OSError`, nothing was removed.
    `is_still_free` is asked last, and tells whether no other worktree has taken up the branch.
    """
    steps = _Steps(repo, secrets.token_hex(6), removal)
    write_privately(steps.journal, msgspec.msgpack.encode(removal))
    try:
        steps.move_aside()
        if not (steps.is_as_saved() and is_still_free()):
            raise Changed
        steps.delete_branch()
    except (Changed, Unavailable, OSError):
        steps.move_back()
        raise
    except KeyboardInterrupt:
        steps.recover()
        raise
    try:
        steps.finish()
    except (Unavailable, OSError) as error:
        return cause_of(error)
    return ""


def unfinished(repo: Repo) -> list[str]:
    """Lists the journals of the removals that are open."""
    with suppress(FileNotFoundError):
        return sorted(name for name in os.listdir(_journals(repo)) if name.endswith(_JOURNAL))
    return []


def recover(repo: Repo) -> Iterator[PruneRow]:
    """Undoes or finishes each open removal. It yields those that were finished, and those that are stuck."""
    for name in unfinished(repo):
        path = os.path.join(_journals(repo), name)
        row = PruneRow(branch=None, worktree=None, status="done", reason="an interrupted run had begun on it")
        try:
            removal = msgspec.msgpack.decode(read_bytes(path), type=Removal)
            row.branch, row.worktree = (
                os.fsdecode(removal.branch) or None,
                os.fsdecode(removal.folder) or None,
            )
            row.saved_id = removal.saved_id
            steps = _Steps(repo, name.removesuffix(_JOURNAL), removal)
            if not steps.recover():
                continue
            if row.branch and steps.has_branch():
                row.branch = None
        except (Unavailable, OSError, msgspec.DecodeError) as error:
            row.status, row.failed = "kept", True
            row.reason = f"the removal that {path} records cannot be finished: {cause_of(error)}"
            if isinstance(error, msgspec.DecodeError):
                row.reason += "; it is damaged, so move back any .files folder of its name, and delete it"
        if row.branch or row.worktree or row.failed:
            yield row


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _journals(repo: Repo) -> str:
    return os.path.join(store_folder(repo), "pruning")


class _Steps:
    def __init__(self, repo: Repo, token: str, removal: Removal) -> None:
        self._common_dir, self._removal = repo.common_dir, removal
        self._branch, self._folder, self._git_dir = map(
            os.fsdecode, (removal.branch, removal.folder, removal.git_dir)
        )
        stem = os.path.join(_journals(repo), token)
        self.journal, self._entry_aside = stem + _JOURNAL, f"{stem}.entry"
        # The second place is for a folder that is on another file system, or is itself read-only.
        self._places = [f"{stem}.files", os.path.join(os.path.dirname(self._folder), f".pruning-{token}")]

    @property
    def _aside(self) -> str:
        return next(filter(os.path.lexists, self._places), "")

    def move_aside(self) -> None:
        if self._removal.folder_stamp:
            try:
                os.rename(self._folder, self._places[0])
            except OSError:
                os.rename(self._folder, self._places[1])

    def is_as_saved(self) -> bool:
        if self._git_dir and (os.path.lexists(self._folder) or not self._entry_is_as_saved()):
            return False
        return self._files_are_as_saved()

    def _files_are_as_saved(self) -> bool:
        return not self._aside or survey(self._aside).stamp == self._removal.folder_stamp

    def _entry_is_as_saved(self) -> bool:
        return os.path.isdir(self._git_dir) and entry_stamp(self._git_dir) == self._removal.entry_stamp

    def move_back(self) -> None:
        if aside := self._aside:
            if os.path.lexists(self._folder):
                raise Unavailable(f"{self._folder} was made again meanwhile, so its files are in {aside}")
            os.rename(aside, self._folder)
        os.unlink(self.journal)

    def delete_branch(self) -> None:
        if self._branch:
            self._git("update-ref", "--no-deref", "-d", LOCAL + self._branch, self._removal.tip)

    def has_branch(self) -> bool:
        listing = git_output(self._common_dir, "for-each-ref", "--format=%(refname)", LOCAL + self._branch)
        return LOCAL + self._branch in os.fsdecode(listing).split("\n")

    def finish(self) -> None:
        # After a kill, a new worktree may have been given an entry of the same name.
        is_left = (
            self._git_dir and self._entry_is_as_saved() and entry_named_in(self._folder) != self._git_dir
        )
        if is_left and not os.path.lexists(self._entry_aside):
            os.rename(self._git_dir, self._entry_aside)
        if aside := self._aside:
            # While this exists, a later run knows that the files may be half deleted.
            os.makedirs(self._entry_aside, exist_ok=True)
            delete_folder(aside)
        if self._removal.has_settings and not self.has_branch():
            self._git("config", "--local", "--remove-section", f"branch.{self._branch}", may_say="no such")
        delete_folder(self._entry_aside)
        os.unlink(self.journal)

    def recover(self) -> bool:
        """Gives True if the removal was finished, and False if it was undone."""
        if not os.path.lexists(self._entry_aside):
            has_entry = bool(self._git_dir and first_line(self._git_dir, "HEAD"))
            is_unbegun = self.has_branch() if self._branch else has_entry
            # If git has dropped the entry meanwhile, the folder would come back as no worktree.
            can_go_back = not self._aside or (has_entry and not os.path.lexists(self._folder))
            if (is_unbegun and can_go_back) or not self._files_are_as_saved():
                self.move_back()
                return False
        self.finish()
        return True

    def _git(self, *arguments: str, may_say: str = "") -> None:
        no_hooks = ("-c", f"core.hooksPath={os.devnull}")
        answer = run_git(
            self._common_dir, *no_hooks, *arguments, variables={"GIT_DIR": self._common_dir}, outlives=True
        )
        if answer.returncode and not (may_say and may_say in complaint(answer)):
            raise Unavailable(f"git {arguments[0]} failed: {complaint(answer)}")
