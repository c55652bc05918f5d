"""Reads one knowledge record."""

import re
from typing import Any

from tipstaff.errors import ParseError
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document, parse_front_matter
from tipstaff.knowledge.schema import schema_faults
from tipstaff.model.knowledge import REQUIRED_KEYS, KnowledgeRecord
from tipstaff.model.times import parse_time

_HEADING = re.compile(r"(#+)[ \t]+(.*)")


def parse_record(content: bytes) -> KnowledgeRecord | None:
    """None for a majordomus context document, which may lie among the records."""
    document = parse_front_matter(content)
    if document is None:
        raise ParseError("has no front matter; a record starts with a `---` line")
    keys = {key.lower(): key for key in document.data}
    values = {name: _text(document.data[key]) for name, key in keys.items()}
    if values.get("schema", "").startswith("context/"):
        return None
    date, date_problem = None, ""
    if values.get("date"):
        try:
            date = parse_time(values["date"])
        except ValueError as error:
            date_problem = str(error)
    status = values.get("status", "").lower()
    references = _references(document)
    body_line = decode(content).rstrip("\n").count("\n") - document.body.count("\n") + 1
    return KnowledgeRecord(
        id=values.get("id", ""),
        title=values.get("title", ""),
        status=status,
        record_class=values.get("class", "").lower(),
        date=date,
        date_problem=date_problem,
        missing_keys=tuple(key for key in REQUIRED_KEYS if not values.get(key)),
        superseded_by=values.get("superseded_by", ""),
        rejection=_rejection(document.body) if status == "superseded" else "",
        references=references,
        lines={name: document.line_of(keys[name]) for name in ("id", "status", "date") if name in keys},
        about=values.get("about", ""),
        schema_faults=tuple(schema_faults(document, body_line, references)),
    )


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(filter(None, map(_text, value)))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or isinstance(value, dict) else str(value).strip()


def _rejection(body: str) -> str:
    reason = []
    depth = 0
    for line in body.split("\n"):
        heading = _HEADING.match(line)
        label, _, rest = heading[2].partition(":") if heading else ("", "", "")
        if heading and label.strip().lower() == "rejected":
            depth = len(heading[1])
            reason.append(rest)
        elif heading and len(heading[1]) <= depth:
            depth = 0
        elif depth:
            reason.append(line)
    return "\n".join(reason).strip()


def _references(document: Document) -> dict[str, int]:
    provenance = document.data.get("provenance")
    cited = provenance.get("derived_from") if isinstance(provenance, dict) else None
    places = [(f"provenance.derived_from.{n}", target) for n, target in enumerate(_listed(cited))]
    for n, relation in enumerate(_listed(document.data.get("relations"))):
        if isinstance(relation, dict):
            places.append((f"relations.{n}.target", relation.get("target")))
    references = {}
    for place, target in places:
        # `- commit: abc`, with a space, is a mapping to YAML and a reference to its author.
        if isinstance(target, dict) and len(target) == 1:
            ((kind, name),) = target.items()
            target = f"{kind}:{_text(name)}"
        if text := _text(target):
            references[text] = document.line_of(place)
    return references


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
