"""The parts that a command's answer is made of. `cli/terminal.py` prints them, to a terminal or a pipe."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from tipstaff.model.wording import printable


class Prose(Struct):
    """Text that a terminal gets in lines that fit it."""

    text: str
    quiet: bool = False
    """Whether it is a footnote."""


class Markdown(Struct):
    source: str


class RowStep(Struct):
    """What to do about one row of a table. A pipe has it at the row's end, and a terminal below the row."""

    verb: str
    reason: str
    command: str


class Table(Struct):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    spare: Sequence[str] = ()
    """The columns that a narrow terminal may leave out, the most useful first."""
    steps: Sequence[RowStep] = ()
    """One for each row, or none."""


Block = str | Prose | Markdown | Table
"""A `str` is one line, and is never wrapped."""
Columns = dict[str, list[object]]


def table_of(columns: Columns, spare: Sequence[str] = (), steps: Sequence[RowStep] = ()) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), spare, steps)


def to_the_right(heading: str, cells: Iterable[str]) -> Columns:
    """Makes a column of text that is aligned as numbers are."""
    cells = list(cells)
    width = max(map(len, [heading, *cells]))
    return {heading.rjust(width): [cell.rjust(width) for cell in cells]}


def plain_lines(block: Block) -> Iterator[str]:
    """Renders a block for a pipe, with nothing cut or wrapped, and no control character."""
    match block:
        case Table():
            yield from _aligned(block)
        case Markdown():
            yield from map(printable, block.source.expandtabs(4).split("\n"))
        case Prose():
            yield printable(block.text)
        case _:
            yield printable(block)


def _aligned(table: Table) -> Iterator[str]:
    if table.steps:
        ends = ((step.verb, step.reason, step.command) for step in table.steps)
        rows = [(*row, *end) for row, end in zip(table.rows, ends, strict=True)]
        table = Table((*table.header, "NEXT", "WHY", "COMMAND"), rows)
    columns = range(len(table.header))
    numeric = [any(type(row[column]) is int for row in table.rows) for column in columns]
    cells = [list(table.header), *([cell_text(cell) for cell in row] for row in table.rows)]
    widths = [max(len(row[column]) for row in cells) for column in columns]
    for row in cells:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        yield "  ".join(padded).rstrip()


def cell_text(value: object) -> str:
    return f"{value:,}" if type(value) is int else printable(str(value))
