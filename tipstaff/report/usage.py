"""The table and the JSON rows of `tipstaff usage`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from tipstaff.model.prices import Cost, dollars, total_cost
from tipstaff.model.times import format_age
from tipstaff.model.wording import few
from tipstaff.report.blocks import Block, Columns, Prose, table_of, to_the_right
from tipstaff.views.usage import UsageRow

ESTIMATES = "Dollars are estimates at list prices, not a bill."
_OF_A_TASK = ("title", "state", "published")


def usage_as_object(row: UsageRow, by: str) -> dict[str, Any]:
    fields = msgspec.structs.asdict(row)
    if by != "task":
        fields = {name: value for name, value in fields.items() if name not in _OF_A_TASK}
    return {by: fields.pop("key"), **fields}


def usage_table(rows: list[UsageRow], by: str, now: datetime) -> Iterator[Block]:
    costs = [Cost(row.tokens, row.cache_read_tokens, row.usd, row.unpriced_tokens) for row in rows]
    total = total_cost(costs)
    tiers = {name for row in rows for name in row.unpriced_tiers}
    models = {model for row in rows for model in row.unpriced_models}
    unpriced = sorted(tiers | (models - {name.rpartition(" ")[0] for name in tiers}))
    columns: Columns = {
        by.upper(): [*(row.key or "(unattributed)" for row in rows), "total"],
        "TOKENS": [cost.tokens for cost in (*costs, total)],
        "CACHE READS": [cost.cache_read_tokens for cost in (*costs, total)],
    }
    # A ledger names no model. Where nothing else was read, there is nothing to say of dollars.
    has_models = total.usd is not None or bool(unpriced)
    if has_models:
        columns |= to_the_right("USD", (dollars(it.usd, it.unpriced_tokens) for it in (*costs, total)))
    if by == "outcome":
        in_dollars = total.usd and not total.unpriced_tokens
        parts = [(cost.usd or 0) if in_dollars else cost.tokens for cost in costs]
        columns |= to_the_right("SHARE", [*(f"{part / (sum(parts) or 1):.0%}" for part in parts), ""])
    if by != "day":
        columns["LAST"] = [*(f"{format_age(now - row.last_at)} ago" for row in rows), ""]
    if by == "task":
        columns["STATE"] = [*(row.state or "" for row in rows), ""]
        columns["TITLE"] = [*(row.title for row in rows), ""]
    yield table_of(columns, spare=("STATE", "LAST", "CACHE READS"))
    if has_models:
        yield Prose(ESTIMATES, quiet=True)
    if has_models and total.unpriced_tokens:
        cause = (
            f"no price for {few(unpriced)}; set one under `prices` in the policy"
            if unpriced
            else "their source names no model"
        )
        unsummed = f"{total.unpriced_tokens:,} tokens are unpriced, and in no sum of dollars: {cause}."
        yield Prose(unsummed, quiet=True)
