"""Fits text to a width. No word is broken, and a command can always be pasted."""

import re
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells
from rich.text import Text

from tipstaff.model.wording import printable
from tipstaff.report.screens.drawing import COMMAND, QUIET, styled

_PROGRAMS = (
    "tipstaff|git|gh|tea|bd|backlog|task-master|openspec|bats|lefthook|pre-commit|chmod|rm|mv|cp|ln|mkdir|sed"
    r"|pipx?|uvx?|python3?|pytest|ruff|npm|npx|pnpm|yarn|cargo|docker|kubectl|\./[\w./-]+"
)
_SHELL_WORD = r"""(?:[^\s;,'"]|,(?=\S)|'[^']*'|"[^"]*")+"""
_COMMAND = rf"(?:^|(?<=\bsee )|(?<=[:;] ))((?:%s)(?: {_SHELL_WORD})+)"
_COMMENTED = r"""((?:[^'"]|'[^']*'|"[^"]*")+?)  # (.*)"""
_PHRASE = re.compile(r'`[^`]*`|"[^"]*"|\([^()]{,24}\)|\b(?:\d+ h )?\d+ (?:h|min|days|more|failed|passed)\b')
"""Stays in one line if it can."""
_CLAUSES = [re.compile(rf"\S.*?(?:{end}|$)") for end in (r"[;:.](?= )|(?=  )", r"[;:.,](?= )|(?=  | \()")]
"""The better places to break, the best first. They are taken where that costs no line."""
_CONTINUED = " \\"
_LEAST_ROOM = 12
_LONGEST_WITH_CLAUSES = 1000

_Row = tuple[int, int, str]
"""Where a line starts and stops in the text, and what is added to its end."""


def with_commands(text: str, style: str = "", programs: str = _PROGRAMS) -> Text:
    """Marks the commands in advice. One is a known program at a clause's start, or after "see"."""
    parts = re.split(_COMMAND % programs, printable(text))
    return Text().join(styled(part, COMMAND if number % 2 else style) for number, part in enumerate(parts))


def wrapped(
    text: Text, width: int, margin: Text | int = 0, indent: int | None = None, *, filled: bool = False
) -> list[Text]:
    """Wraps text. The first line starts with `margin`; the others are indented as far, or by `indent`.

    `filled` puts as many words into each line as it can take.
    """
    first = Text(" " * margin) if isinstance(margin, int) else margin
    if first.cell_len + text.cell_len <= width:
        return [first + text]
    indent = first.cell_len if indent is None else indent
    room = max(width - indent, _LEAST_ROOM)
    first_room = max(width - first.cell_len, _LEAST_ROOM)
    preferences = (*_CLAUSES, None) if len(text) <= _LONGEST_WITH_CLAUSES and not filled else (None,)
    ways = [_rows(text.plain, _commands(text), first_room, room, clauses) for clauses in preferences]
    rows = [text[start:stop].append(end, COMMAND) for start, stop, end in min(ways, key=len)] or [Text()]
    lines = [first + rows[0]]
    for row in rows[1:]:
        # A long path gives up its indent sooner than be broken by the terminal.
        lines.append(Text(" " * min(indent, width - row.cell_len)) + row)
    return lines


def advice(name: str, fix: str, width: int, margin: int) -> list[Text]:
    """Wraps a fix. A shell comment at its end stays one in every line, or pasting would run part of it."""
    commented = re.fullmatch(_COMMENTED, fix)
    words, comment = commented.groups() if commented else (fix, "")
    lines = wrapped(styled(name, QUIET) + with_commands(words), width, margin, margin + 2)
    start = styled(" " * (margin + 2) + "# ", QUIET)
    rows = wrapped(with_commands(comment, QUIET), width - start.cell_len) if comment else []
    return lines + [start + row for row in rows]


