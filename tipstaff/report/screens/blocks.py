"""Draws the blocks of an answer for a terminal."""

from collections.abc import Iterable

from rich.text import Text

from tipstaff.report.blocks import Markdown, Prose, Table
from tipstaff.report.screens.markdown import markdown
from tipstaff.report.screens.tables import table
from tipstaff.report.screens.wrapping import paragraph


def fitted(block: Prose | Markdown | Table, width: int) -> Iterable[Text]:
    match block:
        case Table():
            return table(block.header, block.rows, width, block.spare)
        case Markdown():
            return markdown(block.source.expandtabs(4), width)
        case Prose():
            return paragraph(block.text, width, block.quiet)
