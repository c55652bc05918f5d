"""The records of what judges have said: verdicts, rankings, their audits, and the vendors that can judge."""

from typing import Any, NoReturn

from msgspec.structs import replace

from tipstaff.errors import Skip, TipstaffError
from tipstaff.judge.audit_inputs import outcomes_of, pairs_of
from tipstaff.judge.identity import vendor_of
from tipstaff.judge.locations import OWN_TEAMS, team_files
from tipstaff.judge.replay import replay_rankings, rescore, review_verdicts
from tipstaff.judge.rubrics import scan_rubrics
from tipstaff.judge.settings import settings_for_rules
from tipstaff.judge.teams import JudgeTeam, scan_teams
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
from tipstaff.model.wording import with_fix
from tipstaff.model.work import LEDGER
from tipstaff.records.sources import read_holding
from tipstaff.store.opening import run_store, skip_if_offline, store_exists, store_url
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk_policy import on_trunk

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
    return review_verdicts(settings_for_rules(_trunk(context).policy), verdicts)


@Record
def load_scored_verdicts(context: Context) -> list[ScoredVerdict]:
    verdicts = load_verdicts(context)
    rubrics, problems = scan_rubrics(context, _trunk(context).configuration)
    if problems:
        raise problems[0]
    settings = settings_for_rules(_trunk(context).policy)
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
    outcomes = outcomes_of(
        review_verdicts(settings_for_rules(_trunk(context).policy), _all_verdicts(context))
    )
    pairs = pairs_of(_ranking_events(context), verdict_events(context))
    return audit_judges(pairs, outcomes) or _skip(context, _NOTHING_TO_AUDIT)


@Record
def load_judge_vendors(context: Context) -> list[Vendor]:
    at_gates = [verdict for verdict in _all_verdicts(context) if not verdict.commit]
    if not (team_files(context.tree, OWN_TEAMS) or at_gates or _ranking_events(context)):
        raise Skip(f"no pipeline uses gates: no verdicts on files, no rankings, and nothing in {OWN_TEAMS}")
    trunk = _trunk(context)
    settings, teams = settings_for_rules(trunk.policy), scan_teams(context, context.tree, OWN_TEAMS).values()
    stages = [stage for team in teams if isinstance(team, JudgeTeam) for stage in team.stages]
    named = [(it.generator, it.generator_model) for it in at_gates]
    named += [(it.generator, it.generator_model) for it in stages]
    generators = {vendor_of(settings, *it) for it in set(named)}
    return [replace(it, may_generate=it.vendor in generators) for it in readiness(trunk, settings)]


def _trunk(context: Context) -> Context:
    """Skips the rule where the trunk's settings cannot be had. A branch's own must not stand in."""
    try:
        return on_trunk(context)
    except TipstaffError as error:
        raise Skip(with_fix(f"not checked: {error.message}", error.fix)) from None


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
        rubric_ids=tuple(event.get("rubric_ids") or ()),
    )


def _skip(context: Context, reason: str) -> NoReturn:
    """Skips for this reason, unless the real one is that --offline kept the store from being read."""
    skip_if_offline(context)
    raise Skip(reason)
