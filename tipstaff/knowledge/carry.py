"""Moves what waits in any worktree's outbox into this tree, once."""

import errno
import os

from tipstaff.errors import ParseError
from tipstaff.formats.files import write_atomically
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import checkouts, display_path, outbox_files
from tipstaff.knowledge.known_records import KnownRecords, id_of
from tipstaff.knowledge.ledger import first_listings, log_derived
from tipstaff.knowledge.queue_update import FileAction, QueueUpdate
from tipstaff.knowledge.record_file import parse_record
from tipstaff.knowledge.writing import OUTBOX_FOLDERS, is_link_free, prepare_path
from tipstaff.model.knowledge import CANDIDATES, CURATED, OUTBOX, SESSIONS, KnowledgeRecord, id_in_name
from tipstaff.workspace.context import Context

_TRACKED_FOLDERS = {outbox_folder: folder for folder, outbox_folder in OUTBOX_FOLDERS.items()}


class _MisplacedFile(Exception):
    """Why a file in the outbox is left alone."""


class Carrier:
    def __init__(self, context: Context, update: QueueUpdate, to_outbox: bool, dry_run: bool) -> None:
        """With `to_outbox`, nothing moves, and misplaced files are still named."""
        self.repo, self.now = context.repo, context.now
        self.update, self.to_outbox, self.dry_run = update, to_outbox, dry_run
        self.known = KnownRecords(context.repo)
        self.listed_here = first_listings(self.known.ledger.lines)
        self.arrived: dict[str, bytes] = {}

    def carry(self) -> None:
        for root in checkouts(self.repo):
            # Backwards, so that a session record arrives before the candidates that cite it.
            for path in reversed(outbox_files(root)):
                try:
                    self._carry(root, path)
                except (_MisplacedFile, ParseError) as error:
                    cause = f"line {error.line}: {error.cause}" if isinstance(error, ParseError) else error
                    self.update.warnings.append(f"left alone: {display_path(self.repo, root, path)}: {cause}")

    def _carry(self, root: str, path: str) -> None:
        outbox_folder, _, name = path.rpartition("/")
        if outbox_folder not in _TRACKED_FOLDERS or not name.endswith(".md") or name.startswith("."):
            raise _MisplacedFile("it is not a record in the outbox's sessions/ or candidates/")
        if not is_link_free(root, path):
            raise _MisplacedFile("it is reached through a link")
        content = Folder(root).read(path)
        record = _check_candidate(path, content) if _TRACKED_FOLDERS[outbox_folder] == CANDIDATES else None
        if record is None:
            _check_session(content)
        if self.to_outbox:
            return
        source, target = os.path.join(root, path), f"{_TRACKED_FOLDERS[outbox_folder]}/{name}"
        if self._has_arrived(path, content):
            if not self.dry_run:
                os.unlink(source)
            self.update.changes.append(FileAction("dropped", display_path(self.repo, root, path)))
            return
        if os.path.lexists(self.repo.path(target)):
            raise _MisplacedFile(f"{target} is in the way")
        if not self.dry_run:
            if record and name not in self.listed_here:
                self._keep_age(target, record)
            _move(source, prepare_path(self.repo, target), content)
        self.arrived[id_of(path)] = content
        self.update.changes.append(FileAction("carried", target))

    def _has_arrived(self, path: str, content: bytes) -> bool:
        """Tells whether a tree has the record already. Another text under its id is an error."""
        record_id = id_of(path)
        if record_id in self.known.decided or self.arrived.get(record_id) == content:
            return True
        if record_id in self.arrived:
            raise _MisplacedFile("another worktree's outbox had a different record of this id")
        places = [place for place in self.known.places(record_id) if not place[1].startswith(OUTBOX)]
        for root, twin in places:
            other = Folder(root).read_many([twin])[twin]
            if isinstance(other, bytes) and _supersedes(twin, other, content):
                return True
        if places:
            raise _MisplacedFile(f"it differs from {display_path(self.repo, *places[0])}; keep one")
        return False

    def _keep_age(self, target: str, record: KnowledgeRecord) -> None:
        """Logs here when the record was queued, since the worktree that derived it may be removed."""
        line = self.known.listed.get(id_in_name(target))
        queued_at = line.at if line else min(record.date or self.now, self.now)
        log_derived(self.repo, queued_at, line.text("episode") if line else "", [target], carried=True)


def _check_candidate(path: str, content: bytes) -> KnowledgeRecord:
    record = parse_record(content)
    if record is None or record.id != id_in_name(path):
        raise _MisplacedFile("its id is not its file's name")
    if record.status not in ("candidate", "superseded"):
        raise _MisplacedFile(f"its status is {record.status or 'missing'}")
    return record


def _check_session(content: bytes) -> None:
    document = parse_front_matter(content)
    keys = document.data if document else {}
    if not (keys.get("session_id") or str(keys.get("schema")).startswith("session/")):
        raise _MisplacedFile("it is not a session record")


def _supersedes(path: str, in_tree: bytes, waiting: bytes) -> bool:
    try:
        if path.startswith(CURATED) or decode(in_tree) == decode(waiting):
            return True
        record = None if path.startswith(SESSIONS) else parse_record(in_tree)
    except ParseError:
        return False
    return record is not None and record.status == "superseded"


def _move(source: str, target: str, content: bytes) -> None:
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # Worktrees on two file systems. After a kill between these steps, the next run drops the source.
        write_atomically(target, content)
        os.unlink(source)
