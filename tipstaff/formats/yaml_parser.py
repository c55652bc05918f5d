"""YAML as other tools write it: lenient about quoting, bounded in size, and never retyping an id.

A plain scalar becomes a number only if it prints back the same, so `010`, `1.10` and `no` stay text.
"""

import json
import re
from typing import Any

import yaml

from tipstaff.errors import ParseError
from tipstaff.formats import limits

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_REPAIR_BUDGET = limits.YAML_BYTES
"""Characters that may be parsed again: each repair starts from the top."""
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,15})?")
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_KNOWN_MISTAKES = {
    "\t": "indented with a tab; use spaces",
    "```": "a Markdown fence; remove it",
    "<<<<<<<": "a merge conflict marker",
}
_ENTRY = re.compile(r"( *(?:- +)?[\w.-]+: +| *- +)(\S.*)")
_LAYOUT = r"(?m)^[ \u00a0]*(-[ \u00a0]+)?([\w.-]+:[ \u00a0]+)?"
"""Where a no-break space, pasted from a web page, stands for a plain one."""
_RESERVED_ITEM = re.compile(r"(?<=[\[,])( *)([@`][^,\]]*)")


def parse_mapping(text: str, first_line: int) -> tuple[dict[str, Any], dict[str, int]]:
    """Gives the mapping, and the line of each of its keys by dotted path."""
    if "\u00a0" in text:
        text = re.sub(_LAYOUT, lambda layout: layout[0].replace("\u00a0", " "), text)
    repairs = 0
    while True:
        try:
            return _Builder(first_line).build(text)
        except yaml.MarkedYAMLError as error:
            index = error.problem_mark.line if error.problem_mark else 0
            repaired = _quote_value(text, index) if repairs * len(text) < _REPAIR_BUDGET else None
            if repaired is None:
                raise _explain(error, text, first_line) from None
            text, repairs = repaired, repairs + 1
        except yaml.reader.ReaderError as error:
            line = first_line + text.encode().count(b"\n", 0, error.position)
            raise ParseError(f"not valid YAML: {error.reason}", line) from None


def _explain(error: yaml.MarkedYAMLError, text: str, first_line: int) -> ParseError:
    # An unclosed quote or bracket is noticed far below the line that needs mending.
    unclosed = error.context and ("flow" in error.context or "scanning" in error.context)
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    index = min(mark.line if mark else 0, text.count("\n"))
    cause = " ".join(part for part in (error.problem, error.context) if part)
    line = text.split("\n")[index].lstrip(" ")
    cause = next((known for start, known in _KNOWN_MISTAKES.items() if line.startswith(start)), cause)
    return ParseError(f"not valid YAML: {cause}", first_line + index)


def _quote_value(text: str, index: int) -> str | None:
    """Quotes the value on one line if it is of a kind that majordomus or Backlog.md accept bare."""
    lines = text.split("\n")
    entry = _ENTRY.fullmatch(lines[index]) if index < len(lines) else None
    if not entry:
        return None
    value = entry[2].rstrip()
    if value[0] == "[":
        quoted = _RESERVED_ITEM.sub(lambda item: item[1] + _quoted(item[2].rstrip()), value)
    elif value[0] in "@`%" or (value[0] not in "\"'{&*!|>#" and (": " in value or value.endswith(":"))):
        quoted = _quoted(value.partition(" #")[0].rstrip())
    else:
        return None
    lines[index] = entry[1] + quoted
    return "\n".join(lines) if quoted != value else None


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        return value if str(value) == text else text
    return text


class _Builder:
    """Builds from parser events, since the library's own composer has no depth or alias limit."""

    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.lines: dict[str, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        """Each anchor's value, with how many values it holds and how deep they nest."""
        self.deepest = 0
        self.nodes = 0
        self.aliased_nodes = 0

    def build(self, text: str) -> tuple[dict[str, Any], dict[str, int]]:
        self.events = yaml.parse(text, _Loader)
        data = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._node(event, "", 0)
                if value is None:
                    continue
                if data is not None:
                    raise ParseError("holds a second YAML document; keep one", self._line(event))
                if not isinstance(value, dict):
                    raise ParseError("expected `key: value` lines", self._line(event))
                data = value
        return data or {}, self.lines

    def _line(self, event: Any) -> int:
        return self.first_line + int(event.start_mark.line)

    def _node(self, event: Any, path: str, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        nodes_before, deepest_before, self.deepest = self.nodes, self.deepest, 0
        self._reach(depth, event)
        self.nodes += 1
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path, depth)
        else:
            value = self._mapping(path, depth)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.nodes - nodes_before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest_before)
        return value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > limits.NESTING_DEPTH:
            raise ParseError(f"nested deeper than the limit of {limits.NESTING_DEPTH}", self._line(event))
        self.deepest = max(self.deepest, depth)

    def _alias(self, event: yaml.AliasEvent, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise ParseError(f"*{event.anchor} names no anchor; quote it if it is text", self._line(event))
        value, size, height = self.anchors[event.anchor]
        self._reach(depth + height, event)
        self.nodes += size
        self.aliased_nodes += size
        if self.aliased_nodes > limits.YAML_ALIAS_NODES:
            cause = f"aliases expand beyond the limit of {limits.YAML_ALIAS_NODES:,} values"
            raise ParseError(cause, self._line(event))
        return value

    def _sequence(self, path: str, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            item_path = f"{path}.{len(items)}"
            self.lines[item_path] = self._line(event)
            items.append(self._node(event, item_path, depth + 1))
        return items

    def _mapping(self, path: str, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise ParseError("a key must be plain text", self._line(event))
            key_path = f"{path}.{event.value}" if path else event.value
            if event.value in entries:
                cause = f"{event.value} is given twice (first on line {self.lines[key_path]}); keep one"
                raise ParseError(cause, self._line(event))
            self.lines[key_path] = self._line(event)
            entries[event.value] = self._node(next(self.events), key_path, depth + 1)
        merged = entries.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if isinstance(base, dict):
                entries = base | entries
        return entries
