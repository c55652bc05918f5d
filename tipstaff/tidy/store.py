"""The folder of saved work: a list for each save, and each content once, under its SHA-256."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from typing import IO, NamedTuple

import msgspec

from tipstaff.errors import BadInput, ParseError, Unavailable
from tipstaff.formats import limits
from tipstaff.formats.digests import sha256_of_file
from tipstaff.formats.files import open_privately, read_bytes, tighten_if_loose, write_privately
from tipstaff.formats.text import decode
from tipstaff.git.repo import Repo
from tipstaff.model.saved import FORMAT_VERSION, KEPT_FOR, SavedWork
from tipstaff.workspace.paths import store_folder

_ID = "[0-9a-f]{12}"
_DIGEST = "[0-9a-f]{64}"
_UNFINISHED = "unfinished-"
_HEAD_BYTES = 200
_PARALLEL_SYNCS = 16


class Listing(NamedTuple):
    saves: list[SavedWork]
    """Newest first."""
    problems: list[ParseError]


class SavedStore:
    def __init__(self, repo: Repo) -> None:
        self.folder = os.path.join(store_folder(repo), "saved")
        self._contents = os.path.join(self.folder, "content")

    def ids(self) -> list[str]:
        """Lists every save, the expired and the damaged ones too."""
        return sorted(name[:-5] for name in _names(self.folder) if re.fullmatch(rf"{_ID}\.json", name))

    def listing(self, now: datetime, since: datetime | None = None) -> Listing:
        """Reads what has not expired. With `since`, the lists of older saves are not even opened whole."""
        oldest = max(now - KEPT_FOR, since) if since else now - KEPT_FOR
        found = Listing([], [])
        for id in self.ids():
            try:
                if self._saved_at(id) > oldest:
                    found.saves.append(self.load(id))
            except ParseError as problem:
                found.problems.append(problem)
            except (BadInput, FileNotFoundError):
                continue  # It has expired meanwhile.
        found.saves.sort(key=lambda it: it.at, reverse=True)
        return found

    def load(self, id: str) -> SavedWork:
        """Reads one save's list. Raises `BadInput` if there is none, and `ParseError` if it is damaged."""
        path = self._list_path(id)
        if not (re.fullmatch(_ID, id) and os.path.lexists(path)):
            raise BadInput(f"nothing is saved under the id {id}", fix="tipstaff restore")
        try:
            return _parse(read_bytes(path, limits.DATA_FILE_BYTES), id)
        except ParseError as error:
            raise error.at(path) from None
        except OSError as error:
            raise ParseError(f"cannot be read: {error.strerror}", path=path) from None

    def file_path(self, digest: str) -> str:
        if not re.fullmatch(_DIGEST, digest):
            raise BadInput(f"a list in {self.folder} is damaged: {digest!r} is not a SHA-256")
        return os.path.join(self._contents, digest)

    def has_intact(self, digest: str) -> bool:
        with suppress(OSError):
            return sha256_of_file(self.file_path(digest)) == digest
        return False

    def add_content(self, source: IO[bytes], meanwhile: Callable[[], None]) -> tuple[str, int]:
        """Stores these bytes, unless they are there, and gives their digest and size.

        `meanwhile` is called after each megabyte, and may raise to give up.
        """
        digest, size = _read_through(source, meanwhile)
        if self.has_intact(digest):
            return digest, size
        source.seek(0)
        temporary = os.path.join(self._contents, f"{os.urandom(8).hex()}.tmp")
        try:
            with open(open_privately(temporary), "wb") as copy:
                # The source may have changed since, so the name comes from what is really written.
                digest, size = _read_through(source, meanwhile, copy)
            os.replace(temporary, self.file_path(digest))
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary)
            raise
        return digest, size

    def write(self, work: SavedWork, *, durable: bool) -> None:
        """Writes a save's list, which makes it exist. If `durable`, it then outlasts a loss of power."""
        digests = {it.digest for it in work.files if it.digest} | {it.digest for it in work.objects}
        if durable and digests:
            _sync([*map(self.file_path, digests), self._contents])
        # The standard library's JSON keeps the bytes of a name that is not UTF-8.
        text = json.dumps(msgspec.to_builtins(work), separators=(",", ":"))
        write_privately(self._list_path(work.id), f"{text}\n".encode(), durable=durable)
        if durable:
            _sync([self.folder, os.path.dirname(self.folder)])

    def discard(self, id: str) -> None:
        """Withdraws a save. The next `expire` deletes the content that only it needed."""
        with suppress(FileNotFoundError):
            os.replace(self._list_path(id), os.path.join(self.folder, _UNFINISHED + id))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps any content from being deleted meanwhile."""
        with self._locked(fcntl.LOCK_SH):
            yield

    @contextmanager
    def adding(self) -> Iterator[Callable[[], None]]:
        """Gives a function to call once the list is written. Without that, `expire` clears what was added."""
        with self.in_use():
            tighten_if_loose(self.folder)
            mark = os.path.join(self.folder, _UNFINISHED + os.urandom(8).hex())
            os.close(open_privately(mark))
            yield lambda: os.unlink(mark)

    def expire(self, now: datetime | None = None) -> None:
        """Deletes old saves, and the content that no save needs. It waits for no one, and never fails."""
        real = datetime.now(UTC)
        oldest = min(now or real, real) - KEPT_FOR
        with suppress(OSError, ParseError, Unavailable):
            if not (self._marks() or self._older_than(oldest)):
                return
            with self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB):
                for id in self._older_than(oldest):
                    self.discard(id)
                # The marks go last, so that a later run finishes the job if this one is killed.
                marks = self._marks()
                self._sweep()
                for mark in marks:
                    os.unlink(mark)

    def _sweep(self) -> None:
        # A list that is damaged, or of a later format, still names its content in this way.
        lists = (read_bytes(self._list_path(id), limits.DATA_FILE_BYTES) for id in self.ids())
        needed = {digest for text in lists for digest in re.findall(_DIGEST, decode(text, "replace"))}
        for name in set(_names(self._contents)) - needed:
            os.unlink(os.path.join(self._contents, name))

    def _marks(self) -> list[str]:
        names = (it for it in _names(self.folder) if it.startswith(_UNFINISHED) or it.endswith(".tmp"))
        return [os.path.join(self.folder, name) for name in names]

    def _older_than(self, oldest: datetime) -> list[str]:
        return [id for id in self.ids() if self._saved_at(id) <= oldest]

    def _saved_at(self, id: str) -> datetime:
        """Reads only the start of a list, which may name 100,000 files. A damaged one has its file's time."""
        with suppress(OSError, ValueError, OverflowError), open(self._list_path(id), "rb") as file:
            if found := re.search(rb'"at": ?"([^"]+)"', file.read(_HEAD_BYTES)):
                return datetime.fromisoformat(found[1].decode()).astimezone(UTC)
        return datetime.fromtimestamp(os.lstat(self._list_path(id)).st_mtime, UTC)

    def _list_path(self, id: str) -> str:
        return os.path.join(self.folder, f"{id}.json")

    @contextmanager
    def _locked(self, how: int) -> Iterator[None]:
        lock = open_privately(os.path.join(self.folder, "lock"), os.O_RDWR)
        try:
            fcntl.flock(lock, how)
            yield
        finally:
            os.close(lock)


