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
from tipstaff.workspace.policy_slips import fill_emptied_lists, misplaced, slips, with_own_sections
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


def salvage_policy(shipped: bytes, registry: Registry, path: str, own: bytes) -> Policy:
    """What is valid in a policy that has mistakes."""
    values, shape = shipped_values(shipped, registry)
    try:
        valid = _without_gaps(conform(parse_yaml(decode(own)).data, shape, []))
    except ParseError:
        valid = {}
    return Policy(_overlaid(values, valid), {key: path for key, _ in leaves(valid)}, path)


def require_no_slips(shipped: bytes, registry: Registry, path: str, own: bytes) -> None:
    """For `act`, on a policy that has loaded."""
    document = parse_yaml(decode(own))
    if problems := list(slips(document.data, shipped_values(shipped, registry)[1])):
        raise InvalidPolicy([ParseError(p.cause, document.line_of(p.key), path) for p in problems])


def _without_gaps(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_gaps(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None and not (isinstance(value, list) and None in value)
    }


def _file_layer(path: str, content: bytes, shape: Shape) -> _Layer:
    try:
        document = parse_yaml(decode(content))
    except ParseError as error:
        raise InvalidPolicy([error.at(path)]) from None
    fill_emptied_lists(document.data)
    problems: list[Problem] = []
    values = conform(document.data, with_own_sections(document.data, shape), problems)
    named = {problem.key for problem in problems}
    problems += [problem for problem in misplaced(document.data, shape) if problem.key not in named]
    if problems:
        raise InvalidPolicy([ParseError(p.cause, document.line_of(p.key), path) for p in problems])
    return _Layer(values, {key: f"{path}:{document.line_of(key)}" for key, _ in leaves(values)})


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
