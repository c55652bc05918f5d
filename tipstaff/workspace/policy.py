"""Finds the policy in force: the shipped one, under the repository's file, under the environment."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from tipstaff.errors import BadInput, InvalidPolicy, ParseError, Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import read_bytes
from tipstaff.formats.shape import Problem, Shape, conform
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.git.trees import Tree
from tipstaff.model.policy import Policy
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.misplaced_keys import (
    fill_emptied_lists,
    misplaced_act_limits,
    unindented_keys,
    with_own_sections,
)
from tipstaff.workspace.paths import OWN_POLICY, built_in_root
from tipstaff.workspace.policy_shape import policy_shape
from tipstaff.workspace.registry import Registry

VARIABLES = {
    "MAC_JUDGEMENT_ENABLED": "act.enabled",
    "MAC_JUDGEMENT_INTERVAL_SECONDS": "act.cycle_minutes",
    "MAC_JUDGEMENT_MAX_ACTIONS_PER_CYCLE": "act.max_actions_per_hour",
    "MAC_JUDGEMENT_MAX_REDEPLOYS_PER_DAY": "act.max_redeploys_per_day",
    "MAC_JUDGEMENT_REDEPLOY_CMD": "act.redeploy_command",
    "MAC_JUDGEMENT_REVIEWING_STUCK_SECONDS": "judgement.stuck_minutes",
    "MAC_JUDGEMENT_REJECTION_LOOP_THRESHOLD": "judgement.rejection_loop_attempts",
    "MAC_JUDGEMENT_EXCESSIVE_REVIEWING_COUNT": "judgement.stalled_reviews",
    "MAC_JUDGEMENT_EXCESSIVE_REVIEWING_FRACTION": "judgement.stalled_fraction",
    "MAC_JUDGEMENT_TOO_MANY_GATES": "judgement.gates_per_attempt",
    "TIPSTAFF_BUDGET_SESSION_USD": "budgets.session_usd",
    "TIPSTAFF_BUDGET_TASK_USD": "budgets.task_usd",
    "TIPSTAFF_BUDGET_DAY_USD": "budgets.day_usd",
}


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
    """Builds a policy from what is valid in one that has mistakes."""
    values, shape = shipped_values(shipped, registry)
    try:
        valid = _without_gaps(conform(parse_yaml(decode(own)).data, shape, []))
    except ParseError:
        valid = {}
    return Policy(_overlaid(values, valid), {key: path for key, _ in leaves(valid)}, path)


def require_no_misplaced_limits(shipped: bytes, registry: Registry, path: str, own: bytes) -> None:
    """Raises if a policy that has loaded holds a limit on `act` in a place where it has no effect."""
    document = parse_yaml(decode(own))
    if problems := list(misplaced_act_limits(document.data, shipped_values(shipped, registry)[1])):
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
    problems += [problem for problem in unindented_keys(document.data, shape) if problem.key not in named]
    if problems:
        raise InvalidPolicy([ParseError(p.cause, document.line_of(p.key), path) for p in problems])
    return _Layer(values, {key: f"{path}:{document.line_of(key)}" for key, _ in leaves(values)})


def _variable_layer(name: str, text: str, shape: Shape) -> _Layer:
    key = VARIABLES[name]
    section, leaf = key.split(".")
    try:
        value: Any = shlex.split(text) if name.endswith("_CMD") else text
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
    """Yields each dotted key that holds no further keys, with its value."""
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


ROOT_POLICY = "policy.yaml"
POLICY_FILES = (OWN_POLICY, ROOT_POLICY)


def policy_path(tree: Tree) -> str | None:
    if tree.exists(OWN_POLICY):
        return OWN_POLICY
    if not tree.exists(ROOT_POLICY):
        return None
    try:
        text = decode(tree.read(ROOT_POLICY), errors="replace")
    except ParseError:
        return None
    # Other tools use this file name, and their file may not even be YAML that we can parse.
    return ROOT_POLICY if re.search(r"""(?m)(^|^\{ *|, *)["']?tipstaff["']? *: *["']?\d""", text) else None


def read_policy_file(tree: Tree, path: str) -> bytes:
    try:
        return tree.read(path)
    except ParseError as error:
        raise Unavailable(f"the policy {path} {error.cause}") from None


def shipped_policy_text() -> bytes:
    return read_bytes(os.path.join(built_in_root(), "policy.yaml"))


def load_policy(
    cache: Cache, registry: Registry, path: str = "", content: bytes = b"", *, environment: bool = True
) -> Policy:
    shipped = shipped_policy_text()
    variables = {name: os.environ.get(name, "").strip() for name in VARIABLES if environment}
    variables = {name: value for name, value in variables.items() if value}
    # mac takes its command as one path, which may hold spaces.
    if os.path.isfile(redeploy := variables.get("MAC_JUDGEMENT_REDEPLOY_CMD", "")):
        variables["MAC_JUDGEMENT_REDEPLOY_CMD"] = shlex.quote(redeploy)
    build = partial(build_policy, shipped, registry, path, content, variables)
    # The cache already goes by the built-in sources' code.
    plugged_in = [(source.name, source.settings) for source in registry.plugin_sources]
    key = repr((quick_digest(shipped), path, quick_digest(content), variables, plugged_in, registry.broken))
    return cache.memo("policy" if environment else "shipped-policy", key, Policy, build)
