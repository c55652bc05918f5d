"""What tokens cost. Every sum here is an estimate at list prices, not a bill."""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct

DAY = 86_400_000_000
"""In microseconds, as the times here are."""


class Cost(Struct, gc=False):
    tokens: int = 0
    """Uncached input, cache writes and output."""
    cache_read_tokens: int = 0
    usd: float | None = None
    """Without `unpriced_tokens`. None if nothing has a price."""
    unpriced_tokens: int = 0


def total_cost(costs: Iterable[Cost]) -> Cost:
    total = Cost()
    for cost in costs:
        total.tokens += cost.tokens
        total.cache_read_tokens += cost.cache_read_tokens
        total.unpriced_tokens += cost.unpriced_tokens
        if cost.usd is not None:
            total.usd = (total.usd or 0) + cost.usd
    total.usd = total.usd and round(total.usd, 8)
    return total


def dollars(usd: float | None, unpriced_tokens: int = 0) -> str:
    """`$1,204.50`, with a `+` if some tokens have no price. Nothing that was paid for looks free."""
    if usd is None:
        return "unpriced" if unpriced_tokens else ""
    return ("<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}") + ("+" if unpriced_tokens else "")


class Rates(Struct, array_like=True, gc=False):
    """Dollars for a million tokens."""

    above: int
    """They hold for the whole of a turn whose prompt is larger than this."""
    input: float
    cache_write: float
    long_cache_write: float
    output: float
    cache_read: float

    def usd(self, given: int, written: int, written_long: int, output: int, read: int) -> float:
        writing = (written - written_long) * self.cache_write + written_long * self.long_cache_write
        return (given * self.input + writing + output * self.output + read * self.cache_read) / 1e6


class Tariff(Struct, array_like=True):
    """One model's rates, which may depend on the date, the time of day and the size of the prompt."""

    days: list[int]
    """When prices changed. The first is 0."""
    clocks: list[int]
    """When they change each day, after midnight in UTC. The first is 0."""
    table: list[list[list[Rates]]]
    """By day and clock, the rates for the smallest prompts first. Empty for a time without a price."""

    def usd(
        self, at: int, given: int, written: int, written_long: int, output: int, read: int
    ) -> float | None:
        rates = self._rates(at, given + written + read)
        return rates.usd(given, written, written_long, output, read) if rates else None

    def steady(self, first_at: int, last_at: int, largest_prompt: int) -> Rates | None:
        """The rates of all such turns, if they are the same for all."""
        rates = self._rates(first_at, 0)
        return rates if len(self.clocks) == 1 and rates is self._rates(last_at, largest_prompt) else None

    def _rates(self, at: int, prompt: int) -> Rates | None:
        tiers = self.table[max(bisect_right(self.days, at) - 1, 0)][bisect_right(self.clocks, at % DAY) - 1]
        for rates in reversed(tiers):
            if prompt > rates.above:
                return rates
        return tiers[0] if tiers else None
