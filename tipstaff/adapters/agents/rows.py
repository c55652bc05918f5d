"""Decodes the rows of a log, and finds the values in them."""

import json
from collections.abc import Hashable, Iterable
from datetime import datetime
from functools import cache, lru_cache
from typing import Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Meta

from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode
from tipstaff.model.times import parse_time

T = TypeVar("T")

Count = Annotated[int, Meta(ge=0, le=10**12)] | None

_USUAL_TIME_LENGTH = len("2026-01-31T09:30:00.000Z")
_FIELDS = dict[str, msgspec.Raw]


class UnknownFormat(ParseError):
    """A log that is sound, and laid out in a way that tipstaff does not know."""


@cache
def _decoder_of(schema: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(schema)


def decode_row(row: bytes, schema: type[T]) -> T:
    """Gives the schema's fields of one row, or raises ValueError. Other fields may hold anything."""
    try:
        decoder: msgspec.json.Decoder[T] = _decoder_of(cast(Hashable, schema))
        return decoder.decode(row)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    # Agents cut text in the middle of a character, which only the slower parser puts up with.
    try:
        value = json.loads(row.decode("utf-8-sig", errors="replace"))
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(mended, type=schema, strict=False)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("not a row of this log") from None


def text_at(arguments: dict[str, Any], *names: str) -> str:
    """Gives the first of these arguments that is text. A model may pass anything."""
    for name in names:
        if isinstance(value := arguments.get(name), str):
            return value
    return ""


def text_of(content: Any) -> str:
    """Gives a message's content as text, whether it is text already or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return "" if content.get("thought") else text_at(content, "text")
    return content if isinstance(content, str) else ""


@lru_cache(1)  # Both readers ask for the time of a row.
def logged_time(timestamp: str) -> datetime:
    """Parses a row's time. Agents write one spelling, which needs none of the care that a person's does."""
    is_usual = len(timestamp) == _USUAL_TIME_LENGTH and timestamp[0] == "2" and timestamp[10::13] == "TZ"
    return datetime.fromisoformat(timestamp) if is_usual else parse_time(timestamp)


def canonical(arguments: dict[str, Any], ignored: Iterable[str] = ()) -> bytes:
    """Gives bytes that are equal for equal calls. `ignored` arguments only describe the call."""
    kept = {name: value for name, value in arguments.items() if name not in ignored}
    return msgspec.json.encode(kept, order="sorted")


def document_rows(path: str) -> list[bytes]:
    """Gives a session that is one JSON document as rows: first all but its messages, then each message."""
    content = decode(read_bytes(path, limits.DATA_FILE_BYTES)).encode()
    try:
        fields = decode_row(content, _FIELDS)
        messages = msgspec.json.decode(fields.pop("messages"), type=list[msgspec.Raw])
    except ValueError:
        raise ParseError(_fault(content)) from None
    except (KeyError, msgspec.DecodeError):
        raise ParseError("has no list of messages") from None
    return [msgspec.json.encode(fields), *map(bytes, messages)]


def _fault(content: bytes) -> str:
    try:
        json.loads(content)
    except json.JSONDecodeError as error:
        return f"is not JSON, at line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError):
        return "is nested too deeply, or holds too long a number"
    return "is not a JSON object with a list of messages"


def is_document(path: str) -> bool:
    """Says whether the first line is something other than a row: a document's start, or all of it."""
    with open(path, "rb") as file:
        line = next(
            (line for line in iter(lambda: file.readline(limits.LINE_BYTES), b"") if line.strip()), b"{}"
        )
    try:
        return "messages" in decode_row(line, _FIELDS)
    except ValueError:
        return line.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n") == b"{" or path.endswith(".json")
