"""Names the terms on which a turn was served, which decide its price as much as the model does.

A tier is empty for the standard terms. Otherwise it is words joined by `+`, such as `priority` or `fast+us`.
"""

import re
from functools import lru_cache

LOCAL = "local"
US_ONLY = "us"

_STANDARD = ("auto", "default", "standard", "global", "not_available")
_LOCAL_PROVIDERS = ("ollama", "ollamachat", "lmstudio", "llamacpp", "oss")


@lru_cache(64)
def tier_of(*terms: str | None) -> str:
    """Gives the tier for a log's service tier, speed and region. A tier is stored, so it keeps only words."""
    unusual = [term.lower() for term in terms if term and term.lower() not in _STANDARD]
    return "+".join(term if re.fullmatch(r"[a-z][a-z0-9_-]{0,19}", term) else "unknown" for term in unusual)


@lru_cache(64)
def tier_of_provider(provider: str | None, model: str) -> str:
    """Gives `LOCAL` if the log's provider runs the model on the user's own machine."""
    # Ollama passes these on to its paid service.
    is_forwarded = model.lower().endswith((":cloud", "-cloud"))
    is_local = re.sub(r"[\W_]", "", provider or "").lower() in _LOCAL_PROVIDERS
    return LOCAL if is_local and not is_forwarded else ""


def is_free(model: str, tier: str) -> bool:
    """Says whether nobody charges for the turn. A gateway puts the provider before the model's name."""
    provider, _, name = model.partition("/")
    return tier == LOCAL or model.lower().endswith(":free") or bool(name and tier_of_provider(provider, name))
