"""Appends to this checkout's ledger."""

import json
import os
from datetime import datetime

import tipstaff
from tipstaff.errors import Unavailable
from tipstaff.formats.private import open_privately
from tipstaff.formats.text import encode_like
from tipstaff.git.repo import Repo
from tipstaff.knowledge.ledger import DERIVED, WRITER
from tipstaff.knowledge.writing import place_for
from tipstaff.model.knowledge import LEDGER
from tipstaff.model.times import format_time

_ENOUGH_FOR_A_LINE = 1 << 16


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
    with open(place_for(repo, LEDGER), "a+b", buffering=0, opener=open_privately) as file:
        start = os.pread(file.fileno(), _ENOUGH_FOR_A_LINE, 0)
        mark = len(encode_like(start, ""))
        line_end = encode_like(start, "\n")[mark:]
        size = file.seek(0, os.SEEK_END)
        torn = (
            size > mark and os.pread(file.fileno(), len(line_end), max(0, size - len(line_end))) != line_end
        )
        content = (line_end if torn else b"") + encode_like(start, line)[mark:]
        if file.write(content) < len(content):
            raise Unavailable(f"{LEDGER}: the line was cut short; is the disk full?")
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
