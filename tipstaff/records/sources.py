"""Finds the sources that are there, and reads each one. One that fails never hides another."""

from contextlib import suppress

from msgspec import Struct

from tipstaff.adapters.source import Reading, Source
from tipstaff.errors import EXIT_CRASH, Skip, TipstaffError, Unavailable, describe_crash
from tipstaff.model.finding import Finding
from tipstaff.model.work import LEDGER
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import SourceSpec, resolve


class SourceState(Struct):
    name: str
    source: Source | None = None
    reading: Reading | None = None
    skipped: str = ""
    failure: str = ""


@Record
def read_sources(context: Context) -> list[SourceState]:
    """Every source of work that was found."""
    return read_holding(context, "work")


@Record
def session_sources(context: Context) -> list[SourceState]:
    return read_holding(context, "sessions")


def read_holding(context: Context, holds: str) -> list[SourceState]:
    return [state for spec in context.sources if spec.holds == holds and (state := _read(context, spec))]


def has_ledger(context: Context) -> bool:
    """Whether our own store was read, and so holds the record of what `act` did."""
    return any(state.name == LEDGER and state.reading for state in read_sources(context))


def detect_source(context: Context, name: str) -> Source | None:
    """One source, unread, to ask about a single record."""
    source: Source | None = None
    if spec := context.registry.sources.get(name):
        with suppress(Skip):
            source = resolve(spec.detect)(context)
    return source


def _read(context: Context, spec: SourceSpec) -> SourceState | None:
    name = spec.name
    enabled = context.policy.get(f"sources.{name}.enabled", "auto")
    if enabled is False:
        return None
    state = SourceState(name)
    try:
        state.source = resolve(spec.detect)(context)
        if state.source and spec.reach == "network" and context.offline:
            raise Skip(f"{name} was not read, because of --offline")
        if state.source:
            if not isinstance(reading := state.source.read(), Reading):
                raise TypeError(f"read gave a {type(reading).__name__}, not a Reading")
            state.reading = reading
        elif enabled is True and context.sees_work_tree:
            raise Unavailable(
                f"sources.{name}.enabled is true in {context.policy.path}, but it was not found"
            )
        else:
            return None
    except Skip as skip:
        state.skipped = str(skip)
        context.note(
            Finding(
                level="SKIP",
                category="sources",
                kind="source_skipped",
                subject=name,
                message=state.skipped,
                reproduce="tipstaff sources",
            )
        )
    except Exception as error:
        failure = (
            error
            if isinstance(error, TipstaffError)
            else _crash(error, context.registry.source_owners.get(name))
        )
        state.failure = failure.message
        context.note_failure(name, failure)
    return state


def _crash(error: Exception, plugin: str | None) -> TipstaffError:
    failure = TipstaffError(
        (f"the plug-in {plugin} " if plugin else "") + f"crashed: {describe_crash(error)}"
    )
    failure.exit_code = EXIT_CRASH
    return failure
