"""Lays a repository's policy and the environment over the shipped policy."""

import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tipstaff.errors import BadInput, InvalidPolicy, ParseError
from tipstaff.formats.shape import Problem, Shape, conform
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.model.policy import Policy
from tipstaff.workspace.policy_shape import policy_shape
from tipstaff.workspace.policy_variables import VARIABLES
from tipstaff.workspace.registry import Registry


class _Layer(Struct):
    values: dict[str, Any]
    origins: dict[str, str]


def shipped_values(shipped: bytes, registry: Registry) -> tuple[dict[str, Any], Shape]:
    defaults = parse_yaml(decode(shipped)).data
    for source, settings in registry.settings().items():
        own = {key: setting.default for key, setting in settings.items()}
        defaults["sources"][source] = own | defaults["sources"].get(source, {})
    shape = policy_shape(defaults, registry)
    return conform(defaults, shape, []), shape


def build_policy(
    shipped: bytes, registry: Registry, path: str, own: bytes, variables: dict[str, str]
) -> Policy:
    values, shape = shipped_values(shipped, registry)
    origins: dict[str, str] = {}
    for layer in (_file_layer(path, own, shape), *(_variable_layer(*v, shape) for v in variables.items())):
        values = _overlaid(values, layer.values)
        origins |= layer.origins
    return Policy(values, origins, path)


def _file_layer(path: str, content: bytes, shape: Shape) -> _Layer:
    try:
        document = parse_yaml(decode(content))
    except ParseError as error:
        raise InvalidPolicy([error.at(path)]) from None
    problems: list[Problem] = []
    values = conform(document.data, shape, problems)
    named = {problem.key for problem in problems}
    problems += [problem for problem in _misplaced(document.data, shape) if problem.key not in named]
    if problems:
        raise InvalidPolicy([ParseError(p.cause, document.line_of(p.key), path) for p in problems])
    return _Layer(values, {key: f"{path}:{document.line_of(key)}" for key, _ in leaves(values)})


def _misplaced(data: dict[str, Any], shape: Shape) -> Iterator[Problem]:
    """Keys of ours at the top, where they would pass for another tool's and do nothing."""
    sections = shape["properties"]
    homes = {key: name for name, part in sections.items() for key in part.get("properties", ()) if "_" in key}
    for key in data:
        head, dot, rest = key.partition(".")
        if dot and head in sections:
            yield Problem(key, f"unknown key {key}; write {rest} indented under `{head}:`")
        elif key in homes:
            yield Problem(key, f"unknown key {key}; did you mean {homes[key]}.{key}? Indent it")


def _variable_layer(name: str, text: str, shape: Shape) -> _Layer:
    key = VARIABLES[name]
    section, leaf = key.split(".")
    try:
        value: Any = text
        if name.endswith("_CMD"):
            value = shlex.split(text)
    except ValueError as error:
        raise BadInput(f"{name} cannot be read: {error}") from None
    if name.endswith("_ENABLED"):
        value = {"1": True, "0": False}.get(text, text)
    problems: list[Problem] = []
    leaf_shape = shape["properties"][section]["properties"][leaf]
    value = conform(value, leaf_shape, problems, name)
    if problems:
        raise BadInput(problems[0].cause)
    if name.endswith("_SECONDS"):
        value = conform(value / 60, leaf_shape, problems)
    return _Layer({section: {leaf: value}}, {key: f"${name}"})


def _overlaid(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in top.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = _overlaid(base[key], value) if both_mappings else value
    return result


def leaves(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key that holds no further keys, with its value."""
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
