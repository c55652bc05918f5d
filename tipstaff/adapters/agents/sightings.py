"""Looks at a log without its agent's schema, for what any format must hold: counts, speech and calls.

This is never a way to count. It only shows that there is something which the agent's reader has missed.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from tipstaff.adapters.agents import patches
from tipstaff.adapters.agents.harmless.steps import harmless_tool
from tipstaff.adapters.agents.harmless.vocabulary import PROGRAMS
from tipstaff.adapters.agents.rows import decode_row, text_at
from tipstaff.model.times import microseconds, parse_time

INPUT, OUTPUT, CACHED = "input", "output", "cached"

_FIRST_ROWS, _LAST_ROWS = 400, 100
_DEEPEST = 8
_ROWS_THAT_NAME_THE_FOLDER = 20
_KINDS_OF_COUNT = (
    (CACHED, re.compile(r"cached|cache.?(read|hit)", re.I)),
    ("", re.compile(r"cache|max|limit", re.I)),
    (INPUT, re.compile(r"input|prompt|(^|[ _])in($|_)", re.I)),
    (OUTPUT, re.compile(r"output|completion|candidates|(^|[ _])out($|_)", re.I)),
)
_ABOUT_USAGE = re.compile(r"token|usage", re.I)
_SPEAKERS = ("assistant", "model", "agent", "agent_message", "AgentMessage", "assistant.message")
_NAMES_OF_A_TOOL = ("name", "tool", "toolName", "tool_name")
_ARGUMENTS = re.compile(r"(tool_?)?(input|arg(ument)?s|param(eter)?s)", re.I)
_HOLDS_A_COMMAND = re.compile(r"command|cmd|argv|script", re.I)
_NAME_OF_A_SHELL = re.compile(r"shell|bash|terminal|exec|command", re.I)
_HOLDS_CODE = ("", "script", "source", "js")
# A function such as `tools.exec_command({cmd: "make"})`. Those of an MCP server have longer paths.
_RUNS_IN_CODE = re.compile(
    r"(?<![\w.])(?:\w+\.)?(?!mcp)(?=\w{0,30}(?i:exec|shell|bash|run|command))\w+\("
    r"""[\s\[{]*(?:["']?\w+["']?\s*:[\s\[]*)?["'`]([^"'`\n]{1,80})"""
)


class SeenCall(Struct, frozen=True):
    """A call whose arguments hold a shell command."""

    tool: str
    in_code: bool


class Sightings(Struct):
    rows: int = 0
    known_rows: int = 0
    """Those that look like the agent's."""
    counts: list[dict[str, int]] = []
    """Each object that counts tokens, with its numbers by kind."""
    has_counted_speech: bool = False
    """Whether one row holds both text and a count above zero."""
    has_speech: bool = False
    """Whether a row holds text under the model's name."""
    calls: list[SeenCall] = []
    folders: list[str] = []
    """The absolute paths that its first rows give as values."""
    last_at: int = 0
    """The latest time that a row gives as text, in microseconds since 1970."""


def sightings_in(lines: Iterable[bytes | None], recognises: Callable[[dict[str, Any]], bool]) -> Sightings:
    """Looks at both ends of a log."""
    seen, rest, first = Sightings(), filter(None, lines), None
    start = list(islice(rest, _FIRST_ROWS))
    for line in chain(start, deque(rest, _LAST_ROWS)):
        try:
            row = decode_row(line, dict[str, Any])
        except ValueError:
            continue
        seen.rows += 1
        seen.known_rows += recognises(row)
        first = first or line
        # A header's totals may be of a request for a title, before the model has answered at all.
        _look_at(row, seen, takes_counts=line != first or "info" not in row)
    return seen


def _look_at(row: dict[str, Any], seen: Sightings, takes_counts: bool) -> None:
    has_text = has_counts = False
    for name, fields, depth in _objects(row, "", 0):
        if takes_counts and (counts := _counts(name, fields)):
            seen.counts.append(counts)
            has_counts |= any(counts.values())
        if fields.get("content") or fields.get("text"):
            has_text = True
            seen.has_speech |= any(fields.get(key) in _SPEAKERS for key in ("role", "type", "kind"))
        if (call := _call(fields)) and call not in seen.calls:
            seen.calls.append(call)
        if depth <= 2:
            _note_times_and_folders(fields, seen)
    seen.has_counted_speech |= has_text and has_counts


def _objects(value: Any, name: str, depth: int) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Gives each object with its key and depth. A call's arguments, the model's own words, are left out."""
    if depth > _DEEPEST:
        return
    if isinstance(value, list):
        for item in value:
            yield from _objects(item, name, depth + 1)
    elif isinstance(value, dict):
        yield name, value, depth
        for key, inner in value.items():
            if isinstance(inner, (dict, list)) and not _ARGUMENTS.fullmatch(key):
                yield from _objects(inner, key, depth + 1)


def _counts(name: str, fields: dict[str, Any]) -> dict[str, int]:
    counts: dict[str, int] = {}
    numbers = {key: value for key, value in fields.items() if type(value) is int}
    for key, number in numbers.items():
        if kind := next((kind for kind, pattern in _KINDS_OF_COUNT if pattern.search(key)), ""):
            counts[kind] = max(counts.get(kind, 0), number)
    is_usage = {INPUT, OUTPUT} <= counts.keys() or any(map(_ABOUT_USAGE.search, (name, *numbers)))
    return counts if counts and is_usage else {}


def _call(fields: dict[str, Any]) -> SeenCall | None:
    tool = text_at(fields, *_NAMES_OF_A_TOOL)
    # What an MCP server runs is its own affair, and no sign of a new format.
    if not tool or tool.startswith("mcp") or text_at(fields, "namespace").startswith("mcp"):
        return None
    if any(key.startswith("mcp") and value for key, value in fields.items()):
        return None
    holder = fields["state"] if isinstance(fields.get("state"), dict) else fields
    given = next((value for key, value in holder.items() if _ARGUMENTS.fullmatch(key)), None)
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError):
            given = decode_row(given.encode(errors="replace"), dict[str, Any])
    is_shell = bool(_NAME_OF_A_SHELL.search(tool))
    for key, text in _texts(given, "", 0):
        # Code too may begin with a word of the shell's, such as `return`.
        if key == "code" or (key in _HOLDS_CODE and re.search(r"\w\(", text)):
            if patches.MARK not in text and any(map(_is_a_command, _RUNS_IN_CODE.findall(text))):
                return SeenCall(harmless_tool(tool), True)
        elif (is_shell or _HOLDS_A_COMMAND.search(key)) and _is_a_command(text):
            return SeenCall(harmless_tool(tool), False)
    return None


def _texts(value: Any, name: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif depth < _DEEPEST and isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else ((name, it) for it in value):
            yield from _texts(inner, key, depth + 1)


def _is_a_command(text: str) -> bool:
    """Says whether the text begins with a common program, or with the path of a script."""
    word = re.match(r"\s*(?:[A-Z_]+=\S* +)*([\w./+-]+)(?: |$)(?!=)", text[:200])
    return bool(word and (word[1].rpartition("/")[2] in PROGRAMS or word[1].startswith("./")))


def _note_times_and_folders(fields: dict[str, Any], seen: Sightings) -> None:
    for value in fields.values():
        if not isinstance(value, str):
            continue
        if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)", value):
            with suppress(ValueError):
                seen.last_at = max(seen.last_at, microseconds(parse_time(value)))
        elif seen.rows <= _ROWS_THAT_NAME_THE_FOLDER and re.fullmatch(r"(file://)?/[^/\n]+/.+", value):
            seen.folders.append(value.removeprefix("file://"))
