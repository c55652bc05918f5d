"""A model's list prices, from the table that genai-prices ships with. Nothing is fetched."""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices, TimeOfDateConstraint

from tipstaff.model.prices import DAY, Rates, Tariff
from tipstaff.model.times import microseconds, moment_of

_KINDS = ("input_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok", "cache_read_mtok")


def list_tariff(model: str, fast: bool) -> Tariff | None:
    if (info := _find(model)) is None:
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
    variant = {"speed": "fast"} if fast else None
    table = [
        [_tiers(info.get_prices(moment_of(day + clock), variant)) for clock in sorted(clocks)]
        for day in sorted(days)
    ]
    return Tariff(sorted(days), sorted(clocks), table) if all(map(all, table)) else None


def _find(model: str) -> ModelInfo | None:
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


def _tiers(price: ModelPrice) -> list[Rates]:
    """Empty if the model is not priced by its tokens. Cached tokens with no price cost as input does."""
    given, written, long, output, read = (getattr(price, kind, None) for kind in _KINDS)
    if given is None or output is None:
        return []
    written = given if written is None else written
    prices = given, written, written if long is None else long, output, given if read is None else read
    starts = {tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers}
    return [Rates(start, *(_above(price, start) for price in prices)) for start in sorted({0, *starts})]


def _above(price: Decimal | TieredPrices, start: int) -> float:
    if not isinstance(price, TieredPrices):
        return float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base))
