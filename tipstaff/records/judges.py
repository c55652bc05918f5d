"""The records of what judges have said: verdicts, rankings, their audits, and the vendors that can judge."""

from typing import Any, NoReturn

from tipstaff.errors import Skip, TipstaffError
from tipstaff.judge.audit_inputs import outcomes_of, pairs_of
from tipstaff.judge.locations import OWN_TEAMS, team_files
from tipstaff.judge.replay import replay_rankings, rescore, review_verdicts
from tipstaff.judge.rubrics import scan_rubrics
from tipstaff.judge.settings import settings_for_rules
from tipstaff.judge.vendors import readiness
from tipstaff.model.events import Event
from tipstaff.model.judge import (
    JudgedVerdict,
    Ranking,
    ScoredVerdict,
    Vendor,
    Verdict,
    is_replacement,
    recorded_co_generators,
)
from tipstaff.model.judge_audit import JudgeAudit, audit_judges
from tipstaff.model.work import LEDGER
from tipstaff.records.sources import read_holding
from tipstaff.store.opening import run_store, skip_if_offline, store_exists, store_url
from tipstaff.workspace.context import Context, Record

_NOTHING_TO_AUDIT = "no verdict or ranking names its judge's model; `tipstaff judge run` gives some"
_TEXTS = ("attempt", "gate_type", "generator", "generator_model", "judge", "judge_model", "outcome")
_OPTIONAL_TEXTS = ("id", "ts", "prompt", "profile", "artifact_kind", "rubric_id", "scope", "commit")
_ranking_events = Record(lambda context: ledger_events(context, "judge.ranking"))
verdict_events = Record(lambda context: ledger_events(context, "judge.verdict"))
verdict_sources = Record(lambda context: read_holding(context, "verdicts"))


@Record
def load_verdicts(context: Context) -> list[JudgedVerdict]:
    if not (verdicts := _all_verdicts(context)):
        _skip(context, "no verdicts; `tipstaff judge run`, judge.verdict events or pair-programmer give some")
    return review_verdicts(settings_for_rules(context.policy), verdicts)


@Record
def load_scored_verdicts(context: Context) -> list[ScoredVerdict]:
    verdicts = load_verdicts(context)
    rubrics, problems = scan_rubrics(context)
    if problems:
        raise problems[0]
    settings = settings_for_rules(context.policy)
    return [rescore(settings, rubrics, judged.verdict) for judged in verdicts]


@Record
def load_rankings(context: Context) -> list[Ranking]:
    if not (events := _ranking_events(context)):
        _skip(context, "no rankings; `tipstaff judge rank` or judge.ranking events give some")
    return replay_rankings(events)


@Record
def load_judge_audits(context: Context) -> list[JudgeAudit]:
    if not (_all_verdicts(context) or _ranking_events(context)):
        _skip(context, _NOTHING_TO_AUDIT)
    outcomes = outcomes_of(review_verdicts(settings_for_rules(context.policy), _all_verdicts(context)))
    pairs = pairs_of(_ranking_events(context), verdict_events(context))
    return audit_judges(pairs, outcomes) or _skip(context, _NOTHING_TO_AUDIT)


@Record
def load_judge_vendors(context: Context) -> list[Vendor]:
    # A branch shows who made it, so judging one takes only a single ready vendor.
    at_gates = any(not verdict.commit for verdict in _all_verdicts(context))
    if not (team_files(context.tree, OWN_TEAMS) or at_gates or _ranking_events(context)):
        raise Skip(
            f"no gate needs two vendors: no verdicts on files, no rankings, and nothing in {OWN_TEAMS}"
        )
    return readiness(context, settings_for_rules(context.policy))


def ledger_events(context: Context, name: str) -> list[Event]:
    try:
        unreachable = context.offline and store_url()
        return run_store(context).named(name) if store_exists(context) and not unreachable else []
    except TipstaffError as error:
        context.note_failure(LEDGER, error)
        return []


@Record
def _all_verdicts(context: Context) -> list[Verdict]:
    """Lists the verdicts of every source, each source's in order of time."""
    ours = map(_from_event, verdict_events(context))
    readings = (state.reading for state in verdict_sources(context) if state.reading)
    return [*ours, *(verdict for reading in readings for verdict in reading.verdicts)]


def _from_event(event: Event) -> Verdict:
    texts: dict[str, Any] = {name: str(event.get(name) or "") for name in (*_TEXTS, *_OPTIONAL_TEXTS)}
    return Verdict(
        **texts,
        scores=event["scores"],
        escalated=bool(event.get("escalated")),
        last_resort=bool(event.get("last_resort")),
        replaces=is_replacement(event),
        co_generators=recorded_co_generators(event),
    )


def _skip(context: Context, reason: str) -> NoReturn:
    """Skips for this reason, unless the real one is that --offline kept the store from being read."""
    skip_if_offline(context)
    raise Skip(reason)
