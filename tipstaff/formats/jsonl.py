"""JSON lines, read one at a time."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import encoding_of, not_utf8

# The group is a surrogate that stands alone.
_ESCAPES = rb"(?i)\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(?!ud[89a-f]).)|(\\ud[89a-f][\da-f]{2})"


def numbered_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yields each line that is not blank, as UTF-8, with its number. A bad byte spoils only its line."""
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    text = io.TextIOWrapper(buffered, encoding_of(buffered.peek(4)), "surrogateescape")
    number = 1
    try:
        while line := text.readline(limits.LINE_BYTES + 1):
            if len(line) > limits.LINE_BYTES:
                raise ParseError(limits.too_large("the line", limits.LINE_BYTES), number)
            # Files that were joined with `cat` have a mark in the middle too.
            if content := line.removeprefix("\ufeff").encode(errors="surrogateescape").strip():
                yield number, content
            number += 1
    except UnicodeDecodeError as error:
        raise not_utf8(error.object[error.start], number) from None
    finally:
        if not stream.closed:
            text.detach().detach()  # The stream is the caller's to close.


def parse_object(line: bytes, number: int) -> dict[str, Any]:
    try:
        value = msgspec.json.decode(line)
    except UnicodeDecodeError as error:
        raise not_utf8(error.object[error.start], number) from None
    except RecursionError:
        raise ParseError("JSON is nested too deeply", number) from None
    except msgspec.DecodeError as error:
        if line.strip() in (b"[", b"{"):
            raise ParseError(
                "JSON that spans lines; write one object a line, as jq -c does", number
            ) from None
        if half := next(filter(None, re.findall(_ESCAPES, line)), None):
            cause = f"{half.decode()} is half of a surrogate pair, and so no character; complete or remove it"
            raise ParseError(cause, number) from None
        cause = str(error).removeprefix("JSON is malformed: ")
        raise ParseError(f"not JSON: {cause}", number) from None
    if not isinstance(value, dict):
        raise ParseError("not a JSON object; write one object a line", number)
    return value


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def value_at(value: Any, *keys: str) -> Any:
    """Gives a value inside another program's JSON, or None if it is not there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