def _parse(data: bytes, id: str) -> SavedWork:
    try:
        fields = json.loads(decode(data))
        if isinstance(fields, dict) and (version := fields.get("version")) != FORMAT_VERSION:
            is_later = isinstance(version, int) and version > FORMAT_VERSION
            raise ParseError(
                f"has format {version}; upgrade tipstaff" if is_later else "names no known format"
            )
        work = msgspec.convert(fields, SavedWork)
        if work.id != id:
            raise ParseError(f"names another id, {work.id}")
        if not (work.at.tzinfo and MINYEAR < work.at.year < MAXYEAR):
            raise ParseError(f"at: {work.at.isoformat()} has no zone, or is out of range")
        return work
    except json.JSONDecodeError as error:
        raise ParseError(f"not JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ParseError(f"not a list of saved work: {error}") from None


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Unavailable(f"{folder} cannot be read: {error.strerror}") from None


def _read_through(
    source: IO[bytes], meanwhile: Callable[[], None], copy: IO[bytes] | None = None
) -> tuple[str, int]:
    digest, size = hashlib.sha256(), 0
    while chunk := source.read(limits.MEGABYTE):
        digest.update(chunk)
        size += len(chunk)
        if copy:
            copy.write(chunk)
        meanwhile()
    return digest.hexdigest(), size


def _sync(paths: Iterable[str]) -> None:
    """Syncs many at once, so that the file system can share one commit among them."""
    from concurrent.futures import ThreadPoolExecutor  # A hook syncs nothing, and has no time to import it.

    def sync_one(path: str) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    with ThreadPoolExecutor(_PARALLEL_SYNCS) as pool:
        list(pool.map(sync_one, paths))
