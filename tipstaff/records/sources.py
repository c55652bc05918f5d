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
    """Reads every source of work that is found."""
    return read_holding(context, "work")


@Record
def session_sources(context: Context) -> list[SourceState]:
    return read_holding(context, "sessions")


@Record
def expected_sources(context: Context) -> frozenset[str]:
    """Names the sources whose absence is a failure. `act` provides those that its earlier cycles read."""
    return frozenset()


def read_holding(context: Context, holds: str) -> list[SourceState]:
    return [state for spec in context.sources if spec.holds == holds and (state := _state_of(context, spec))]


@Record
def work_readings(context: Context) -> dict[str, Reading]:
    """Gives, by source, what each source of work holds. One that was not read is left out."""
    return {state.name: state.reading for state in read_sources(context) if state.reading}


def tracker_folders(context: Context) -> tuple[str, ...]:
    """Lists the folders of the trackers' own files, each ending in `/`. A change there is not work."""
    folders = (getattr(state.source, "folder", "") for state in read_sources(context))
    return tuple(f"{folder}/" for folder in folders if folder)


def has_ledger(context: Context) -> bool:
    """Tells whether our own store was read, and so holds the record of what `act` did."""
    return LEDGER in work_readings(context)


def detect_source(context: Context, name: str) -> Source | None:
    """Finds one source without reading it, to ask it about a single record."""
    source: Source | None = None
    if spec := context.registry.sources.get(name):
        with suppress(Skip):
            source = resolve(spec.detect)(context)
    return source


def _state_of(context: Context, spec: SourceSpec) -> SourceState | None:
    name = spec.name
    enabled = context.policy.get(f"sources.{name}.enabled", "auto")
    if enabled is False:
        return None
    state = SourceState(name)
    try:
        try:
            _detect_and_read(context, spec, state)
        except Skip as skip:
            raise _source_lost(name, str(skip)) if name in expected_sources(context) else skip from None
        if state.source is None:
            if name in expected_sources(context):
                raise _source_lost(name, "it was not found")
            if enabled is not True or not context.sees_work_tree:
                return None
            raise Unavailable(
                f"sources.{name}.enabled is true in {context.policy.path}, but it was not found"
            )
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
            else _crash_as_error(error, context.registry.source_owners.get(name))
        )
        state.failure = failure.message
        context.note_failure(name, failure)
    return state


def _detect_and_read(context: Context, spec: SourceSpec, state: SourceState) -> None:
    state.source = resolve(spec.detect)(context)
    if state.source and spec.reach == "network" and context.offline:
        raise Skip(f"{spec.name} was not read, because of --offline")
    if state.source:
        if not isinstance(reading := state.source.read(), Reading):
            raise TypeError(f"read gave a {type(reading).__name__}, not a Reading")
        state.reading = reading


def _source_lost(name: str, cause: str) -> Unavailable:
    fix = f"bring it back, or set sources.{name}.enabled: false in the policy"
    return Unavailable(f"earlier cycles read it, and this one could not: {cause}", fix=fix)


def _crash_as_error(error: Exception, plugin: str | None) -> TipstaffError:
    failure = TipstaffError(
        (f"the plug-in {plugin} " if plugin else "") + f"crashed: {describe_crash(error)}"
    )
    failure.exit_code = EXIT_CRASH
    return failure
