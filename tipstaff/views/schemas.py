"""JSON Schemas of what we read and write, made from the definitions that the program itself checks with."""

import json
import re
from collections.abc import Callable
from typing import Any

from tipstaff.engine.plugins import load_registry
from tipstaff.engine.rule_file import RULE_SHAPE
from tipstaff.formats.shape import COUNT, FLAG, TEXT, TEXTS, Shape, list_of, map_of, one_of, section
from tipstaff.formats.yaml import parse_yaml
from tipstaff.model.events import FIELDS, LATER_FIELDS, LONGEST_ID, FieldType
from tipstaff.model.finding import LEVELS, VERB_NAMES
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.policy import shipped_policy_text, shipped_values

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SHORT = 80
_NULL: Shape = {"type": "null"}
_ID: Shape = {"type": ["string", "integer"], "minLength": 1, "maxLength": LONGEST_ID}
_FIELD_SHAPES: dict[str, Shape] = {
    "id": _ID,
    "ids": list_of(_ID),
    "text": TEXT,
    "time": TEXT
    | {"pattern": r"^[0-9]{4}-[0-9]{2}-[0-9]{2}", "description": "ISO 8601; UTC if it has no zone"},
    "count": COUNT,
    "flag": FLAG,
    "list": {"type": "array"},
    "scores": map_of({"type": "number"}),
    "any": {},
}
_READ_AS: dict[FieldType, str] = {
    "id": "a name",
    "ids": "a list of names",
    "count": "a whole number",
    "text": "text",
    "flag": "true or false",
    "list": "a list",
    "any": "of any type",
    "switch": "true, false or an object of settings",
    "commit": "a commit's id, or an object with one under sha",
}


def schema(name: str) -> Shape:
    title, build = SCHEMAS[name]
    return {"$schema": _DIALECT, "title": title} | build()


def laid_out(value: Any, indent: str = "") -> str:
    """Writes indented JSON, with each short part on one line."""
    if len(flat := json.dumps(value)) <= _SHORT or not isinstance(value, dict | list):
        return flat
    inner = f"{indent}  "
    if isinstance(value, dict):
        parts = [f"{json.dumps(key)}: {laid_out(item, inner)}" for key, item in value.items()]
    else:
        parts = [laid_out(item, inner) for item in value]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{flat[-1]}"


def _standard(shape: Shape) -> Shape:
    """Takes out our own keywords, and `format`, since our regular expressions are Python's."""
    result = {key: value for key, value in shape.items() if not key.startswith("x-") and key != "format"}
    for key in ("items", "additionalProperties"):
        if isinstance(result.get(key), dict):
            result[key] = _standard(result[key])
    if "anyOf" in result:
        result["anyOf"] = [_standard(option) for option in result["anyOf"]]
    if "properties" in result:
        result["properties"] = {name: _standard(inner) for name, inner in result["properties"].items()}
    if result.get("type") in ("object", "array") and "required" not in result:
        # In YAML, a key with only comments under it.
        result["type"] = [result["type"], "null"]
    if "pattern" in result:
        result["pattern"] = result["pattern"].replace(r"\Z", "$")
    if "items" in result and not shape.get("x-strict-list"):
        return {"anyOf": [result, result["items"]]}
    return result


def _policy() -> Shape:
    """Builds the policy's schema, with each key's default and its comment in the shipped policy."""
    shipped = shipped_policy_text()
    defaults, shape = shipped_values(shipped, load_registry(Cache(None)))
    lines, document = shipped.decode().split("\n"), parse_yaml(shipped.decode())

    def explained(shape: Shape, default: Any, key: str) -> Shape:
        if comment := key in document.lines and re.search(r"  # (.+)", lines[document.lines[key] - 1]):
            shape = shape | {"description": comment[1]}
        if not (default and isinstance(default, dict) and "properties" in shape):
            return shape | {"default": default}
        inner = {
            name: explained(shape["properties"][name], value, f"{key}.{name}".lstrip("."))
            for name, value in default.items()
        }
        return shape | {"properties": shape["properties"] | inner}

    return explained(_standard(shape), defaults, "")


def _event() -> Shape:
    common = {
        "ts": _FIELD_SHAPES["time"],
        "event": TEXT | {"minLength": 1, "description": "Unknown events and fields are kept."},
        "id": _or_null(_ID) | {"description": "Lines with the same id are the same event."},
    }
    cases = [
        {
            "if": {"properties": {"event": {"const": name}}, "required": ["event"]},
            "then": _event_fields(FIELDS.get(name, {}), LATER_FIELDS.get(name, {})),
        }
        for name in FIELDS | LATER_FIELDS
    ]
    return section(common, required=("ts", "event"), shared=True) | {"allOf": cases}


def _event_fields(fields: dict[str, FieldType], later: dict[str, FieldType]) -> Shape:
    properties = {}
    for name, kind in fields.items():
        shape = one_of(*kind) if isinstance(kind, tuple) else _FIELD_SHAPES[kind]
        properties[name.removesuffix("?")] = _or_null(shape) if name.endswith("?") else shape
    for name, kind in later.items():
        read_as = " or ".join(kind) if isinstance(kind, tuple) else _READ_AS[kind]
        properties[name.removesuffix("?")] = {
            "description": f"Any value is kept, and is read if it is {read_as}."
        }
    return {"properties": properties, "required": [name for name in fields if not name.endswith("?")]}


def _finding() -> Shape:
    def text(description: str) -> Shape:
        return TEXT | {"description": description}

    required = {
        "level": one_of(*LEVELS),
        "category": TEXT,
        "rule": text("id@version") | {"pattern": r"^[^@]+@[0-9]+$"},
        "kind": text("There is one finding for a kind and a subject."),
        "subject": text("A task's id, #N for a pull request, a path, or the name of a rule or a source."),
        "message": TEXT,
        "reproduce": text("A command that shows the finding again."),
        "fix": TEXT,
        "evidence": {"type": "object", "description": "Complete, where the message is cut short."},
        "fingerprint": text("The same from run to run."),
    }
    intervention = section(
        {"verb": one_of(*VERB_NAMES), "target": TEXT}, required=("verb", "target"), shared=True
    )
    waiver = section({"reason": TEXT, "until": TEXT, "level": one_of(*LEVELS)}, shared=True)
    further = {
        "title": text("Of the task or pull request."),
        "paths": TEXTS,
        "line": {"type": ["integer", "null"], "description": "In the first of the paths."},
        "licenses": list_of(intervention) | {"description": "What act may do about it."},
        "waiver": _or_null(waiver),
    }
    return section(required | further, required=tuple(required), shared=True)


def _or_null(shape: Shape) -> Shape:
    return {"anyOf": [shape, _NULL]}


SCHEMAS: dict[str, tuple[str, Callable[[], Shape]]] = {
    "policy": ("A tipstaff policy", _policy),
    "rule": ("The front matter of a tipstaff rule", lambda: _standard(RULE_SHAPE)),
    "event": ("One line of a tipstaff ledger", _event),
    "finding": ("One line of tipstaff doctor --json", _finding),
}
