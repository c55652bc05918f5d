"""A model's list prices, from the table that genai-prices ships with. Nothing is fetched."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices, TimeOfDateConstraint

from tipstaff.adapters.agents.tiers import US_ONLY
from tipstaff.model.prices import DAY, Rates, Tariff
from tipstaff.model.times import microseconds, moment_of

_KINDS = ("input_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok", "cache_read_mtok")
_US_ONLY_FACTOR = 1.1
"""On all rates since Claude 4.6, by Anthropic's page on data residency. The table lacks it."""
_BEFORE_US_ONLY = r"claude-(?:[23]|\w+-4-[015]$|\w+-4$)"
_OLLAMA_TAG = r"(?i):(?:latest|[\d.x]+b(?:-[\w.-]+)?)$"


def list_tariff(model: str, tier: str) -> Tariff | None:
    """Gives None if the model, or the model on this tier, has no list price."""
    if (info := _find(model)) is None:
        return None
    terms, factor = tier.split("+") if tier else [], 1.0
    if US_ONLY in terms and "claude" in info.id:
        terms.remove(US_ONLY)
        factor = 1.0 if re.search(_BEFORE_US_ONLY, info.id) else _US_ONLY_FACTOR
    if len(terms) > 1:
        return None
    conditions: list[Any] = [
        *(info.prices if isinstance(info.prices, list) else ()),
        *(info.price_variants or ()),
    ]
    days, clocks = {0}, {0}
    for constraint in (condition.constraint for condition in conditions):
        if isinstance(constraint, StartDateConstraint):
            days.add(microseconds(datetime.combine(constraint.start_date, time(), UTC)))
        elif isinstance(constraint, TimeOfDateConstraint):
            for clock in (constraint.start_time, constraint.end_time):
                clocks.add(microseconds(datetime.combine(moment_of(0), clock, clock.tzinfo or UTC)) % DAY)
    table = [
        [_by_size(_price(info, "".join(terms), moment_of(day + clock)), factor) for clock in sorted(clocks)]
        for day in sorted(days)
    ]
    return Tariff(sorted(days), sorted(clocks), table) if any(map(any, table)) else None


def _price(info: ModelInfo, term: str, at: datetime) -> ModelPrice | None:
    """Gives None where the tier has no price. Asked for one, the library would give the standard price."""
    if not term:
        return info.get_prices(at)
    names = ({"service_tier": term}, {"speed": term}, {"processing": term})
    variants = [variant for variant in info.price_variants or () if variant.when in names]
    if not variants:
        return None
    dates = [it.constraint.start_date for it in variants if isinstance(it.constraint, StartDateConstraint)]
    if len(dates) == len(variants) and at.date() < min(dates):
        # The table took the tier in on that day. Its price holds as far back as the standard one does.
        listed_at = datetime.combine(min(dates), at.timetz())
        if vars(info.get_prices(at)) != vars(info.get_prices(listed_at)):
            return None
        at = listed_at
    return info.get_prices(at, variants[0].when)


def _find(model: str) -> ModelInfo | None:
    # Whoever serves a model under such a name, it is not the vendor that the table would match it to.
    if re.search(_OLLAMA_TAG, model):
        return None
    for name, provider in _spellings(model):
        try:
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
        except LookupError:
            continue
    return None


def _spellings(model: str) -> Iterator[tuple[str, str | None]]:
    """Gateways put a vendor before the name, and clouds a region before it or a version after."""
    if "anthropic." in model:
        yield model.rpartition("/")[2], "aws"
    yield model, None
    yield model.rpartition("/")[2].rpartition("anthropic.")[2].partition("[")[0].replace("@", "-"), None


def _by_size(price: ModelPrice | None, factor: float) -> list[Rates]:
    """Empty if the model is not priced by its tokens. Cached tokens with no price cost as input does."""
    given, written, long, output, read = (getattr(price, kind, None) for kind in _KINDS)
    if given is None or output is None:
        return []
    written = given if written is None else written
    prices = given, written, written if long is None else long, output, given if read is None else read
    starts = {tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers}
    return [
        Rates(start, *(factor * _above(price, start) for price in prices)) for start in sorted({0, *starts})
    ]


def _above(price: Decimal | TieredPrices, start: int) -> float:
    if not isinstance(price, TieredPrices):
        return float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base))
