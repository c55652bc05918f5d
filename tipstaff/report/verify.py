"""What `tipstaff verify` says of a result."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec

from tipstaff.model.times import format_age
from tipstaff.model.verification import VerifyResult
from tipstaff.model.wording import shell_words
from tipstaff.report.blocks import Block, Prose


def result_row(result: VerifyResult) -> dict[str, Any]:
    row: dict[str, Any] = msgspec.structs.asdict(result)
    first = {name: row.pop(name) for name in ("branch", "tree", "result", "seconds")}
    return first | row | {"at": result.at.replace(microsecond=0)}


def result_lines(result: VerifyResult, now: datetime) -> Iterator[Block]:
    subject = result.branch or (f"HEAD at {result.commit[:8]}" if result.commit else "HEAD")
    subject += ", with its uncommitted changes" * result.uncommitted
    took = f"{shell_words(*result.command)} took {result.seconds:,.1f} s"
    yield Prose(f"{result.result.replace('_', ' ')}  {subject}: {result.reason or took}")
    for note in result.notes:
        yield Prose(f"  note: {note}")
    if result.reused:
        age = now - result.at
        when = f"{format_age(age)} ago" if age >= timedelta(minutes=1) else "just now"
        yield Prose(f"  these files were tested {when}; to run it anew: tipstaff verify --again", quiet=True)
