"""Writes a decision into a record. Every other byte stays as its author saved it."""

import re
from collections.abc import Iterator, Mapping

from tipstaff.errors import ParseError
from tipstaff.formats.text import decode, encode_like
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.knowledge.compose import one_line, prose, scalar


def decided(
    original: bytes, status: str, heading: str, text: str, keys: Mapping[str, str] = {}, signature: str = ""
) -> bytes:
    """`keys` are set beside the status. The `signature` says who decided: the schema has no key for that."""
    content = original
    for key, value in {"status": status, **keys}.items():
        content = _with_value(content, key, value)
    if status == "verified":
        content = _with_origin(content)
    ending = decode(content)[-2:]
    gap = "\n" * (2 - len(ending) + len(ending.rstrip("\n")))
    signed = f"# Decision\n\n{one_line(signature)}\n\n" if signature else ""
    return content + _spelt(original, f"{gap}{signed}# {heading}\n\n{prose(text)}\n")


def _spelt(original: bytes, text: str) -> bytes:
    """In the file's encoding and line ends, without its byte-order mark."""
    return encode_like(original, text).removeprefix(encode_like(original, ""))


def _keys(content: bytes) -> dict[str, object]:
    try:
        document = parse_front_matter(content)
    except ParseError:
        return {}
    return {key.lower(): value for key, value in document.data.items()} if document else {}


def _replacements(content: bytes, old: str, new: str) -> Iterator[bytes]:
    """Each with one occurrence replaced. The word may also be in a title or a comment."""
    for found in re.finditer(re.escape(_spelt(content, old)), content):
        yield content[: found.start()] + _spelt(content, new) + content[found.end() :]


def _with_value(content: bytes, key: str, value: str) -> bytes:
    before = _keys(content)
    if key not in before:
        plain = re.fullmatch(r"[a-z][a-z0-9-]*", value) and value not in ("true", "false", "null")
        edits = _replacements(content, "---", f"{key}: {value if plain else scalar(value)}\n---")
    elif before[key] is None:
        edits = _replacements(content, f"{key}:", f"{key}: {value}")
    else:
        edits = _replacements(content, str(before[key]), value)
    if edited := next((edit for edit in edits if _keys(edit) == before | {key: value}), None):
        return edited
    raise ParseError(f"its {key} cannot be changed alone; write it as a plain `{key}: VALUE` line")


def _with_origin(content: bytes) -> bytes:
    """majordomus refuses a verified record that does not say where it came from."""
    before = _keys(content)
    provenance = before.get("provenance") or {}
    if not isinstance(provenance, dict) or "origin" in provenance:
        return content
    wanted = before | {"provenance": provenance | {"origin": "authored"}}
    ways = [
        ("---", "provenance:\n  origin: authored\n---"),
        *(("provenance:\n", f"provenance:\n{' ' * indent}origin: authored\n") for indent in (2, 4)),
        ("provenance: {", "provenance: {origin: authored, "),
    ]
    edits = (edit for old, new in ways for edit in _replacements(content, old, new))
    return next((edit for edit in edits if _keys(edit) == wanted), content)
