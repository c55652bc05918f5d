"""Reads YAML, and Markdown with YAML front matter.

What was parsed is cached, so a warm run parses nothing. The libraries are slow to import, and are
therefore imported here only when there is something to parse.
"""

import re
from typing import Any

from msgspec import Struct

from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import decode


class Document(Struct):
    data: dict[str, Any]
    lines: dict[str, int]
    """The line of each key and list item, by dotted path: `provenance.derived_from.0`."""
    body: str = ""

    def line_of(self, path: str) -> int:
        """Gives the line of a key, or else of the nearest key above it."""
        while path and path not in self.lines:
            path = path.rpartition(".")[0]
        return self.lines.get(path, 1)


def parse_yaml(text: str, first_line: int = 1, limit: int = limits.YAML_BYTES) -> Document:
    """Parses one mapping. `first_line` is where the text starts in its file."""
    from tipstaff.formats.yaml_parser import parse_mapping

    if len(text) > limit:
        raise ParseError(limits.too_large("the YAML", limit), first_line)
    return Document(*parse_mapping(text, first_line))


def parse_front_matter(data: bytes) -> Document | None:
    """Gives the front matter and the body, or None if the file has no front matter at all."""
    from frontmatter.default_handlers import YAMLHandler

    # The library's own boundary swallows blank lines, which would shift the line numbers.
    handler = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[ \t]*$", re.MULTILINE))
    text = decode(data)
    content = text.lstrip()
    if not handler.detect(content):
        return None
    opening_line = text.count("\n", 0, len(text) - len(content)) + 1
    try:
        header, body = handler.split(content)
    except ValueError:
        raise ParseError("the front matter has no closing `---` line", opening_line) from None
    document = parse_yaml(header, opening_line)
    document.body = body.strip("\n")
    return document
