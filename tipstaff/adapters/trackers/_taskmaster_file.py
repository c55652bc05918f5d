"""Task Master's `tasks.json`, tagged or of the older shape."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.trackers import _fields
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import decode

_DEFAULT_TAG = "master"


class Entry(Struct, gc=False):
    """A task or a subtask."""

    id: str
    """`tag/51.3`."""
    parent: str | None
    fields: dict[str, Any]


class Fault(Struct):
    near: dict[str, Any]
    """The object that it is in."""
    cause: str


class TaskFile:
    def __init__(self, data: bytes) -> None:
        self.text = decode(data)
        self.document = _parse(self.text) if self.text.strip() else {}
        self.entries: list[Entry] = []
        self.faults: list[Fault] = []
        tags = {name: tag for name, tag in self.document.items() if isinstance(tag, dict) and "tasks" in tag}
        if isinstance(self.document.get("tasks"), list):
            self._add_all(self.document, "tasks", _DEFAULT_TAG, None)
        elif self.document and not tags:
            raise ParseError('holds neither {"tasks": [...]} nor a tag that has tasks')
        for name, tag in tags.items():
            self._add_all(tag, "tasks", name, None)

    def _add_all(self, holder: dict[str, Any], key: str, tag: str, parent: str | None) -> None:
        items = holder.get(key) or []
        if items and parent and parent.count(".") > limits.NESTING_DEPTH:
            raise ParseError(f"subtasks are nested deeper than the limit of {limits.NESTING_DEPTH}")
        if not isinstance(items, list):
            self.faults.append(Fault(holder, f"{parent or tag}: {key} must be a list"))
            return
        for item in items:
            kind = f"a subtask of {parent}" if parent else f"a task of {tag}"
            if not isinstance(item, dict):
                self.faults.append(Fault(holder, f"{kind} is not an object"))
            elif type(item.get("id")) not in (int, str) or not (number := _fields.text(item, "id")):
                self.faults.append(Fault(item, f"{kind} has no id"))
            else:
                task_id = f"{tag}/{number}"
                if parent and not task_id.startswith(f"{parent}."):
                    task_id = f"{parent}.{number}"
                self.entries.append(Entry(task_id, parent, item))
                self._add_all(item, "subtasks", tag, task_id)

    def lines(self) -> dict[int, int]:
        """The line that each object starts on, by its `id()`. The parser keeps no positions."""
        lines, line, position = [], 1, 0
        for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|\{', self.text):
            if token[0] == "{":
                line += self.text.count("\n", position, token.start())
                position = token.start()
                lines.append(line)
        return dict(zip(map(id, _objects(self.document)), lines, strict=False))


def _objects(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending: list[Any] = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            pending.extend(reversed(value.values()))
        elif isinstance(value, list):
            pending.extend(reversed(value))


def _parse(text: str) -> dict[str, Any]:
    try:
        # As text, the subtask 28.10 is not 28.1.
        document = msgspec.json.Decoder(float_hook=lambda number: number.removesuffix(".0")).decode(text)
    except RecursionError:
        raise ParseError("JSON is nested too deeply") from None
    except msgspec.DecodeError as error:
        cause, _, offset = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        before = text.encode()[: int(offset[:-1])] if offset else text.rstrip().encode()
        raise ParseError(f"not JSON: {cause}", before.count(b"\n") + 1) from None
    if not isinstance(document, dict):
        raise ParseError("expected a JSON object of tags")
    return document
