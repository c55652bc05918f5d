"""Which vendor and model a name stands for, however a tool spelt it."""

import re
from functools import lru_cache

from tipstaff.judge.tables import Tables
from tipstaff.workspace.judge_shape import VENDORS

_OTHER_NAMES = {"openai": "codex", "gpt": "codex", "google": "gemini", "agy": "gemini", "anthropic": "claude"}


@lru_cache(maxsize=256)
def known_vendor(name: str) -> str | None:
    """`OpenAI`, `claude-code` and `gpt-5.4` each belong to a vendor."""
    first = re.split(r"[^a-z]", name.strip().lower())[0]
    return first if first in VENDORS else _OTHER_NAMES.get(first)


def vendor_of_model(tables: Tables, model: str) -> str | None:
    return known_vendor(model_key(tables, model))


def vendor_of(tables: Tables, name: str, model: str) -> str:
    """A front end of another name, such as an editor's agent, counts as the vendor of its model."""
    return known_vendor(name) or vendor_of_model(tables, model) or name.strip().lower()


def model_key(tables: Tables, model: str) -> str:
    """The same for two ids of one model: no provider, snapshot date or context size, and no tier alias."""
    name = model.strip().lower()
    if name in tables.tiers:
        name = tables.tiers[name].model.lower()
    return _bare(name)


@lru_cache(maxsize=256)
def _bare(name: str) -> str:
    name = re.sub(r"^.*/|^([a-z]+\.)?anthropic\.|\[\w+\]$", "", name)
    return re.sub(r"[-@]\d{4}-?\d\d-?\d\d(-v\d+:\d+)?$", "", name)


def same_model(tables: Tables, one: str, other: str) -> bool:
    return bool(one.strip()) and model_key(tables, one) == model_key(tables, other)


def tier_of(tables: Tables, model: str) -> str | None:
    """The tier of a Claude model, or of another release in its line."""
    exact = (name for name, tier in tables.tiers.items() if same_model(tables, model, tier.model))
    parts = re.split(r"[^a-z]+", model.lower())
    return next(exact, None) or next((name for name in tables.tiers if name in parts), None)
