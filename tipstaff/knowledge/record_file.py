"""Reads one knowledge record, and finds what majordomus's schema `knowledge/v1` would refuse in it."""

import re
from collections.abc import Iterator
from typing import Any

from tipstaff.errors import ParseError, suggestion
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document, parse_front_matter
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.model.knowledge import (
    CLASSES,
    REQUIRED_KEYS,
    KnowledgeRecord,
    SchemaFault,
    cited_path,
    leaves_the_repository,
)
from tipstaff.model.times import parse_time

# By the key that holds them; a list's items have no number.
_KEYS = {
    "": (*REQUIRED_KEYS, "tags", "superseded_by", "about", "route", "provenance", "relations"),
    "provenance": ("origin", "derived_from"),
    "relations": ("type", "target"),
}
_CHOICES = {
    "schema": ("knowledge/v1",),
    "kind": ("knowledge",),
    "class": CLASSES,
    "epistemics": ("observed", "inferred", "decided"),
    "provenance.origin": ("authored", "extracted"),
    "relations.type": (
        *("relates_to", "depends_on", "documents", "supports"),
        *("contradicts", "supersedes", "derived_from"),
    ),
}
_NAME = re.compile(r"[a-z][a-z0-9-]*")
_HEADING = re.compile(r"(#+)[ \t]+(.*)")


def parse_record(content: bytes) -> KnowledgeRecord | None:
    """Parses a record. It gives None for a majordomus context document, which may lie among them."""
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
        schema_faults=tuple(_schema_faults(document, body_line, references)),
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


def _schema_faults(document: Document, body_line: int, references: dict[str, int]) -> Iterator[SchemaFault]:
    """Yields what majordomus would refuse.

    Letter case is no fault here, as it is none anywhere else in a record.
    """
    values: dict[str, Any] = {}
    for name, value, place in _entries(document.data, "", ""):
        values[name] = value
        yield from _faults_of_entry(name, value, document.lines.get(place, 1))
    status, origin = (str(values.get(key) or "").lower() for key in ("status", "provenance.origin"))
    status_line = document.line_of("status")
    if status == "verified" and not origin:
        cause, fix = "is verified, but has no provenance.origin", "add `provenance:` with `origin: authored`"
        yield SchemaFault("verified_without_provenance", status_line, cause, fix)
    if origin == "extracted" and not values.get("provenance.derived_from"):
        cause, fix = "is extracted, but from nothing", "list its evidence under provenance.derived_from"
        yield SchemaFault("record_value_invalid", document.line_of("provenance"), cause, fix)
    if values.get("superseded_by") and status != "superseded":
        cause, fix = f"has superseded_by, but is {status}", "set status: superseded, or remove the key"
        yield SchemaFault("record_value_invalid", status_line, cause, fix)
    if (line := find_conversation(document.body)) is not None:
        yield _conversation("body", body_line + line)
    for target, line in references.items():
        if leaves_the_repository(cited_path(target)):
            cause, fix = f"{target} leads out of the repository", "give a path from the root, or remove it"
            yield SchemaFault("reference_outside_repository", line, cause, fix)


def _entries(data: dict[str, Any], parent: str, place: str) -> Iterator[tuple[str, Any, str]]:
    """Yields each key's name (`relations.type`), its value, and its place (`relations.0.type`)."""
    for key, value in data.items():
        name = parent + key.lower()
        yield name, value, place + key
        if name in _KEYS and isinstance(value, dict):
            yield from _entries(value, f"{name}.", f"{key}.")
        elif name in _KEYS and isinstance(value, list):
            for number, item in enumerate(value):
                if isinstance(item, dict):
                    yield from _entries(item, f"{name}.", f"{key}.{number}.")


def _faults_of_entry(name: str, value: Any, line: int) -> Iterator[SchemaFault]:
    parent, _, key = name.rpartition(".")
    if key not in _KEYS.get(parent, ()):
        cause = f"unknown key {name}{suggestion(key, _KEYS.get(parent, ()), cutoff=0.8)}"
        yield SchemaFault("record_key_unknown", line, cause, "rename it, or move what it says to the body")
    elif not value:
        return
    elif name in _CHOICES and str(value).strip().lower() not in _CHOICES[name]:
        fix = f"set {name} to one of {', '.join(_CHOICES[name])}"
        yield SchemaFault("record_value_invalid", line, f"unknown {name} {value}", fix)
    elif name in ("id", "tags"):
        for word in value if isinstance(value, list) else [value]:
            if not _NAME.fullmatch(str(word).lower()):
                fix = "start with a letter, and use only letters, digits and hyphens"
                yield SchemaFault("record_value_invalid", line, f"{word} is not allowed in {name}", fix)
    elif name in ("title", "description") and find_conversation(str(value)) is not None:
        yield _conversation(name, line)


def _conversation(part: str, line: int) -> SchemaFault:
    cause = f"the {part} holds a conversation"
    return SchemaFault("record_holds_transcript", line, cause, "replace it with what was concluded")
