"""An agent's JSON settings. Only the text of `hooks` is ever rewritten, so the rest keeps its bytes."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes, write_atomically
from tipstaff.formats.text import decode, encode_like

_STRING_OR_COMMENT = r'(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/'


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


class SettingsFile:
    def __init__(
        self, path: str, shown: str, *, comments: bool = False, required: dict[str, Any] | None = None
    ) -> None:
        """`required` is what a new file must hold besides its hooks."""
        self.path, self.shown = path, shown
        self._blank = json.dumps(required or {}, indent=2) + "\n"
        try:
            self._original = read_bytes(path) if os.path.exists(path) else b""
            text = decode(self._original).replace("\r\n", "\n")
            self._text = self._blank if _squeezed(text) in ("", "{}") else text
            self._bare = _without_comments(self._text) if comments else self._text
            self.settings: dict[str, Any] = json.loads(self._bare)
        except ParseError as error:
            raise error.at(shown) from None
        except json.JSONDecodeError as error:
            raise ParseError(f"not JSON, so it was left as it is: {error.msg}", error.lineno, shown) from None
        except RecursionError:
            raise ParseError("JSON is nested too deeply", path=shown) from None
        if not isinstance(self.settings, dict) or not isinstance(self.settings.get("hooks", {}), dict):
            raise ParseError("the settings, and `hooks` in them, must be JSON objects", path=shown)
        self.hooks: dict[str, Any] = self.settings.get("hooks", {})
        """By event. Change it, then `save`."""

    def entries(self, event: str) -> list[dict[str, Any]]:
        """Gives an event's hooks, or its groups of hooks where the agent has those."""
        entries: list[dict[str, Any]] = self.hooks.get(event, [])
        if not _are_objects(entries) or not all(_are_objects(it.get("hooks", [])) for it in entries):
            raise ParseError(
                f"hooks.{event}, and each `hooks` in it, must be a list of objects", path=self.shown
            )
        return entries

    def save(self) -> None:
        """Writes the file, or removes it if nothing would be left in it."""
        text = self._edited()
        if _squeezed(text) == _squeezed(self._blank) and not os.path.islink(self.path):
            os.unlink(self.path)
            with suppress(OSError):
                os.rmdir(folder := os.path.dirname(self.path))
                if os.path.basename(folder) == "hooks":
                    os.rmdir(os.path.dirname(folder))
        else:
            write_atomically(os.path.realpath(self.path), encode_like(self._original, text))

    def _edited(self) -> str:
        text, members = self._text, list(self._members())
        found = re.search(r'(?m)^[ \t]+(?=")', self._bare)
        indent = found[0] if found else "  "
        value = json.dumps(self.hooks, indent=indent, ensure_ascii=False).replace("\n", f"\n{indent}")
        place = max((n for n, member in enumerate(members) if member.key == "hooks"), default=None)
        if place is None:
            at = members[-1].end if members else self._bare.index("{") + 1
            added = f'\n{indent}"hooks": {value}'
            return text[:at] + (f",{added}" if members else f"{added}\n") + text[at:]
        own = members[place]
        if self._has_comment(own.value_start, own.end):
            line = text.count("\n", 0, own.start) + 1
            raise ParseError(
                "the comments inside `hooks` would be lost; move them out of it", line, self.shown
            )
        if place:
            start, end = members[place - 1].end, own.end
        elif len(members) > 1:
            start, end = own.start, members[1].start
        else:
            start, end = len(self._bare[: own.start].rstrip()), own.end + (text[own.end] == "\n")
        if self.hooks or self._has_comment(start, end):
            return text[: own.value_start] + value + text[own.end :]
        return text[:start] + text[end:]

    def _has_comment(self, start: int, end: int) -> bool:
        return self._text[start:end] != self._bare[start:end]

    def _members(self) -> Iterator[_Member]:
        decoder, gap = json.JSONDecoder(), re.compile(r"[^\s,:]")

        def after_gap(position: int) -> int:
            return found.start() if (found := gap.search(self._bare, position)) else position

        end = self._bare.index("{") + 1
        while self._bare[start := after_gap(end)] != "}":
            key, key_end = decoder.raw_decode(self._bare, start)
            _, end = decoder.raw_decode(self._bare, value_start := after_gap(key_end))
            yield _Member(key, start, value_start, end)


def _without_comments(text: str) -> str:
    """Turns each comment into blanks of its own length, so that positions and lines stay."""
    return re.sub(_STRING_OR_COMMENT, lambda it: it[0] if it[0][0] == '"' else re.sub(".", " ", it[0]), text)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _are_objects(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)
