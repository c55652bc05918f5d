"""A checkout's own ledger, `.ai/local/state/ledger.jsonl`, which majordomus writes too."""

import json
import os
import re
from datetime import datetime
from typing import Any

from msgspec import Struct

import tipstaff
from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats.files import open_privately
from tipstaff.formats.jsonl import numbered_lines, parse_object
from tipstaff.formats.text import encode_like
from tipstaff.git.repo import Repo
from tipstaff.knowledge.clone import checkouts, display_path
from tipstaff.knowledge.writing import prepare_path
from tipstaff.model.knowledge import LEDGER_FILE, Unreadable
from tipstaff.model.times import format_time, parse_time

_ENOUGH_FOR_A_LINE = 1 << 16
WRITER = "tipstaff"
STARTED = "session.started"
CLOSED = "session.closed"
DERIVED = "knowledge.derived"
PROMOTED = "knowledge.promoted"
REJECTED = "knowledge.rejected"

# Paths are joined by spaces, and may hold some.
_BETWEEN_PATHS = re.compile(r"(?<=\.md)\s+|\s+(?=\.ai/)", re.IGNORECASE)


class LedgerLine(Struct):
    at: datetime
    event: str
    fields: dict[str, Any]
    number: int

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return str(value).strip() if isinstance(value, str | int | float) else ""

    def texts(self, key: str) -> list[str]:
        value = self.fields.get(key)
        items = value if isinstance(value, list) else [value]
        return [item.strip() for item in items if isinstance(item, str) and item.strip()]

    @property
    def paths(self) -> list[str]:
        return [path for joined in self.texts("paths") for path in _BETWEEN_PATHS.split(joined)]


class CheckoutLedger(Struct):
    lines: list[LedgerLine] = []
    damaged: list[Unreadable] = []
    """A line that a crash tore does not make the others unreadable."""


def read_ledger(root: str, shown_as: str = LEDGER_FILE) -> CheckoutLedger:
    ledger = CheckoutLedger()
    path = os.path.join(root, LEDGER_FILE)
    if not os.path.exists(path):
        return ledger
    if not os.path.isfile(path):
        raise Unavailable(f"{shown_as} is not a regular file")
    try:
        with open(path, "rb") as stream:
            for number, content in numbered_lines(stream):
                try:
                    ledger.lines.append(_parse_line(content, number))
                except ParseError as error:
                    ledger.damaged.append(Unreadable(shown_as, number, error.cause))
    except OSError as error:
        raise Unavailable(f"{shown_as} cannot be read: {error.strerror}") from None
    except ParseError as error:
        raise error.at(shown_as) from None
    return ledger


def read_ledgers(repo: Repo) -> list[CheckoutLedger]:
    """Reads every worktree's ledger, this one's first."""
    return [read_ledger(root, display_path(repo, root, LEDGER_FILE)) for root in checkouts(repo)]


def _parse_line(content: bytes, number: int) -> LedgerLine:
    fields = parse_object(content, number)
    for key in ("ts", "event"):
        if not isinstance(fields.get(key), str):
            raise ParseError(f"{key} is missing, or is not text", number)
    try:
        return LedgerLine(parse_time(fields["ts"]), fields["event"].strip().lower(), fields, number)
    except (ValueError, OverflowError) as error:
        raise ParseError(f"ts: {error}", number) from None


def first_listings(lines: list[LedgerLine]) -> dict[str, LedgerLine]:
    """Gives by file name the earliest `knowledge.derived` line that lists a candidate."""
    first: dict[str, LedgerLine] = {}
    for line in lines:
        if line.event != DERIVED:
            continue
        for path in line.paths:
            *folders, name = path.split("/")
            if (not folders or "candidates" in folders) and (name not in first or line.at < first[name].at):
                first[name] = line
    return first


def append(repo: Repo, event: str, at: datetime, session: str = "", **fields: object) -> None:
    """Add one line in one write, spelt as majordomus's text tools expect. The caller holds the lock."""
    envelope = {
        "ts": format_time(at),
        "event": event,
        "head": repo.head or "NONE",
        "branch": repo.branch or "DETACHED",
        "by": f"{WRITER}/{tipstaff.__version__}",
    }
    entry = envelope | ({"session": session} if session else {}) | fields
    line = json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n"
    with open(prepare_path(repo, LEDGER_FILE), "a+b", buffering=0, opener=open_privately) as file:
        start = os.pread(file.fileno(), _ENOUGH_FOR_A_LINE, 0)
        mark = len(encode_like(start, ""))
        line_end = encode_like(start, "\n")[mark:]
        size = file.seek(0, os.SEEK_END)
        torn = (
            size > mark and os.pread(file.fileno(), len(line_end), max(0, size - len(line_end))) != line_end
        )
        content = (line_end if torn else b"") + encode_like(start, line)[mark:]
        if file.write(content) < len(content):
            raise Unavailable(f"{LEDGER_FILE}: the line was cut short; is the disk full?")
        os.fsync(file.fileno())


def log_derived(repo: Repo, at: datetime, episode: str, paths: list[str], **details: object) -> None:
    fields = {
        "episode": episode,
        "written": len(paths),
        "unchanged": 0,
        "skipped": 0,
        "paths": " ".join(paths),
    }
    append(repo, DERIVED, at, "", **(fields | details))
