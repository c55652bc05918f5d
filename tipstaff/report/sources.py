"""The table of `tipstaff sources`."""

from collections.abc import Iterator
from datetime import datetime

from tipstaff.model.times import format_age
from tipstaff.model.wording import counted, with_fix
from tipstaff.report.blocks import Block, Table
from tipstaff.views.sources import SourceRow


def source_table(rows: list[SourceRow], now: datetime) -> Iterator[Block]:
    yield Table(("SOURCE", "STATUS", "RECORDS", "NEWEST", "FROM"), [_cells(row, now) for row in rows])
    for row in rows:
        for note in row.notes:
            yield with_fix(f"{row.source}: {note.message}", note.fix)


def _cells(row: SourceRow, now: datetime) -> tuple[str, ...]:
    counts = [counted(number, noun[:-1].replace("_", " ")) for noun, number in row.counts.items()]
    newest = f"{format_age(now - row.as_of)} ago" if row.as_of else ""
    return row.source, row.status, ", ".join(counts), newest, row.location
