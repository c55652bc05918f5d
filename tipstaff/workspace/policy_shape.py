"""What a policy may hold. Most of it follows from the defaults; the rest is listed here."""

from typing import Any

from tipstaff.formats.shape import (
    ARGUMENTS,
    COUNT,
    FLAG,
    TEXT,
    TEXTS,
    Shape,
    list_of,
    map_of,
    one_of,
    section,
)
from tipstaff.model.finding import VERBS
from tipstaff.model.rule import COMMANDS
from tipstaff.workspace.judge_shape import JUDGE_SHAPES
from tipstaff.workspace.registry import Registry, Setting

_RULE_CHANGE = section(
    {"class": one_of("blocking", "advisory"), "enforced_by": list_of(one_of(*COMMANDS)), "enabled": FLAG}
)
_AT_LEAST_ONE = COUNT | {"minimum": 1}
_PRICED = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_PRICE = {"type": "number", "minimum": 0, "maximum": 10**6}
_SHAPES: dict[str, Shape] = {
    "tipstaff": one_of(1),
    "rules": map_of({"anyOf": [_RULE_CHANGE, one_of(True, False, "on", "off")]}),
    "knowledge.lesson_repeats": _AT_LEAST_ONE,
    "judgement.rejection_loop_attempts": _AT_LEAST_ONE,
    "judgement.high_tokens": _AT_LEAST_ONE,
    "judgement.semantic_reviews_for_redeploy": _AT_LEAST_ONE,
    "judgement.stalled_reviews": _AT_LEAST_ONE,
    "judgement.gates_per_attempt": _AT_LEAST_ONE,
    "judgement.stalled_fraction": {"type": "number", "minimum": 0, "maximum": 1},
    "prices": map_of(section(dict.fromkeys(_PRICED, _PRICE), required=("input", "output"))),
    "budgets": section({f"{it}_usd": {"type": "number", "minimum": 0} for it in ("session", "task", "day")}),
    "store.namespace": TEXT
    | {"pattern": r"^[\w./-]{1,100}$", "description": "a name of letters, digits and ./_-"},
    "act.allow": list_of(one_of(*VERBS)),
    "act.redeploy_command": ARGUMENTS,
    "act.commands": section({verb: ARGUMENTS for verb in VERBS if verb != "redeploy"}),
    **JUDGE_SHAPES,
}
# majordomus keeps its keys in the same file, and a repository's own validators may too.
_SHARED_SECTIONS = ("", "knowledge")
_MAJORDOMUS_KEYS = ["version", "ledger", "profiles", "prompts", "session", "scope", "use_cases"]


def policy_shape(defaults: dict[str, Any], registry: Registry) -> Shape:
    shape: Shape = _shape_of(defaults, "") | {"x-foreign-keys": _MAJORDOMUS_KEYS}
    sources = shape["properties"]["sources"]
    for source, settings in registry.settings().items():
        sources["properties"][source]["properties"] |= {
            key: setting_shape(key, setting) for key, setting in settings.items()
        }
    if registry.broken:
        # Its keys are not known, and that is no fault of the policy.
        sources["additionalProperties"] = True
    return shape


def setting_shape(key: str, setting: Setting) -> Shape:
    help_text = {"description": setting.help} if setting.help else {}
    return help_text | dict(setting.shape or _shape_of(setting.default, f"sources.{key}"))


def _shape_of(default: Any, key: str) -> Shape:
    name = key.rpartition(".")[2]
    if key in _SHAPES:
        return _SHAPES[key]
    if isinstance(default, dict):
        inner = {part: _shape_of(value, f"{key}.{part}".lstrip(".")) for part, value in default.items()}
        return section(inner, shared=key in _SHARED_SECTIONS)
    if isinstance(default, bool):
        return FLAG
    if name.endswith(("_minutes", "_seconds")) or isinstance(default, float):
        return {"type": "number", "minimum": 0}
    if isinstance(default, int):
        return COUNT
    return TEXTS if isinstance(default, list) else TEXT
