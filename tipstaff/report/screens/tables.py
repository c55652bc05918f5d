"""A table that fits the terminal.

Where it is too wide, ids and paths are shortened and the last column wraps. Then the columns that the caller
can spare are left out. What still has no room goes into a line under its row.
"""

import re
from collections.abc import Iterator, Sequence
from statistics import median_high

from msgspec import Struct
from rich.cells import cell_len
from rich.text import Text

from tipstaff.report.blocks import RowStep, cell_text
from tipstaff.report.screens.drawing import QUIET, STRONG, TONES, styled
from tipstaff.report.screens.names import listed, short_ids, short_paths
from tipstaff.report.screens.wrapping import wrapped

_GAP = 2
_LEAST_TO_WRAP = 20
_WIDEST_SHARE = 0.55
_TONED = ("STATE", "STATUS", "RESULT", "CLASS", "OUTCOME", "TESTS")
_AMOUNT = re.compile(r" *(?:<?\$[\d,.]+\+?|\d+%|unpriced|)")


class _Column(Struct):
    heading: str
    cells: list[str]
    to_the_right: bool
    width: int = 0

    def measure(self, widest: float = float("inf")) -> None:
        """Sets the width. A name wider than `widest` does not count, and gets a line of its own."""
        sizes = [size for cell in self.cells if (size := cell_len(cell)) <= widest or " " in cell]
        self.width = max([cell_len(self.heading), *sizes])

    def narrow(self) -> None:
        """Narrows the column as far as its cells can wrap, leaving aside the few with a very long word."""
        usual = median_high(map(_longest_word, self.cells)) if self.cells else 0
        self.width = min(self.width, max(_LEAST_TO_WRAP, usual, cell_len(self.heading)))

    def styled(self, cell: str) -> Text:
        return styled(cell, TONES.get(cell.partition(" (")[0], "") if self.heading in _TONED else "")


def table(
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    width: int,
    spare: Sequence[str] = (),
    steps: Sequence[RowStep] = (),
) -> Iterator[Text]:
    """Draws a table. `spare` names the columns that may be left out, the most useful first."""
    columns = [_column(heading, [row[index] for row in rows]) for index, heading in enumerate(header)]
    columns = [column for column in columns if any(column.cells)] or columns
    left_out: list[str] = []
    if _span(columns) > width:
        for column in columns:
            shorter = short_paths(column.cells) if column.heading == "FROM" else short_ids(column.cells)
            column.cells = [shorter.get(cell, cell) for cell in column.cells]
            column.measure()
        if not columns[-1].to_the_right:
            columns[-1].narrow()
        if _span(columns) > width:
            for column in columns[:-1]:
                column.measure(width * _WIDEST_SHARE)
        left_out = _without_room(columns, width, spare)
        columns = [column for column in columns if column.heading not in left_out]
    beside = next((count for count in range(len(columns), 1, -1) if _span(columns[:count]) <= width), 1)
    for line in _row(columns[:beside], [column.heading for column in columns[:beside]], width):
        yield styled(line.plain, QUIET)
    for number in range(len(rows)):
        cells = [column.cells[number] for column in columns]
        lines = _row(columns[:beside], cells[:beside], width) + _under(
            columns[beside:], cells[beside:], width
        )
        if cells[0] == "total" and number == len(rows) - 1:
            for line in lines:
                line.stylize(STRONG)
        yield from lines
        if steps:
            yield from _step(steps[number], width)
    if left_out:
        yield from wrapped(styled(f"No room for {listed(left_out)}.", QUIET), width)


def _step(step: RowStep, width: int) -> Iterator[Text]:
    yield from wrapped(styled(step.verb, STRONG) + styled(f": {step.reason}"), width, _GAP)
    # It is never wrapped, so that it can be copied whole.
    yield styled(" " * _GAP + step.command)
    yield Text()


def _column(heading: str, values: list[object]) -> _Column:
    cells = list(map(cell_text, values))
    to_the_right = any(type(value) is int for value in values) or all(map(_AMOUNT.fullmatch, cells))
    column = _Column(
        heading.strip(), [cell.strip() for cell in cells] if to_the_right else cells, to_the_right
    )
    column.measure()
    return column


def _longest_word(cell: str) -> int:
    """Measures the longest word, leaving out those in wide characters, which can break anywhere."""
    return max((len(word) for word in cell.split(" ") if cell_len(word) <= len(word)), default=2)


def _span(columns: Sequence[_Column]) -> int:
    return sum(column.width + _GAP for column in columns) - _GAP


def _without_room(columns: list[_Column], width: int, spare: Sequence[str]) -> list[str]:
    by_heading = {column.heading: column for column in columns}
    kept = [column for column in columns if column.heading not in spare]
    if _span(kept) > width:
        # The last one goes under its row in any case, and leaves its room to these.
        kept.pop()
    left_out = []
    for heading in filter(by_heading.__contains__, spare):
        if _span([*kept, by_heading[heading]]) <= width:
            kept.append(by_heading[heading])
        else:
            left_out.append(heading)
    return left_out


def _row(columns: list[_Column], cells: list[str], width: int) -> list[Text]:
    lines = [Text()]
    place = used = 0
    for column, cell in zip(columns, cells, strict=True):
        size = cell_len(cell)
        start = place + (column.width - size if column.to_the_right else 0)
        place += column.width + _GAP
        if not cell:
            continue
        if used and used + _GAP > start:
            lines.append(Text())
            used = 0
        if start + size <= width:
            lines[-1].append(" " * (start - used)).append_text(column.styled(cell))
        elif start and start + _longest_word(cell) > width:
            lines[len(lines) - (not used) :] = wrapped(column.styled(cell), width, _GAP)
        else:
            lines[-1:] = wrapped(
                column.styled(cell), width, lines[-1].append(" " * (start - used)), filled=True
            )
        used = start + size
    return lines


def _under(columns: list[_Column], cells: list[str], width: int) -> list[Text]:
    """Draws cells under their row, each with its heading, but for a last column of words."""
    parts = [
        column.styled(cell)
        if column is columns[-1] and not column.to_the_right
        else styled(_unbroken(column.heading), QUIET) + column.styled(cell)
        for column, cell in zip(columns, cells, strict=True)
        if cell
    ]
    lines = wrapped(Text("  ").join(parts), width, _GAP) if parts else []
    for line in lines:
        for column in columns:
            line.plain = line.plain.replace(_unbroken(column.heading), f"{column.heading.lower()}: ")
    return lines


def _unbroken(heading: str) -> str:
    return f"{heading.lower()}: ".replace(" ", "\N{NO-BREAK SPACE}")
