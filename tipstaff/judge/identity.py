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


def vendor_of_model(settings: JudgeSettings, model: str) -> str | None:
    declared = (it.family for it in settings.endpoints.values() if same_model(settings, model, it.model))
    return model_family(model_key(settings, model)) or next(declared, None)


def family_of(settings: JudgeSettings, name: str, model: str) -> str | None:
    """Gives the vendor that the model, or else the name of whatever ran it, tells of."""
    declared = name.strip().lower() if name.strip().lower() in settings.routes.values() else None
    return vendor_of_model(settings, model) or known_vendor(name) or declared


def vendor_of(settings: JudgeSettings, name: str, model: str) -> str:
    return family_of(settings, name, model) or name.strip().lower()


def model_key(settings: JudgeSettings, model: str) -> str:
    """Reduces a model's id to one without a provider, snapshot date, context size or tier alias."""
    name = model.strip().lower()
    if name in settings.tiers:
        name = settings.tiers[name].model.lower()
    return _undecorated(name)


@lru_cache(maxsize=256)
def _undecorated(name: str) -> str:
    for decoration in _DECORATIONS:
        name = re.sub(decoration, "", name)
    # Gateways write `claude-opus-4.7`, and Gemini's programs add a stage or an effort.
    name = name.replace(".", "-") if name.startswith("claude") else name
    return re.sub(_GEMINI_VARIANT, "", name) if name.startswith("gemini") else name


def model_id(settings: JudgeSettings, name: str) -> str:
    """Gives a tier's model, and any other name as it is."""
    return settings.tiers[name].model if name in settings.tiers else name


def same_model(settings: JudgeSettings, one: str, other: str) -> bool:
    return bool(one.strip()) and model_key(settings, one) == model_key(settings, other)


def tier_of(settings: JudgeSettings, model: str) -> str | None:
    """Gives the tier of a Claude model, or of another release in its line."""
    exact = (name for name, tier in settings.tiers.items() if same_model(settings, model, tier.model))
    parts = re.split(r"[^a-z]+", model.lower())
    return next(exact, None) or next((name for name in settings.tiers if name in parts), None)