def paragraph(line: str, width: int, quiet: bool = False) -> list[Text]:
    """Wraps prose. Before its fix only tipstaff's commands are marked, since "Mend: git hooks" is a title."""
    words, name, fix = line.lstrip(" ").partition("  fix: ")
    text = with_commands(words, QUIET if quiet else "", "tipstaff") + with_commands(name + fix)
    margin = len(line) - len(line.lstrip(" "))
    return wrapped(text, width, margin, margin if quiet else margin + 2)


def at_most(count: int, text: Text, width: int, margin: Text) -> list[Text]:
    """Wraps text, and cuts it short in the last line that it may have."""
    lines, indent = wrapped(text, width, margin), margin.cell_len
    if len(lines) <= count:
        return lines
    lines = wrapped(text, width, margin, filled=True)
    rest = Text(" ").join(line[len(line) - len(line.plain.lstrip()) :] for line in lines[count - 1 :])
    start, rest = (margin, text) if count == 1 else (Text(" " * indent), rest)
    return [*lines[: count - 1], start + cut(rest, width - indent)]


def cut(text: Text, room: int) -> Text:
    """Keeps as many words as fit in one line, with an ellipsis for the rest."""
    if text.cell_len <= room:
        return text
    start = chop_cells(text.plain, max(room, 2))[0]
    kept = start.rpartition(" ")[0].rstrip(" ,;:(") or chop_cells(text.plain, max(room - 1, 2))[0]
    return text[: len(kept)].append("…")


def _commands(text: Text) -> dict[int, int]:
    return {span.start: span.end for span in text.spans if span.style == COMMAND}


def _rows(
    plain: str, commands: dict[int, int], first_room: int, room: int, clauses: re.Pattern[str] | None
) -> list[_Row]:
    rows: list[_Row] = []
    is_open = False
    for start, stop in _pieces(plain, commands, room, clauses):
        if is_open and cell_len(plain[rows[-1][0] : stop]) <= (room if rows[1:] else first_room):
            rows[-1] = (rows[-1][0], stop, "")
            continue
        size = cell_len(plain[start:stop])
        if not rows and first_room < size <= room:
            rows.append((0, 0, ""))
        is_open = size <= room or start not in commands
        rows += [(start, stop, "")] if is_open else _continued(plain, start, stop, room)
    return rows


def _pieces(
    plain: str, commands: dict[int, int], room: int, clauses: re.Pattern[str] | None
) -> Iterator[tuple[int, int]]:
    """Yields where each run of text that stays in one line starts and stops."""
    glued = plain
    for span in commands.items():
        glued = _glued(glued, *span)
    for pattern in filter(None, (_PHRASE, clauses)):
        for found in pattern.finditer(glued):
            # With it goes whatever touches it, such as punctuation.
            start, stop = glued.rfind(" ", 0, found.start()) + 1, f"{glued} ".find(" ", found.end())
            if cell_len(plain[start:stop]) <= room:
                glued = _glued(glued, *found.span())
    for found in re.finditer("[^ ]+", glued):
        start, word = found.start(), plain[slice(*found.span())]
        # Chinese and Japanese have no spaces, and break anywhere.
        is_unspaced = cell_len(word) > max(room, len(word)) and start not in commands
        for part in chop_cells(word, room) if is_unspaced else [word]:
            yield start, start + len(part)
            start += len(part)


def _glued(text: str, start: int, stop: int) -> str:
    return text[:start] + text[start:stop].replace(" ", "_") + text[stop:]


def _continued(plain: str, start: int, stop: int, room: int) -> list[_Row]:
    """Breaks a command into several lines, joined as a shell joins them."""
    rows: list[_Row] = []
    end = start
    for word in re.compile(_SHELL_WORD).finditer(plain, start, stop):
        if end > start and cell_len(plain[start : word.end()]) + len(_CONTINUED) > room:
            rows.append((start, end, _CONTINUED))
            start = word.start()
        end = word.end()
    return [*rows, (start, stop, "")]
