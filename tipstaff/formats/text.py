"""Bytes to text, whatever the editor added."""

import io
import json
import unicodedata

from tipstaff.errors import ParseError


def encoding_of(data: bytes) -> str:
    """Tells UTF-8, UTF-16 and UTF-32 apart, as the standard library does."""
    return json.detect_encoding(data)


def decode(data: bytes, errors: str = "strict") -> str:
    """Decodes text, without its byte-order mark and with every line end as LF."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data), errors).read()
    except UnicodeDecodeError as error:
        raise not_utf8(error.object[error.start], error.object.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ParseError("holds a NUL byte, so it is not UTF-8 text; save it as UTF-8", line)
    return text


def encode_like(original: bytes, text: str) -> bytes:
    """Encodes text as the file that it replaces was encoded, and with that file's line ends."""
    encoding = encoding_of(original)
    before = original.decode(encoding, errors="replace")
    line_end = "\r\n" if "\r\n" in before else "\r" if "\r" in before else "\n"
    own_mark = "".encode(encoding)
    mark = original[: len(own_mark)]
    # The codec reads either byte order, but writes only the little-endian one.
    codec = encoding if mark == own_mark else f"{encoding}-be"
    return mark + text.replace("\n", line_end).encode(codec, "backslashreplace").removeprefix(mark)


def comparable(name: str) -> str:
    """Gives a name's one spelling: accents composed, and bytes that are not UTF-8 spelt out."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()


def not_utf8(byte: int, line: int) -> ParseError:
    return ParseError(f"byte 0x{byte:02x} is not UTF-8; save the file as UTF-8", line)
