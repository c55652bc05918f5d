"""What tipstaff needs of a coding agent. Each agent's module has one `AGENT`."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from tipstaff.model.times import microseconds, parse_time

T = TypeVar("T")

Count = Annotated[int, Meta(ge=0, le=10**12)] | None
Stamp = tuple[int, int, int, int]
"""Differs whenever a log does. The second number is the log's size."""

_USUAL_TIME_LENGTH = len("2026-01-31T09:30:00.000Z")


class Turn(Struct, gc=False):
    """One answer of a model. Turns with the same id are the same turn, in whichever log they stand."""

    id: str
    model: str
    input: int = 0
    """Neither read from the cache nor written to it."""
    cache_write: int = 0
    output: int = 0
    cache_read: int = 0
    calls: int = 0
    long_cache_write: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""
    fast: bool = False
    replay_id: str = ""
    """How a fork's copy of this turn is known, where unrelated turns may look the same by chance."""


class Reader(Struct, kw_only=True, omit_defaults=True):
    """Reads one log, a row at a time. Its fields are what later rows depend on, and are kept between runs."""

    session: str = ""
    actor: str = ""
    """The subagent's id, if the whole log is a subagent's."""
    folder: str = ""

    def begin(self, path: str) -> None:
        """Take what the log's place tells, before its first row."""

    def set_time(self, timestamp: str | None) -> None:
        raise NotImplementedError


class SpendReader(Reader, kw_only=True):
    at: int = 0
    """The time of the last row, in microseconds since 1970."""
    started_at: int = 0
    copied_until: int = 0
    """What is older than this is marked as a copy of another session's history."""
    branch: str = ""
    commit: str = ""
    ancestors: tuple[str, ...] = ()
    """The sessions or subagents that it is a fork of."""
    claims: list[tuple[int, str, bool]] = []
    """When the agent took a task (True) or gave it up, and the id as it wrote it."""

    def read(self, row: bytes) -> Iterable[Turn]:
        """The row's turns, made at `at` and in `folder`. ValueError if its usage cannot be read."""
        raise NotImplementedError

    def set_time(self, timestamp: str | None) -> None:
        if timestamp:
            self.at = microseconds(logged_time(timestamp))
            self.started_at = self.started_at or self.at


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    """Its key under `sources:` in the policy."""
    title: str
    passed_over: tuple[str, ...] = ()
    """The names of folders that hold many files and no log."""
    logs_in: Callable[[str, Stamp], dict[str, Stamp]]
    """The logs that a file is or holds: none for a file of another kind."""
    rows_of: Callable[[str], Iterable[bytes] | None] = lambda _: None
    """The rows of a log that must be read whole. None for JSON lines, which are read on from a bookmark."""
    recognises: Callable[[dict[str, Any]], bool]
    """Whether a row, or a whole JSON document, is this agent's."""
    spend: type[SpendReader]
    companions: Callable[[str], list[str]] = lambda _: []
    """The folders that hold the other logs of the session whose main log this is."""
    logs_every_branch: bool = False
    """Whether its log follows a change of branch. For the others, git's reflog must tell."""
    last_wins: bool = False
    """Whether a turn that is written again replaces the earlier one. If not, each count's maximum stands."""


def decode_row(row: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """The decoder's fields of one row, or ValueError. Other fields may hold anything."""
    try:
        return decoder.decode(row)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    # Agents cut text in the middle of a character, which only the slower parser puts up with.
    import json

    try:
        value = json.loads(row.decode("utf-8-sig", errors="replace"))
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(mended, type=decoder.type, strict=False)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("not a row of this log") from None


def text_at(arguments: dict[str, Any], *names: str) -> str:
    """The first of these arguments that is text. A model may pass anything."""
    for name in names:
        if isinstance(value := arguments.get(name), str):
            return value
    return ""


def text_of(content: Any) -> str:
    """A message's content as text, whether it is text already or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return "" if content.get("thought") else text_at(content, "text")
    return content if isinstance(content, str) else ""


def logged_time(timestamp: str) -> datetime:
    """Agents write one spelling, which needs none of the care that a person's does."""
    is_usual = len(timestamp) == _USUAL_TIME_LENGTH and timestamp[0] == "2" and timestamp[10::13] == "TZ"
    return datetime.fromisoformat(timestamp) if is_usual else parse_time(timestamp)
