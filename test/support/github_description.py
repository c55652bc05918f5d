"""GitHub's official description of its REST API, and where a request or an answer departs from it."""

import json
import re
from functools import cache
from itertools import product
from pathlib import Path

from jsonschema import Draft4Validator, FormatChecker
from jsonschema.exceptions import best_match
from msgspec import inspect

from support.sandbox import tool
from tipstaff.model.times import parse_time

_FORMATS = FormatChecker([])
_FORMATS.checks("date-time", ValueError)(lambda it: not isinstance(it, str) or parse_time(it))
_ANY_ROUTE = (304, 401, 403)
"""Answers to an ETag, a bad token and a rate limit. GitHub's guides give them for every route."""


@cache
def _description():
    return json.loads(Path(tool("github-openapi")).read_text())


def _resolved(node):
    while "$ref" in node:
        path, node = node["$ref"].split("/")[1:], _description()
        for key in path:
            node = node[key]
    return node


def _variants(schema):
    schema = _resolved(schema)
    return [_resolved(it) for it in schema.get("anyOf") or schema.get("oneOf") or [schema]]


class Operation:
    def __init__(self, method, path):
        # A `Link` names the repository by its id.
        path = path.removeprefix("/api/v3").replace("/repositories/1", "/repos/acme/widgets")
        paths = _description()["paths"]
        fitting = [
            it
            for it in paths
            if method.lower() in paths[it] and re.fullmatch(re.sub("{.*?}", "[^/]+", it), path)
        ]
        assert fitting, f"GitHub has no {method} {path}"
        template = min(fitting, key=lambda it: it.count("{"))
        self.name = f"{method} {template.removeprefix('/repos/{owner}/{repo}') or '/'}"
        self._described = paths[template][method.lower()]

    def _content(self, status):
        return _resolved(self._described["responses"][str(status)]).get("content", {}).get("application/json")

    def request_faults(self, request):
        parameters = map(_resolved, self._described.get("parameters", ()))
        known = {it["name"]: it["schema"] for it in parameters if it["in"] == "query"}
        query = {name: int(it) if it.isdecimal() else it for name, it in request.query.items()}
        yield from _faults(query, {"type": "object", "properties": known}, whole=True)
        if query.get("per_page", 0) > 100:
            yield "per_page is more than 100"
        if body := self._described.get("requestBody"):
            yield from _faults(request.body, body["content"]["application/json"]["schema"], whole=True)
        elif request.body is not None:
            yield "it takes no body"

    def answer_faults(self, reply):
        if reply.status in _ANY_ROUTE:
            return
        if str(reply.status) not in self._described["responses"]:
            yield f"it never answers {reply.status}"
        elif content := self._content(reply.status):
            yield from _faults(reply.body, content["schema"], whole=False)
        elif reply.body != b"":
            yield "its answer has no body"

    def examples(self):
        return [_resolved(it)["value"] for it in self._content(200)["examples"].values()]

    def barest_answers(self):
        """Gives answers with and without the optional fields, and with the allowed nulls at each depth."""
        schema = self._content(200)["schema"]
        ways = product((False, True), (1, 2, 3))
        return [it for optional, nulls_from in ways for it in _barest(schema, optional, -nulls_from)]

    def fields(self):
        """Names every field of its answer, as `head.repo.id`, with whether it is always there."""
        return _described_fields(self._content(200)["schema"])


def _faults(value, schema, whole):
    errors = Draft4Validator(_as_json_schema(schema, value, whole), format_checker=_FORMATS).iter_errors(
        value
    )
    for error in errors:
        error = best_match([error])
        yield f"{error.json_path}: {error.message[:200]}"


def _as_json_schema(schema, value, whole):
    """Converts as much of OpenAPI's dialect as the value reaches. An undescribed field is a fault."""
    schema = _resolved(schema)
    if value is None and schema.get("nullable"):
        return {}
    converted = {
        key: schema[key] for key in ("type", "enum", "format", *["required"] * whole) if key in schema
    }
    if schema.keys() & {"anyOf", "oneOf"}:
        converted["anyOf"] = [_as_json_schema(it, value, whole) for it in _variants(schema)]
    if "allOf" in schema:
        converted["allOf"] = [_as_json_schema(it, value, whole) for it in schema["allOf"]]
    if isinstance(value, list) and "items" in schema:
        converted["items"] = [_as_json_schema(schema["items"], it, whole) for it in value]
    if isinstance(value, dict) and "properties" in schema:
        known = {name: it for name, it in schema["properties"].items() if name in value}
        converted["properties"] = {
            name: _as_json_schema(it, value[name], whole) for name, it in known.items()
        }
        converted["additionalProperties"] = False
    return converted


def _barest(schema, optional, depth):
    """Yields a value for each variant of the schema. From `depth` 0 on, what may be null is."""
    for variant in _variants(schema):
        kind = variant.get("type")
        if depth >= 0 and variant.get("nullable"):
            yield None
        elif kind == "array":
            yield list(_barest(variant["items"], optional, depth))
        elif "properties" in variant:
            names = [it for it in variant["properties"] if optional or it in variant.get("required", ())]
            yield {it: next(_barest(variant["properties"][it], optional, depth + 1)) for it in names}
        elif "enum" in variant:
            yield variant["enum"][0]
        else:
            # The description leaves some times and states as any text.
            example = variant.get("example", "2026-01-01T00:00:00Z")
            yield {"integer": 1, "number": 1, "boolean": False, "string": example}.get(kind, {})


def _described_fields(schema, depth=3):
    found = {}
    variants = _variants(schema)
    for variant in variants if depth else ():
        if "items" in variant:
            found |= _described_fields(variant["items"], depth)
        for name, part in variant.get("properties", {}).items():
            found[name] = len(variants) == 1 and name in variant.get("required", ())
            found |= {f"{name}.{it}": always for it, always in _described_fields(part, depth - 1).items()}
    return found


def fields_read(shape):
    """Names every field that decoding into this type looks at."""

    def within(kind):
        for part in getattr(kind, "types", None) or [kind]:
            if isinstance(part, inspect.ListType):
                yield from within(part.item_type)
            for field in getattr(part, "fields", ()):
                yield field.encode_name
                yield from (f"{field.encode_name}.{it}" for it in within(field.type))

    return set(within(inspect.type_info(shape)))


def lacks(value, field):
    """Tells whether an object that should have this field does not."""
    name, _, rest = field.partition(".")
    if isinstance(value, list):
        return any(lacks(it, field) for it in value)
    return isinstance(value, dict) and (lacks(value.get(name), rest) if rest else name not in value)
