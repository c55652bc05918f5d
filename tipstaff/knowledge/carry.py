"""Moves what waits in any worktree's outbox into this tree, once."""

import errno
import os

from tipstaff.errors import ParseError
from tipstaff.formats.files import write_atomically
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import checkouts, outbox_files, shown
from tipstaff.knowledge.known_records import KnownRecords, id_of
from tipstaff.knowledge.ledger import first_listings, log_derived
from tipstaff.knowledge.queue_update import Change, QueueUpdate
from tipstaff.knowledge.record_file import parse_record
from tipstaff.knowledge.writing import TRAYS, is_plain, place_for
from tipstaff.model.knowledge import CANDIDATES, CURATED, OUTBOX, SESSIONS, KnowledgeRecord, id_in_name
from tipstaff.workspace.context import Context

_HOMES = {tray: folder for folder, tray in TRAYS.items()}


class _Stray(Exception):
    """Why a file in the outbox is left alone."""


class Carrier:
    def __init__(self, context: Context, outcome: QueueUpdate, waits: bool, dry_run: bool) -> None:
        """With `waits`, nothing moves, and the strays are still named."""
        self.repo, self.now = context.repo, context.now
        self.outcome, self.waits, self.dry_run = outcome, waits, dry_run
        self.known = KnownRecords(context.repo)
        self.listed_here = first_listings(self.known.ledger.lines)
        self.arrived: dict[str, bytes] = {}

    def carry(self) -> None:
        for root in checkouts(self.repo):
            # Backwards, so that a session record arrives before the candidates that cite it.
            for path in reversed(outbox_files(root)):
                try:
                    self._carry(root, path)
                except (_Stray, ParseError) as stray:
                    cause = f"line {stray.line}: {stray.cause}" if isinstance(stray, ParseError) else stray
                    self.outcome.warnings.append(f"left alone: {shown(self.repo, root, path)}: {cause}")

    def _carry(self, root: str, path: str) -> None:
        tray, _, name = path.rpartition("/")
        if tray not in _HOMES or not name.endswith(".md") or name.startswith("."):
            raise _Stray("it is not a record in the outbox's sessions/ or candidates/")
        if not is_plain(root, path):
            raise _Stray("it is reached through a link")
        content = Folder(root).read(path)
        record = _check_candidate(path, content) if _HOMES[tray] == CANDIDATES else None
        if record is None:
            _check_session(content)
        if self.waits:
            return
        source, target = os.path.join(root, path), f"{_HOMES[tray]}/{name}"
        if self._has_arrived(path, content):
            if not self.dry_run:
                os.unlink(source)
            self.outcome.changes.append(Change("dropped", shown(self.repo, root, path)))
            return
        if os.path.lexists(self.repo.path(target)):
            raise _Stray(f"{target} is in the way")
        if not self.dry_run:
            if record and name not in self.listed_here:
                self._keep_age(target, record)
            _move(source, place_for(self.repo, target), content)
        self.arrived[id_of(path)] = content
        self.outcome.changes.append(Change("carried", target))

    def _has_arrived(self, path: str, content: bytes) -> bool:
        """Whether a tree has it already. One that has another text under its id makes it a stray."""
        record_id = id_of(path)
        if record_id in self.known.decided or self.arrived.get(record_id) == content:
            return True
        if record_id in self.arrived:
            raise _Stray("another worktree's outbox had a different record of this id")
        places = [place for place in self.known.places(record_id) if not place[1].startswith(OUTBOX)]
        for root, twin in places:
            other = Folder(root).read_many([twin])[twin]
            if isinstance(other, bytes) and _supersedes(twin, other, content):
                return True
        if places:
            raise _Stray(f"it differs from {shown(self.repo, *places[0])}; keep one")
        return False

    def _keep_age(self, target: str, record: KnowledgeRecord) -> None:
        """This ledger learns when it was queued: the worktree that derived it may be removed."""
        line = self.known.listed.get(id_in_name(target))
        queued_at = line.at if line else min(record.date or self.now, self.now)
        log_derived(self.repo, queued_at, line.text("episode") if line else "", [target], carried=True)


def _check_candidate(path: str, content: bytes) -> KnowledgeRecord:
    record = parse_record(content)
    if record is None or record.id != id_in_name(path):
        raise _Stray("its id is not its file's name")
    if record.status not in ("candidate", "superseded"):
        raise _Stray(f"its status is {record.status or 'missing'}")
    return record


def _check_session(content: bytes) -> None:
    document = parse_front_matter(content)
    keys = document.data if document else {}
    if not (keys.get("session_id") or str(keys.get("schema")).startswith("session/")):
        raise _Stray("it is not a session record")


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
