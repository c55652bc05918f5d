"""Adds the test command to a policy's text, and keeps every byte that is there."""

import json
import re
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


def with_proposal(content: bytes, proposal: Proposal) -> bytes | None:
    """Gives the policy with the proposal in it, or None if added lines cannot do that and nothing else."""
    with suppress(ParseError):
        before = parse_yaml(decode(content)).data
        section = mapping(before.get("verify"))
        if "command" in section:
            return None
        values = {key: it for key, it in proposed_values(proposal).items() if key not in section}
        edited = _inserted(content, values, proposal.source)
        if parse_yaml(decode(edited)).data == before | {"verify": section | values}:
            return edited
    return None


def proposed_values(proposal: Proposal) -> dict[str, list[str]]:
    return {"command": proposal.command} | ({"setup": proposal.setup} if proposal.setup else {})


def _inserted(content: bytes, values: dict[str, list[str]], source: str) -> bytes:
    encoding = encoding_of(content)
    text = content.decode(encoding)
    if heading := re.search(_HEADING, text):
        position, opening = heading.end(), ""
    else:
        position = next(re.finditer(_END_OF_DOCUMENT, text)).start()
        opening = f"\n# What `tipstaff verify` runs. Taken from {printable(source)}.\nverify:\n"
    first = re.match(_FIRST_INDENT, text[position:])
    indent = first[1] if first else "  "
    lines = (f"{indent}{key}: {json.dumps(it, ensure_ascii=False)}\n" for key, it in values.items())
    line_end = "\n" if position and text[position - 1] not in "\r\n" else ""
    mark = len("".encode(encoding))
    split = len(content) - len(text[position:].encode(encoding)) + mark
    return (
        content[:split] + encode_like(content, line_end + opening + "".join(lines))[mark:] + content[split:]
    )
