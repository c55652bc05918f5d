"""The trace that a guard leaves when it cannot use the store, and the finding that `doctor` makes of it.

The trace lies beside the embedded store, so every worktree has it. `doctor` may write only to the cache, so
that is where it marks a trace as read.
"""

import fcntl
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from tipstaff.errors import ParseError
from tipstaff.formats.files import open_privately, read_bytes, write_privately
from tipstaff.git.repo import Repo
from tipstaff.model.finding import Finding
from tipstaff.model.times import format_time
from tipstaff.model.wording import counted, printable, shortened
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.paths import embedded_path, store_folder

KIND = "guard_unchecked"
_SHOWN_AFTER_READING = timedelta(days=1)
_MOST_CAUSES = 3
_LONGEST_CAUSE = 400


class Outage(Struct):
    """All the failures since a person last read of one."""

    first: datetime
    last: datetime
    calls: int = 0
    causes: list[str] = []


class _ReadMark(Struct):
    last: datetime
    """That of the outage which was read."""
    at: datetime


def record_outage(repo: Repo, cause: str, *, unchecked_call: bool) -> None:
    """Adds one failure to the trace. If that cannot be written, the guard carries on."""
    with suppress(OSError), open(open_privately(_trace_path(repo), os.O_RDWR), "r+b") as file:
        # Calls that run side by side must all be counted.
        fcntl.flock(file, fcntl.LOCK_EX)
        now, outage = datetime.now(UTC), _decoded(file.read())
        if not outage or _read_at(repo, outage):
            outage = Outage(now, now)
        cause = shortened(printable(cause), _LONGEST_CAUSE)
        outage.last, outage.calls = now, outage.calls + unchecked_call
        outage.causes = [*(it for it in outage.causes if it != cause), cause][-_MOST_CAUSES:]
        file.seek(0)
        file.write(msgspec.json.encode(outage))
        file.truncate()


def record_silence(repo: Repo, cause: str) -> None:
    """Records a call that got no answer in time, if the repository has an embedded store to wait for."""
    if os.path.lexists(embedded_path(repo)):
        record_outage(repo, cause, unchecked_call=True)


def outage_findings(repo: Repo, now: datetime) -> list[Finding]:
    """Returns a warning until a person has read it, a note for a day after that, and then nothing."""
    try:
        with open(_trace_path(repo), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            outage = _decoded(file.read())
    except OSError:
        return []
    read_at = _read_at(repo, outage) if outage else None
    if not outage or (read_at and now - read_at > _SHOWN_AFTER_READING):
        return []
    first, last = format_time(outage.first), format_time(outage.last)
    when = f"at {last}" if first == last else f"from {first} to {last}"
    effect = f", and {counted(outage.calls, 'call')} went unchecked" if outage.calls else ""
    finding = Finding(
        level="INFO" if read_at else "WARN",
        category="sources",
        kind=KIND,
        subject="guard",
        message=f"the guard could not use the store {when}{effect}: {'; '.join(outage.causes)}",
        fix="check that it answers now, in the agent's environment: tipstaff guard",
        reproduce="tipstaff doctor --verbose",
        evidence={
            "first": first,
            "last": format_time(outage.last, "microseconds"),
            "calls": outage.calls,
            "causes": outage.causes,
        },
    )
    return [finding]


def mark_as_read(repo: Repo, findings: list[Finding]) -> None:
    """Notes that a person was shown the outage among these findings, if there is one."""
    for finding in findings:
        if finding.kind == KIND and finding.level == "WARN" and "last" in finding.evidence:
            mark = {"last": finding.evidence["last"], "at": datetime.now(UTC)}
            with suppress(OSError):
                write_privately(_mark_path(repo), msgspec.json.encode(mark), durable=False)


def _decoded(content: bytes) -> Outage | None:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(content, type=Outage)
    return None


def _read_at(repo: Repo, outage: Outage) -> datetime | None:
    with suppress(OSError, ParseError, msgspec.DecodeError):
        mark = msgspec.json.decode(read_bytes(_mark_path(repo)), type=_ReadMark)
        return mark.at if mark.last == outage.last else None
    return None


def _trace_path(repo: Repo) -> str:
    return os.path.join(store_folder(repo), "guard-outage.json")


def _mark_path(repo: Repo) -> str:
    # Not an entry of the cache's own, or every upgrade would bring the warning back.
    return os.path.join(Cache.of(repo).folder or "", "guard-outage-read.json")
