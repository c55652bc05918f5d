"""Changes the waiver file, keeping its comments, layout and line ends."""

import io
import re
from collections.abc import Collection, Iterable
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tipstaff.engine.waivers import Waiver, parse_waivers
from tipstaff.errors import BadInput, ParseError
from tipstaff.formats.text import comparable, decode, encode_like
from tipstaff.workspace.paths import WAIVERS

_HEADING = "# Findings that this repository lives with, each until a date. See `tipstaff waive --help`.\n"
_PLAIN = r"[A-Za-z_.][\w./-]*( [\w./-]+)*"
_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off")


def with_waivers(content: bytes, waivers: Iterable[Waiver]) -> bytes:
    """Adds waivers to the file's content. One for a fingerprint that is already there replaces it."""
    file = _File(content)
    known = {str(old.fingerprint): entry for old, entry in zip(file.waivers, file.entries, strict=True)}
    for waiver in waivers:
        if (entry := known.get(waiver.fingerprint)) is None:
            file.entries.append(entry := CommentedMap(fingerprint=_scalar(waiver.fingerprint)))
        for name in ("rule", "kind", "subject", "reason", "until"):
            entry[name] = _scalar(getattr(waiver, name))
        if not isinstance(entry.get("paths"), list):
            entry.pop("paths", None)
        listed = {comparable(str(path)) for path in entry.get("paths", ())}
        if new := [path for path in waiver.paths if comparable(path) not in listed]:
            entry.setdefault("paths", CommentedSeq()).extend(map(_scalar, new))
    return file.saved()


def without_waivers(content: bytes, fingerprints: Collection[str]) -> bytes:
    file = _File(content)
    if file.entries.fa.flow_style():
        kept = [
            e for w, e in zip(file.waivers, file.entries, strict=True) if w.fingerprint not in fingerprints
        ]
        file.entries[:] = kept
        return file.saved()
    # ruamel ties a comment to the entry above it, and would drop the next waiver's with this one.
    lines = file.text.split("\n")
    for waiver in reversed(file.waivers):
        if waiver.fingerprint in fingerprints:
            del lines[_extent(lines, waiver.line - 1)]
    return encode_like(content, "\n".join(lines))


def _extent(lines: list[str], first: int) -> slice:
    """Finds the lines of the list item around this line: from its dash to its last that is no comment."""
    while not lines[first].lstrip().startswith("-"):
        first -= 1
    last, dash = first, lines[first].index("-")
    for number, line in enumerate(lines[first + 1 :], first + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if line[: dash + 1].strip():
                break
            last = number
    return slice(first, last + 1)


def _scalar(text: str) -> str:
    plain = re.fullmatch(_PLAIN, text) and text.lower() not in _NOT_TEXT
    return text if plain else DoubleQuotedScalarString(text.encode(errors="backslashreplace").decode())


class _File:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.waivers = parse_waivers(content)
        self.text = decode(content) if content else _HEADING
        self.yaml = YAML()
        self.yaml.preserve_quotes, self.yaml.width = True, 4096
        dash = re.search(r"(?m)^( *)- ", self.text)
        offset = len(dash[1]) if dash else 2
        self.yaml.indent(mapping=2, sequence=offset + 2, offset=offset)
        try:
            self.document: Any = self.yaml.load(self.text)
            if self.document is None:
                self.document = self.yaml.load(self.text.rstrip("\n") + "\nwaivers:\n")
        except YAMLError as error:
            line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
            raise ParseError("cannot be rewritten as it stands; quote the value here", line) from None
        if not self.document.get("waivers"):
            self.document["waivers"] = CommentedSeq()
        self.entries = self.document["waivers"]
        if not isinstance(self.entries, CommentedSeq):
            raise BadInput(f"{WAIVERS}: waivers must be a list")

    def saved(self) -> bytes:
        stream = io.StringIO()
        self.yaml.dump(self.document, stream)
        return encode_like(self.content, stream.getvalue())
