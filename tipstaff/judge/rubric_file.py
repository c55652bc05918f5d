"""Parses a rubric: Markdown whose front matter lists the dimensions."""

from typing import Any

from tipstaff.errors import ParseError
from tipstaff.formats.shape import TEXT, conform_document, map_of, section
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.judge.rubric import Dimension, Rubric
from tipstaff.judge.settings import plain
from tipstaff.workspace.policy_shape import SCORE

_DIMENSION = section({"question": TEXT, "minimum": SCORE}, required=("question",))
_RUBRIC = section(
    {"id": TEXT, "title": TEXT, "dimensions": map_of({"anyOf": [_DIMENSION, TEXT]})},
    required=("dimensions",),
    shared=True,
)


def parse_rubric(content: bytes) -> Rubric:
    document = parse_front_matter(content)
    if document is None:
        raise ParseError("a rubric starts with front matter, between `---` lines, that lists its dimensions")
    values = conform_document(document, _RUBRIC)
    dimensions: dict[str, Dimension] = {}
    for name in document.data["dimensions"]:
        given = values["dimensions"].get(name) or ""
        entry: dict[str, Any] = given if isinstance(given, dict) else {"question": given}
        line = document.line_of(f"dimensions.{name}")
        if not name.strip() or not entry["question"].strip():
            raise ParseError(f"the dimension {name!r} needs a name and a question", line)
        if plain(name) in dimensions:
            raise ParseError(f"the dimension {name} is given twice", line)
        question = " ".join(entry["question"].split())
        dimensions[plain(name)] = Dimension(name.strip(), question, entry.get("minimum"))
    if not dimensions:
        raise ParseError("dimensions is empty", document.line_of("dimensions"))
    title = " ".join(values.get("title", "").split())
    return Rubric(values.get("id", "").strip(), title, list(dimensions.values()), document.body.strip())
