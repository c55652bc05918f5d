"""What verdicts cost: the fields that record it, and reading them back for `usage`."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.prices import prices_of
from tipstaff.formats.jsonl import value_at
from tipstaff.judge.backends.answer import Tokens, count_at
from tipstaff.model.events import Event, time_of
from tipstaff.workspace.context import Context


class JudgeSpend(Struct):
    at: datetime
    attempt: str
    branch: str | None
    task: str | None
    tokens: Tokens


def cost_fields(context: Context, calls: list[Tokens]) -> dict[str, Any]:
    """Gives the fields that record what the calls cost. There is no `usd` if a model has no price."""
    if not calls:
        return {}
    prices = [
        prices_of(context).usd(
            it.model,
            context.now,
            it.input_tokens,
            it.cache_write_tokens,
            it.cache_read_tokens,
            it.output_tokens,
        )
        for it in calls
    ]
    return {
        "tokens": sum(it.input_tokens + it.cache_write_tokens + it.output_tokens for it in calls),
        "cache_read_tokens": sum(it.cache_read_tokens for it in calls),
        "usd": None if None in prices else round(sum(filter(None, prices)), 9),
        "spend": msgspec.to_builtins(calls),
    }


def verdict_spend(events: Iterable[Event]) -> Iterator[JudgeSpend]:
    """Yields each call behind these `judge.verdict` events. A replaced verdict was still paid for."""
    for event in events:
        if not isinstance(event.get("spend"), list):
            continue
        branch, task = (str(event[name]) if event.get(name) else None for name in ("branch", "task"))
        for call in event["spend"]:
            counts = (count_at(call, name) for name in Tokens.__struct_fields__[1:])
            tokens = Tokens(str(value_at(call, "model") or event["judge_model"]), *counts)
            yield JudgeSpend(time_of(event), event["attempt"], branch, task, tokens)
