"""Gathers the verdicts and rankings that the rules look at."""

from typing import Any

from tipstaff.errors import TipstaffError
from tipstaff.model.events import Event
from tipstaff.model.judge import Verdict, is_replacement, recorded_co_generators
from tipstaff.model.work import LEDGER
from tipstaff.records.sources import read_holding
from tipstaff.store.opening import run_store, store_exists, store_url
from tipstaff.workspace.context import Context, Record

_TEXTS = ("attempt", "gate_type", "generator", "generator_model", "judge", "judge_model", "outcome")
_OPTIONAL_TEXTS = ("id", "ts", "prompt", "profile", "artifact_kind", "rubric_id", "scope", "commit")


def _ledger_events(context: Context, name: str) -> list[Event]:
    try:
        unreachable = context.offline and store_url()
        return run_store(context).named(name) if store_exists(context) and not unreachable else []
    except TipstaffError as error:
        context.note_failure(LEDGER, error)
        return []


ranking_events = Record(lambda context: _ledger_events(context, "judge.ranking"))
verdict_events = Record(lambda context: _ledger_events(context, "judge.verdict"))
verdict_sources = Record(lambda context: read_holding(context, "verdicts"))


@Record
def all_verdicts(context: Context) -> list[Verdict]:
    """Each source's in order of time."""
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
