"""Draws the blocks of an answer for a terminal."""

import re
from collections.abc import Iterable, Iterator

from rich.text import Text

from tipstaff.report.blocks import Markdown, Prose, Table
from tipstaff.report.screens.drawing import STRONG, styled
from tipstaff.report.screens.tables import table
from tipstaff.report.screens.wrapping import paragraph, wrapped

_FENCE = ("```", "~~~")
_ITEM = re.compile(r" *(?:[-*+]|\d+\.) |(?=.{11} \S)[a-z ]+: +(?<=^.{12})|\| ?")
"""Starts a line of its own: an item of a list, a labelled fact, or a table's row."""


def markdown(source: str, width: int) -> Iterator[Text]:
    for block, is_code in _blocks(source):
        if is_code or not block:
            yield styled(block)
        else:
            item = _ITEM.match(block)
            margin = item[0] if item else ""
            text = styled(block[len(margin) :], STRONG if block.startswith("#") else "")
            yield from wrapped(text, width, styled(margin), filled=True)


def _blocks(source: str) -> list[tuple[str, bool]]:
    """Joins each paragraph into one line. Code keeps its lines, so that it can be copied."""
    blocks: list[tuple[str, bool]] = []
    in_fence = in_paragraph = False
    for line in source.split("\n"):
        is_fence = line.lstrip().startswith(_FENCE)
        is_code = in_fence or is_fence or (line.startswith("    ") and not in_paragraph)
        in_fence ^= is_fence
        if in_paragraph and line.strip() and not (is_code or _ITEM.match(line) or line.startswith("#")):
            blocks[-1] = (f"{blocks[-1][0]} {line.strip()}", False)
        else:
            blocks.append((line.rstrip(), is_code))
        in_paragraph = bool(line.strip()) and not is_code and not line.startswith("#")
    return blocks


def fitted(block: Prose | Markdown | Table, width: int) -> Iterable[Text]:
    match block:
        case Table():
            return table(block.header, block.rows, width, block.spare, block.steps)
        case Markdown():
            return markdown(block.source.expandtabs(4), width)
        case Prose():
            return paragraph(block.text, width, block.quiet)
