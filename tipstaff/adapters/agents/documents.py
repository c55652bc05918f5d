"""A session that is one JSON document, given out as the rows that the same agent's other logs have."""

import msgspec

from tipstaff.adapters.agents.protocol import decode_row
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_LIST = msgspec.json.Decoder(list[msgspec.Raw])


def document_rows(path: str) -> list[bytes]:
    """First the document without its messages, then each message."""
    content = decode(read_bytes(path, limits.DATA_FILE_BYTES)).encode()
    try:
        fields = decode_row(content, _FIELDS)
        messages = _LIST.decode(fields.pop("messages"))
    except ValueError:
        raise ParseError(_fault(content)) from None
    except (KeyError, msgspec.DecodeError):
        raise ParseError("has no list of messages") from None
    return [msgspec.json.encode(fields), *map(bytes, messages)]


def _fault(content: bytes) -> str:
    import json

    try:
        json.loads(content)
    except json.JSONDecodeError as error:
        return f"is not JSON, at line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError):
        return "is nested too deeply, or holds too long a number"
    return "is not a JSON object with a list of messages"


def is_document(path: str) -> bool:
    """Whether the first line is something other than a row: a document's start, or all of it."""
    with open(path, "rb") as file:
        line = next(
            (line for line in iter(lambda: file.readline(limits.LINE_BYTES), b"") if line.strip()), b"{}"
        )
    try:
        return "messages" in decode_row(line, _FIELDS)
    except ValueError:
        return line.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n") == b"{" or path.endswith(".json")
