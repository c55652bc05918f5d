"""Knowledge records, the review queue and the outbox, laid out as majordomus lays them out."""

import posixpath
import re
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from tipstaff.model.wording import counted

KNOWLEDGE = ".ai/repo/knowledge"
CANDIDATES = f"{KNOWLEDGE}/candidates"
CURATED = f"{KNOWLEDGE}/curated"
SESSIONS = ".ai/repo/sessions"
LOCAL = ".ai/local"
LEDGER_FILE = f"{LOCAL}/state/ledger.jsonl"
OUTBOX = f"{LOCAL}/state/outbox"

REQUIRED_KEYS = ("schema", "id", "kind", "title", "description", "date", "class", "status", "epistemics")
STATUSES = ("candidate", "verified", "superseded")
CLASSES = ("fact", "convention", "constraint", "memory", "lesson")

AgeSource = Literal["ledger", "commit", "date"]


def id_in_name(path: str) -> str:
    """Gives the id that a record's file name promises."""
    return path.rpartition("/")[2][: -len(".md")]


def cited_path(reference: str) -> str:
    """Gives the path in a reference such as `file:a.py:12` or `test:a.py::name`, or else nothing."""
    kind, _, name = reference.partition(":")
    if kind.lower() not in ("file", "test"):
        return ""
    name = name.strip()
    if "#" in name or ":" in name:
        name = re.sub(r"(#.*|::.*|(:\d+(-\d+)?)+)\Z", "", name)
    return posixpath.normpath(name)


def leaves_the_repository(path: str) -> bool:
    path = posixpath.normpath(path.replace("\\", "/")) + "/"
    return path.startswith(("/", "../", "~/")) or path[1:3] == ":/"


class SchemaFault(Struct, array_like=True):
    """Something that majordomus would refuse in a record that can be read all the same."""

    kind: str
    line: int
    cause: str
    fix: str


class KnowledgeRecord(Struct, kw_only=True, array_like=True):
    """What a record's file says. A key that is absent or empty is in `missing_keys`."""

    id: str
    title: str
    status: str
    record_class: str
    date: datetime | None
    date_problem: str = ""
    missing_keys: tuple[str, ...] = ()
    superseded_by: str = ""
    rejection: str = ""
    """The text under its `# Rejected` heading."""
    references: dict[str, int] = {}
    """What it cites, such as `commit:ea190c7`, and on which line."""
    lines: dict[str, int] = {}
    """Of `id`, `status` and `date`."""
    about: str = ""
    """The path, or the other subject, that it is about."""
    schema_faults: tuple[SchemaFault, ...] = ()


class Unreadable(Struct):
    path: str
    line: int
    cause: str


class Knowledge(Struct):
    """The record `knowledge`: everything under `candidates/` and `curated/`."""

    records: dict[str, KnowledgeRecord]
    """By path."""
    unreadable: list[Unreadable]


class Candidate(Struct):
    path: str
    record: KnowledgeRecord
    queued_at: datetime | None
    """None if no source gives a time, which `knowledge-integrity` reports."""
    age_source: AgeSource | None

    def has_waited_over(self, limit: timedelta, now: datetime) -> bool:
        return self.queued_at is not None and now - self.queued_at > limit


class Outbox(Struct):
    """The files that wait in any worktree of this clone, strays included."""

    sessions: list[str] = []
    candidates: list[str] = []
    others: list[str] = []

    @property
    def files(self) -> list[str]:
        return self.sessions + self.candidates + self.others

    @property
    def counts(self) -> str:
        both = [counted(len(self.sessions), "session record"), counted(len(self.candidates), "candidate")]
        return " and ".join(both + ([counted(len(self.others), "other file")] if self.others else []))


class ReviewQueue(Struct, kw_only=True):
    """The record `review_queue`."""

    has_folder: bool
    candidates: list[Candidate]
    """Oldest first."""
    untracked: list[str]
    """The records under `candidates/` that git does not track, whatever their status."""
    ignored: bool
    """Whether git ignores any of those."""
    pathspec: str
    """The candidates folder, as git takes it from where the command was run."""
    outbox: Outbox
    damaged_ledger_lines: list[Unreadable]


class Reference(Struct):
    """One item of the record `dangling_references`."""

    path: str
    line: int
    target: str
