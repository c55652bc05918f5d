"""Checks YAML against a subset of JSON Schema, and gives each value its type.

A general validator would not do: our YAML keeps `0.10` and `no` as text until a shape asks for a
number or a boolean, and a misspelt key needs a suggestion and a line.
"""

import re
from typing import Any

from msgspec import Struct

from tipstaff.errors import ParseError, suggestion
from tipstaff.formats.yaml import Document

Shape = dict[str, Any]

TEXT: Shape = {"type": "string"}
TEXTS: Shape = {"type": "array", "items": TEXT}
ARGUMENTS: Shape = TEXTS | {"x-strict-list": True}
COUNT: Shape = {"type": "integer", "minimum": 0, "maximum": 10**15}
FLAG: Shape = {"type": "boolean"}

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NEAR_MISS = 0.8


def one_of(*values: object) -> Shape:
    return {"enum": list(values)}


def list_of(item: Shape) -> Shape:
    return {"type": "array", "items": item}


def map_of(value: Shape) -> Shape:
    """Describes a mapping whose keys the user chooses."""
    return {"type": "object", "additionalProperties": value}


def section(properties: dict[str, Shape], *, required: tuple[str, ...] = (), shared: bool = False) -> Shape:
    """Describes a mapping of known keys. A `shared` one may hold others' keys, but no near miss of ours."""
    shape = {"type": "object", "properties": properties, "additionalProperties": shared}
    return shape | ({"required": list(required)} if required else {})


class Problem(Struct):
    key: str
    cause: str


class _Mismatch(Exception):
    pass


def conform(value: Any, shape: Shape, problems: list[Problem], key: str = "") -> Any:
    """Converts a value to the shape's types. What does not fit is added to `problems`, and becomes None."""
    try:
        return _convert(value, shape, problems, key)
    except _Mismatch as wanted:
        found = {dict: "a mapping", list: "a list", type(None): "empty"}.get(type(value), repr(value)[:60])
        hint = suggestion(value, map(str, shape.get("enum", ()))) if isinstance(value, str) else ""
        problems.append(Problem(key, f"{key} must be {wanted}, not {found}{hint}"))
        return None


def conform_document(document: Document, shape: Shape) -> Any:
    """Converts a document's values to the shape's types. The first that does not fit is an error."""
    problems: list[Problem] = []
    values = conform(document.data, shape, problems)
    if problems:
        raise ParseError(problems[0].cause, document.line_of(problems[0].key))
    return values


def _convert(value: Any, shape: Shape, problems: list[Problem], key: str) -> Any:
    if "anyOf" in shape:
        mapping, scalar = shape["anyOf"]
        return _convert(value, mapping if isinstance(value, dict) else scalar, problems, key)
    if "enum" in shape:
        return _choice(value, shape["enum"])
    match shape.get("type"):
        case "object":
            return _mapping(value, shape, problems, key)
        case "array":
            if not isinstance(value, list) and (isinstance(value, dict) or shape.get("x-strict-list")):
                raise _Mismatch("a list, such as [a, b]")
            items = value if isinstance(value, list) else [value]
            return [conform(item, shape["items"], problems, f"{key}.{n}") for n, item in enumerate(items)]
        case "boolean":
            return _choice(value, [True, False])
        case "integer" | "number":
            return _number(value, shape)
        case "string":
            return _text(value, shape)
    return value


def _text(value: Any, shape: Shape) -> str:
    if value is None or isinstance(value, dict | list):
        raise _Mismatch("text")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if "pattern" in shape and not re.search(shape["pattern"], text):
        raise _Mismatch(shape["description"])
    if shape.get("format") == "regex":
        try:
            re.compile(text)
        except re.error as error:
            raise _Mismatch(f"a regular expression ({error})") from None
    return text


def _choice(value: Any, choices: list[Any]) -> Any:
    word = str(value).strip().lower()
    for choice in choices:
        if str(choice).lower() == word or _FLAGS.get(word) is choice:
            return choice
    raise _Mismatch(" or ".join(str(choice).lower() for choice in choices))


def _number(value: Any, shape: Shape) -> int | float:
    whole = shape["type"] == "integer"
    low, high = shape.get("minimum", 0), shape.get("maximum", 10**9)
    wanted = _Mismatch(f"a {'whole ' if whole else ''}number from {low} to {high:,}")
    try:
        number = float(str(value))
    except ValueError:
        raise wanted from None
    if not low <= number <= high or (whole and not number.is_integer()):
        raise wanted
    return int(number) if number.is_integer() else number


def _mapping(value: Any, shape: Shape, problems: list[Problem], key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _Mismatch("a mapping of keys")
    known, others = shape.get("properties", {}), shape.get("additionalProperties", True)
    prefix = f"{key}." if key else ""
    result = {}
    for name, item in value.items():
        inner = known.get(name, others)
        if isinstance(inner, dict):
            # A key with nothing after it is as good as absent, unless it needs a value.
            if item is not None or inner.get("type") in ("integer", "number", "boolean"):
                result[name] = conform(item, inner, problems, prefix + name)
            continue
        hint = suggestion(name, known, _NEAR_MISS if others else 0.6)
        if not others or (hint and name not in shape.get("x-foreign-keys", ())):
            problems.append(Problem(prefix + name, f"unknown key {prefix}{name}{hint}"))
        else:
            result[name] = item
    for name in shape.get("required", ()):
        if name not in result:
            problems.append(Problem(key, f"{prefix}{name} is missing"))
    return result
