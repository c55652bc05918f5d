"""Which vendor and model a name stands for, however a tool spelt it."""

import re
from functools import lru_cache

from tipstaff.judge.families import known_vendor, model_family
from tipstaff.judge.settings import JudgeSettings

_DECORATIONS = (
    r"^.*/|^([a-z]+\.)?anthropic\.|\[\w+\]$",
    r"[-@]\d{4}-?\d\d-?\d\d(-v\d+:\d+)?$",
    # What Ollama and llama.cpp add to the name of a model.
    r":latest$|([-._](i?q\d\w*|b?f16|f32))?\.gguf$",
)
_GEMINI_VARIANT = r"(-(preview|customtools|high|medium|low))+$"


def vendor_of_model(tables: JudgeSettings, model: str) -> str | None:
    declared = (it.family for it in tables.endpoints.values() if same_model(tables, model, it.model))
    return model_family(model_key(tables, model)) or next(declared, None)


def family_of(tables: JudgeSettings, name: str, model: str) -> str | None:
    """The model outranks the name of whatever ran it. None if neither tells."""
    declared = name.strip().lower() if name.strip().lower() in tables.routes.values() else None
    return vendor_of_model(tables, model) or known_vendor(name) or declared


def vendor_of(tables: JudgeSettings, name: str, model: str) -> str:
    return family_of(tables, name, model) or name.strip().lower()


def model_key(tables: JudgeSettings, model: str) -> str:
    """The same for two ids of one model: no provider, snapshot date or context size, and no tier alias."""
    name = model.strip().lower()
    if name in tables.tiers:
        name = tables.tiers[name].model.lower()
    return _bare(name)


@lru_cache(maxsize=256)
def _bare(name: str) -> str:
    for decoration in _DECORATIONS:
        name = re.sub(decoration, "", name)
    # Gateways write `claude-opus-4.7`, and Gemini's programs add a stage or an effort.
    name = name.replace(".", "-") if name.startswith("claude") else name
    return re.sub(_GEMINI_VARIANT, "", name) if name.startswith("gemini") else name


def model_id(tables: JudgeSettings, name: str) -> str:
    """A tier stands for its model."""
    return tables.tiers[name].model if name in tables.tiers else name


def same_model(tables: JudgeSettings, one: str, other: str) -> bool:
    return bool(one.strip()) and model_key(tables, one) == model_key(tables, other)


def tier_of(tables: JudgeSettings, model: str) -> str | None:
    """The tier of a Claude model, or of another release in its line."""
    exact = (name for name, tier in tables.tiers.items() if same_model(tables, model, tier.model))
    parts = re.split(r"[^a-z]+", model.lower())
    return next(exact, None) or next((name for name in tables.tiers if name in parts), None)
