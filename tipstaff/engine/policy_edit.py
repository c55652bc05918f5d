"""Adds the test command to a policy's text, and keeps its comments, layout and encoding."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from tipstaff.errors import ParseError
from tipstaff.formats.jsonl import mapping
from tipstaff.formats.text import decode, encode_like, encoding_of
from tipstaff.formats.yaml import parse_yaml
from tipstaff.model.wording import printable
from tipstaff.verify.proposal_parts import Proposal

_HEADING = r"""(?<![^\r\n])["']?verify["']?[ \t]*:[ \t]*(?:#[^\r\n]*)?(?:\r\n?|\n|\Z)"""
_FIRST_INDENT = r"(?:[ \t]*(?:#[^\r\n]*)?[\r\n])*( +)"
_END_OF_DOCUMENT = r"(?<![^\r\n])\.\.\.\s*\Z|\Z"
_EMPTY_COMMAND = r"""["']?\bcommand["']?[ \t]*:(?:[ \t]*(?:\[\s*\]|null|~))?"""
_EMPTY_SECTION = r"""\bverify["']?[ \t]*:[ \t]*(null|~)"""
_OPENING_BRACE = r"\{(?=\s*(\})?)"

_Edit = tuple[int, int, str]
"""Where a piece of the text starts and ends, and what takes its place."""


def with_proposal(content: bytes, proposal: Proposal) -> bytes | None:
    """Gives the policy with the proposal in it, or None if no edit does that and nothing else."""
    try:
        before = parse_yaml(decode(content)).data
    except ParseError:
        return None
    section = mapping(before.get("verify"))
    if section.get("command"):
        return None
    values = {
        key: it for key, it in proposed_values(proposal).items() if key == "command" or key not in section
    }
    text = content.decode(encoding_of(content))
    for edit in (_as_lines(text, values, proposal.source), *_in_place(text, values)):
        edited = _edited(content, edit)
        with suppress(ParseError):
            if parse_yaml(decode(edited)).data == before | {"verify": section | values}:
                return edited
    return None


def proposed_values(proposal: Proposal) -> dict[str, list[str]]:
    return {"command": proposal.command} | ({"setup": proposal.setup} if proposal.setup else {})


def _entries(values: dict[str, list[str]]) -> list[str]:
    return [f"{key}: {json.dumps(it, ensure_ascii=False)}" for key, it in values.items()]


def _as_lines(text: str, values: dict[str, list[str]], source: str) -> _Edit:
    if heading := re.search(_HEADING, text):
        position, opening = heading.end(), ""
    else:
        position = next(re.finditer(_END_OF_DOCUMENT, text)).start()
        opening = f"\n# What `tipstaff verify` runs. Taken from {printable(source)}.\nverify:\n"
    first = re.match(_FIRST_INDENT, text[position:])
    lines = "".join(f"{first[1] if first else '  '}{it}\n" for it in _entries(values))
    line_end = "\n" if position and text[position - 1] not in "\r\n" else ""
    return position, position, line_end + opening + lines


def _in_place(text: str, values: dict[str, list[str]]) -> Iterator[_Edit]:
    """Yields each edit that may fill an empty value, or add to a mapping in braces. Most are wrong."""
    braced = json.dumps(values, ensure_ascii=False)
    for found in re.finditer(rf"(?<![^\r\n])( *){_EMPTY_COMMAND}", text):
        yield found.end(1), found.end(), f"\n{found[1]}".join(_entries(values))
    for found in re.finditer(_EMPTY_COMMAND, text):
        yield *found.span(), braced[1:-1]
    for found in re.finditer(_EMPTY_SECTION, text):
        yield *found.span(1), braced
    for found in re.finditer(_OPENING_BRACE, text):
        for entries in (braced[1:-1], f'"verify": {braced}'):
            yield found.end(), found.end(), entries + ("" if found[1] else ", ")


def _edited(content: bytes, edit: _Edit) -> bytes:
    encoding = encoding_of(content)
    text, mark = content.decode(encoding), len("".encode(encoding))
    start, end = (len(content) - len(text[it:].encode(encoding)) + mark for it in edit[:2])
    return content[:start] + encode_like(content, edit[2])[mark:] + content[end:]
