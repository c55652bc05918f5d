"""Puts recorded verdicts and rankings to the same gate and count that would have governed them. Pure."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import structs

from tipstaff.errors import BadInput
from tipstaff.judge.best_of import METHOD, borda_count, check_candidates, check_permutation, shuffled
from tipstaff.judge.families import known_vendor
from tipstaff.judge.gate import (
    Submission,
    decide,
    is_escalation,
    known_rubric,
    made_by,
    pinned_models,
    tier_between,
)
from tipstaff.judge.identity import same_model, tier_of, vendor_of
from tipstaff.judge.rubrics import Rubric, joined, outcome_of
from tipstaff.judge.settings import JudgeSettings, normalized
from tipstaff.model.events import Event
from tipstaff.model.judge import (
    CROSS_VENDOR,
    UNKNOWN_VENDOR,
    JudgedVerdict,
    Ranking,
    ScoredVerdict,
    Verdict,
    is_replacement,
)
from tipstaff.workspace.policy_shape import VENDORS


def review_verdicts(settings: JudgeSettings, verdicts: Sequence[Verdict]) -> list[JudgedVerdict]:
    """Puts to the gate each verdict that no later one has replaced."""
    standing: dict[tuple[str, str, str], list[JudgedVerdict]] = {}
    for verdict in verdicts:
        earlier = standing.setdefault((verdict.source, verdict.attempt, normalized(verdict.gate_type)), [])
        # A retry often has an id of its own, so a first verdict does not disprove a last resort.
        known = earlier and verdict.source == "ledger"
        judged = _review(settings, verdict, normalized(earlier[-1].verdict.outcome) if known else None)
        if verdict.replaces:
            earlier.clear()
        earlier.append(judged)
    return [judged for group in standing.values() for judged in group]


def _review(settings: JudgeSettings, verdict: Verdict, earlier_outcome: str | None) -> JudgedVerdict:
    work = Submission(
        gate_type=normalized(verdict.gate_type),
        generator=vendor_of(settings, verdict.generator, verdict.generator_model),
        generator_model=verdict.generator_model,
        prompt=verdict.prompt,
        profile=verdict.profile,
        artifact_kind=verdict.artifact_kind,
        scope=verdict.scope,
        last_resort=verdict.last_resort,
        earlier_outcome=earlier_outcome,
        co_generators=verdict.co_generators,
        judged_by=verdict.judge_model,
    )
    model = verdict.judge_model
    family, program = vendor_of(settings, verdict.judge, model), known_vendor(verdict.judge)
    vendor = program if program in VENDORS else family
    pins = pinned_models(settings, vendor)
    escalated = verdict.escalated or is_escalation(settings, model)
    tier = tier_between(settings, work, family, model)
    return JudgedVerdict(
        verdict=verdict,
        gate=decide(settings, work),
        judge_vendor=vendor,
        cross_vendor=tier == CROSS_VENDOR,
        own_model=made_by(settings, work, model),
        pinned_models=pins,
        pinned=any(same_model(settings, model, pin) for pin in pins)
        or _is_pair_programmers(settings, verdict),
        escalation_refusal=decide(settings, structs.replace(work, escalate=True)).refusal
        if escalated
        else "",
        unknown_family=tier == UNKNOWN_VENDOR,
    )


def _is_pair_programmers(settings: JudgeSettings, verdict: Verdict) -> bool:
    """Tells whether the judge is one of pair-programmer's own.

    For Claude, it takes whichever release of a tier is current.
    """
    model = verdict.judge_model
    return verdict.source == "pair-programmer" and (
        any(same_model(settings, model, it) for it in settings.pair_programmer_models)
        or tier_of(settings, model) in settings.ladder
    )


def rescore(settings: JudgeSettings, rubrics: Mapping[str, Rubric], verdict: Verdict) -> ScoredVerdict:
    if not verdict.scores:
        return ScoredVerdict(verdict, None, "it has no scores")
    names = (known_rubric(it, rubrics) for it in verdict.rubric_ids or [verdict.rubric_id])
    known = [rubrics[name] for name in dict.fromkeys(names) if name]
    return ScoredVerdict(verdict, *outcome_of(settings, joined(known) if known else None, verdict.scores))


def replay_rankings(events: Sequence[Event]) -> list[Ranking]:
    standing: dict[str, list[Ranking]] = {}
    for event in events:
        ranking = _replay(event)
        if is_replacement(event):
            standing.pop(ranking.name, None)
        standing.setdefault(ranking.name, []).append(ranking)
    return [ranking for group in standing.values() for ranking in group]


def _replay(event: Event) -> Ranking:
    digest = hashlib.sha256(msgspec.json.encode(event, order="sorted")).hexdigest()[:8]
    order, listed, winner = _names(event["order"]), event["candidates"], str(event["winner"])
    # Some tools give only how many candidates there were.
    candidates = _names(listed) if isinstance(listed, list) and len(listed) > 1 else order
    ranking = Ranking(
        name=str(event.get("attempt") or event.get("id") or f"ranking-{digest}"),
        event=event,
        candidates=candidates,
        seed=None if event.get("seed") in (None, "") else str(event["seed"]),
        ballots=0,
        winner=None if winner.lower() in ("", "tie") and winner not in candidates else winner,
        replayed_winners=[],
    )
    ours = event.get("method") == METHOD
    try:
        check_candidates(candidates)
        check_permutation("its order", order, candidates)
        ballots = ballots_of(event["rankings"])
        result = borda_count(order, ballots, shown_orders(event) if ours else ())
    except BadInput as error:
        return structs.replace(ranking, replay_fault=error.message)
    # Another tool's generator and tie-break are its own, so only the count is held against it.
    if ours and ranking.seed is not None and order != shuffled(candidates, ranking.seed):
        return structs.replace(ranking, replay_fault=f"seed {ranking.seed} does not give its order")
    winners: list[str | None] = [result.winner] if ours or result.winner is None else [*result.leaders]
    return structs.replace(ranking, ballots=len(ballots), replayed_winners=winners)


def shown_orders(event: Event) -> list[list[str]]:
    """Gives the order in which each ballot showed the candidates, if the event says."""
    shown = event.get("shown")
    if not isinstance(shown, list) or not all(isinstance(order, list) for order in shown):
        return []
    return [_names(order) for order in shown]


def _names(items: list[Any]) -> list[str]:
    return [str(item) for item in items]


def ballots_of(rankings: list[Any]) -> list[list[str]]:
    if all(isinstance(ranking, list) for ranking in rankings):
        return [_names(ranking) for ranking in rankings]
    if any(isinstance(ranking, list | dict) for ranking in rankings):
        raise BadInput("each of its rankings must be a list of candidates, best first")
    # `ledger record rankings=b,a,c` is one ranking.
    return [_names(rankings)]
