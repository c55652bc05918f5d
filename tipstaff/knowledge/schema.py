"""What majordomus's schema `knowledge/v1` refuses in a record that we can still read."""

import re
from collections.abc import Iterator
from typing import Any

from tipstaff.errors import suggestion
from tipstaff.formats.yaml import Document
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.model.knowledge import CLASSES, REQUIRED_KEYS, SchemaFault, cited_path, leaves_the_repository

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


def schema_faults(document: Document, body_line: int, references: dict[str, int]) -> Iterator[SchemaFault]:
    """Letter case is no fault here, as it is none anywhere else in a record."""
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
    """Each key's name such as `relations.type`, its value, and its place such as `relations.0.type`."""
    for key, value in data.items():
        name = parent + key.lower()
        yield name, value, place + key
        if name in _KEYS and isinstance(value, dict):
            yield from _entries(value, f"{name}.", f"{key}.")
        elif name in _KEYS and isinstance(value, list):
            for number, item in enumerate(value):
                yield from _entries(item, f"{name}.", f"{key}.{number}.") if isinstance(item, dict) else ()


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
