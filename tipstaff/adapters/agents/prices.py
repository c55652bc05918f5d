"""What turns cost at list prices. Rates come from the policy, else from genai-prices, and are cached."""

import importlib.util
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from tipstaff.adapters.agents.tiers import is_free
from tipstaff.adapters.agents.turns import AT, CACHE_WRITE, CALLS, INPUT, OUTPUT, TurnBatch
from tipstaff.errors import Unavailable
from tipstaff.model.policy import Policy
from tipstaff.model.prices import Cost, Rates, Tariff
from tipstaff.model.times import microseconds
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context, Record

_CACHE_ENTRY = "prices"
_LIBRARY = "genai_prices"
_FREE = Tariff([0], [0], [[[Rates(0, 0.0, 0.0, 0.0, 0.0, 0.0)]]])


class NoPriceList(Unavailable):
    """genai-prices is missing or broken."""


class Prices:
    def __init__(self, cache: Cache, policy: Policy) -> None:
        self._cache = cache
        # A policy older than this key may keep something else under it.
        given = policy.get("prices", {})
        self._own = {
            model.lower(): _tariff_of(rates)
            for model, rates in given.items()
            if isinstance(rates, dict) and "input" in rates
        }

    def usd(
        self,
        model: str,
        at: datetime,
        input: int = 0,
        cache_write: int = 0,
        cache_read: int = 0,
        output: int = 0,
    ) -> float | None:
        """Prices one turn. Gives None if the model has none."""
        tariff = self._tariff(model, "")
        return tariff.usd(microseconds(at), input, cache_write, 0, output, cache_read) if tariff else None

    def cost(self, batch: TurnBatch) -> Cost:
        cost = Cost(batch.tokens, batch.cache_read)
        tariff = self._tariff(batch.origin.model, batch.origin.tier) if batch.replies else None
        if tariff is None:
            cost.unpriced_tokens = cost.tokens
        elif rates := tariff.steady(batch.first_at, batch.last_at, batch.largest_prompt):
            counts = batch.input, batch.cache_write, batch.long_cache_write, batch.output
            cost.usd = rates.usd(*counts, batch.cache_read)
        else:
            for row in batch.rows():
                if (usd := tariff.usd(*row[AT:CALLS])) is None:
                    cost.unpriced_tokens += row[INPUT] + row[CACHE_WRITE] + row[OUTPUT]
                else:
                    cost.usd = (cost.usd or 0) + usd
        return cost

    def prepare(self) -> None:
        """Do the slow part of a first look-up now, while there is time to spare."""
        with suppress(NoPriceList):
            if not self._listed:
                _list_prices()("", "")

    def _tariff(self, model: str, tier: str) -> Tariff | None:
        spellings = model.lower(), _without_date(model.lower())
        for name in (*(price_name(it, tier) for it in spellings), *spellings):
            if own := self._own.get(name):
                return own
        if is_free(model, tier):
            return _FREE
        if not model:
            return None
        name = price_name(model, tier)
        if name not in self._listed:
            self._listed[name] = _list_prices()(model, tier)
            self._cache.save(_CACHE_ENTRY, self._listed, self._library_stamp)
        return self._listed[name]

    @cached_property
    def _listed(self) -> dict[str, Tariff | None]:
        return self._cache.load(_CACHE_ENTRY, dict[str, Tariff | None], self._library_stamp) or {}

    @cached_property
    def _library_stamp(self) -> str:
        library = importlib.util.find_spec(_LIBRARY)
        return f"{library.origin} {os.stat(library.origin).st_ctime_ns}" if library and library.origin else ""


@Record
def prices_of(context: Context) -> Prices:
    return Prices(context.cache, context.policy)


def price_name(model: str, tier: str) -> str:
    """Gives the key under `prices` in the policy for this model on this tier."""
    return f"{model} {tier}" if tier else model


def _list_prices() -> Callable[[str, str], Tariff | None]:
    # Only for a model that the cache lacks: genai-prices takes longer to import than `guard` may in all.
    try:
        from tipstaff.adapters.agents.list_prices import list_tariff
    except ImportError as error:
        raise NoPriceList(f"the list prices cannot be read: {error}", fix="install tipstaff again") from None
    return list_tariff


def _without_date(model: str) -> str:
    name, _, last = model.rpartition("-")
    return name if len(last) == len("20260131") and last.isdigit() else model


def _tariff_of(prices: dict[str, float]) -> Tariff:
    given = prices["input"]
    written = prices.get("cache_write", given)
    long = prices.get("cache_write_1h", written)
    return Tariff(
        [0], [0], [[[Rates(0, given, written, long, prices["output"], prices.get("cache_read", given))]]]
    )
