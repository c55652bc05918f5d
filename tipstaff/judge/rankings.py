"""Shuffles and rankings, as the ledger keeps them."""

import secrets
from collections.abc import Sequence
from typing import Any

from tipstaff.errors import BadInput
from tipstaff.judge import journal
from tipstaff.judge.best_of import (
    METHOD,
    TIE_BREAK,
    borda_count,
    check_candidates,
    check_permutation,
    shuffled,
)
from tipstaff.workspace.context import Context

Fields = dict[str, Any]


def new_seed() -> str:
    # Short enough to survive any tool that reads JSON numbers as floats.
    return str(secrets.randbelow(10**15))


def _as_recorded(seed: str) -> int | str:
    return (
        int(seed)
        if seed.isascii() and seed.isdecimal() and len(seed) <= 15 and str(int(seed)) == seed
        else seed
    )


def record_shuffle(context: Context, candidates: list[str], seed: str) -> Fields:
    check_candidates(candidates)
    if len(candidates) == 2:
        raise BadInput(
            "two candidates are not shuffled: ask the judge in both orders",
            fix="give both answers to `tipstaff judge rank`, or let `tipstaff judge run` ask",
        )
    seed = seed or new_seed()
    fields = {"candidates": candidates, "seed": _as_recorded(seed), "order": shuffled(candidates, seed)}
    journal.record(context, [("judge.shuffle", fields)])
    return fields


def record_ranking(
    context: Context, candidates: list[str], rankings: list[list[str]], seed: str, **more: Any
) -> Fields:
    """Counts rankings, and records them unless nothing shows that their order was dealt with."""
    if not rankings:
        raise BadInput("there is no ranking", fix="--ranking b,a,c")
    named = candidates or list(dict.fromkeys(rankings[0]))
    for number, ranking in enumerate(rankings, 1):
        check_permutation(f"ranking {number}", ranking, named)
    check_candidates(named)
    if len(named) > 2 and not (seed and candidates):
        if found := _latest_shuffle(context, named, seed):
            named, seed = found["candidates"], str(found["seed"])
        elif seed:
            raise BadInput(
                f"no shuffle of these candidates has the seed {seed}",
                fix="list the candidates, in the order that was shuffled",
            )
    fields = ranking_fields(named, rankings, seed, **more)
    recorded = bool(seed) if len(named) > 2 else len(rankings) > 1
    if recorded:
        journal.record(context, [("judge.ranking", fields)])
    return fields | {"winner": fields["winner"] or None, "recorded": recorded}


def ranking_fields(candidates: list[str], rankings: list[list[str]], seed: str, **more: Any) -> Fields:
    seeded = bool(seed) and len(candidates) > 2
    order = shuffled(candidates, seed) if seeded else candidates
    result = borda_count(order, rankings, more.get("shown", ()))
    return {
        "candidates": candidates,
        "seed": _as_recorded(seed) if seeded else None,
        "order": order,
        "rankings": rankings,
        "points": result.points,
        "winner": result.winner or "",
        "tie": result.winner is None,
        "tie_break": TIE_BREAK if len(candidates) > 2 else None,
        "tie_broken": result.winner is not None and len(result.leaders) > 1,
        "method": METHOD,
    } | {name: value for name, value in more.items() if value}


def _latest_shuffle(context: Context, candidates: Sequence[str], seed: str) -> Fields | None:
    for event in reversed(journal.read(context, "judge.shuffle")):
        listed = event.get("candidates")
        fits = isinstance(listed, list) and sorted(map(repr, listed)) == sorted(map(repr, candidates))
        if fits and event.get("seed") is not None and seed in ("", str(event["seed"])):
            return event
    return None
