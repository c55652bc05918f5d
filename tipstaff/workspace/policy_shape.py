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
from tipstaff.model.finding import VERB_NAMES
from tipstaff.model.rule import COMMANDS
from tipstaff.workspace.registry import Registry, Setting

VENDORS = ("codex", "gemini", "claude")
SCORE: Shape = {"type": "number", "minimum": 0, "maximum": 1}

# It becomes a program's argument, so it must not look like a flag.
_MODEL = TEXT | {"pattern": r"^\w[\w.:/@\[\]-]*\Z", "description": "a model id"}
_WORDS = list_of(TEXT | {"pattern": r"^[^\W\d_]+([ _-][^\W\d_]+)*\*?\Z", "description": "a word of letters"})
_AMOUNT: Shape = {"type": "number", "minimum": 0}
_TIER = section(
    {
        "model": _MODEL,
        "judge": TEXT,
        "price": list_of(_AMOUNT),
        "placeholder_price": section({"tier": TEXT, "times": _AMOUNT}),
    }
)
_PROFILE = section(
    {
        "upgrade_all": FLAG,
        "upgrade_words": _WORDS,
        "rubrics": map_of(TEXT),
        "model_tier_policy": section({"per_stage_override": map_of(TEXT)}),
    }
)
_VARIABLE = TEXT | {"pattern": r"^([A-Za-z_]\w*)?\Z", "description": "the name of a variable"}
_ENDPOINT = section(
    {"url": TEXT, "model": TEXT, "vendor": TEXT, "key_variable": _VARIABLE}, required=("url", "model")
)

JUDGE_SHAPES: dict[str, Shape] = {
    "judge.vendors": list_of(TEXT),
    "judge.gates": map_of(one_of("cross_vendor", "same_vendor")),
    "judge.upgrade_words": _WORDS,
    "judge.security_words": _WORDS,
    "judge.word_forms": map_of(_WORDS),
    "judge.other_vendors": section(
        {vendor: list_of(one_of(*(other for other in VENDORS if other != vendor))) for vendor in VENDORS}
    ),
    "judge.models": section(dict.fromkeys(VENDORS, list_of(_MODEL))),
    "judge.endpoints": map_of(_ENDPOINT),
    "judge.pair_programmer_models": list_of(_MODEL),
    "judge.escalation.model": _MODEL,
    "judge.tiers": map_of(_TIER),
    "judge.profiles": map_of(_PROFILE),
    "judge.gate_rubrics": map_of(TEXT),
    "judge.artifact_rubrics": map_of(TEXT),
    "judge.pass_score": SCORE,
    "judge.minimum_score": SCORE,
    "judge.ballots": COUNT | {"minimum": 1, "maximum": 25},
}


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
    "prune.max_saved_megabytes": {"type": "number", "minimum": 0, "maximum": 10**9},
    "verify.command": ARGUMENTS,
    "verify.setup": ARGUMENTS,
    "verify.timeout_minutes": {"type": "number", "minimum": 0.001, "maximum": 1440},
    "act.allow": list_of(one_of(*VERB_NAMES)),
    "act.redeploy_command": ARGUMENTS,
    "act.commands": section({verb: ARGUMENTS for verb in VERB_NAMES if verb != "redeploy"}),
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
