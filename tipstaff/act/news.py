"""Remembers what the webhook has been told, and picks out of a cycle's result what it has not."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tipstaff.act.action import Action
from tipstaff.act.cycle_result import CycleResult
from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes, write_privately
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.wording import printable
from tipstaff.store.database import StoreFailure
from tipstaff.store.store import Store
from tipstaff.system.programs import without_program_output
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import store_folder

_TOLD = "judgement.told"
_ORDER = ("failed", "unknown", "done", "planned", "withheld", "deferred")


class ToldFault(Struct):
    text: str
    seen_on: date
    place: str = ""
    """The checkout that has it. Another host's good cycle says nothing about this one's token."""


class ToldNews(Struct, kw_only=True):
    """What the webhook knows to be the case."""

    by_rule: dict[str, list[str]] = {}
    """Findings, and what became of their actions. Each begins with the finding's fingerprint."""
    faults: list[ToldFault] = []
    unsent: list[tuple[str, str]] = []
    """Lines that no later cycle would repeat, and that the webhook did not take."""


class NewsLine(Struct):
    text: str
    about: str = ""
    """The task or pull request to link to."""
    repeats: bool = True
    """Whether the next cycle would have this to say too."""


class CycleCheckout(Struct):
    """The checkout in which a cycle ran."""

    place: str
    today: date
    has_run_before: bool
    """A throwaway runner has not, and will not be there to see its fault end."""


def news(outcome: CycleResult, told: ToldNews, checkout: CycleCheckout) -> tuple[list[NewsLine], ToldNews]:
    """Gives what is new, and what will have been told once that is sent."""
    findings = [it for it in outcome.findings if it.level in VIOLATIONS]
    by_rule = _still_true(outcome, told, {finding.fingerprint for finding in findings})
    known = {key for keys in told.by_rule.values() for key in keys}

    def is_new(finding: Finding | None, what: str) -> bool:
        key = f"{finding.fingerprint if finding else ''} {what}"
        by_rule.setdefault(_rule_of(finding), set()).add(key)
        return key not in known

    lines, faults = _about_faults(outcome, told, checkout)
    lines += [NewsLine(text, about, repeats=False) for text, about in told.unsent]
    lines += [NewsLine(f"recovered: {text}", repeats=False) for text in outcome.recoveries]
    for action in sorted(outcome.actions, key=lambda action: _ORDER.index(action.status)):
        happened = action.status in ("done", "unknown")
        if happened or is_new(action.finding, f"{action.status} {action.verb} {action.target}"):
            lines.append(NewsLine(printable(_describe(action)), action.target, repeats=not happened))
    if outcome.acted:
        lines.append(NewsLine(f"undo: tipstaff act undo --cycle {outcome.cycle}", repeats=False))
    lines += [
        NewsLine(f"{it.level}: {it.subject} ({it.kind}): {without_program_output(it.message)}", it.subject)
        for it in findings
        if is_new(it, str(it.level))
    ]
    return lines, ToldNews(
        by_rule={rule: sorted(keys) for rule, keys in by_rule.items() if keys}, faults=faults
    )


def _rule_of(finding: Finding | None) -> str:
    return finding.rule.partition("@")[0] if finding else ""


def _still_true(outcome: CycleResult, told: ToldNews, found: set[str]) -> dict[str, set[str]]:
    """Drops the findings that are over. Their rule must have seen all, or an outage would repeat them."""
    checked = outcome.checked
    unsure = {rule.id for rule in checked.rules} - checked.complete if checked else told.by_rule.keys()
    return {
        rule: {key for key in keys if rule in unsure or key.partition(" ")[0] in found}
        for rule, keys in told.by_rule.items()
    }


def _about_faults(
    outcome: CycleResult, told: ToldNews, checkout: CycleCheckout
) -> tuple[list[NewsLine], list[ToldFault]]:
    now = {
        _fault_key(text): text
        for text in (printable(without_program_output(it)) for _, it in outcome.problems)
    }
    faults = {_fault_key(fault.text): fault for fault in told.faults}
    lines = [
        NewsLine(f"error: {text} (in {checkout.place})") for key, text in now.items() if key not in faults
    ]
    for key, text in now.items():
        known = faults.get(key, ToldFault(text, checkout.today))
        place = known.place or (checkout.place if checkout.has_run_before else "")
        faults[key] = ToldFault(known.text, checkout.today, place)
    lasting = now.keys() | {_fault_key(outcome.switched_off)}
    gone = [
        faults.pop(key).text
        for key, fault in list(faults.items())
        if outcome.checked and key not in lasting and _could_be_seen(fault, checkout)
    ]
    return [*lines, *map(NewsLine, _recovered(gone, list(now.values())))], list(faults.values())


def _could_be_seen(fault: ToldFault, checkout: CycleCheckout) -> bool:
    """Tells whether this cycle would have met the fault. A host that is silent for a whole day is gone."""
    return fault.place in ("", checkout.place) or (checkout.today - fault.seen_on).days > 1


def _fault_key(fault: str) -> str:
    """Gives what stays the same of a fault when a time, a count or a port in it changes."""
    return re.sub(r"\d+", "", fault.partition("  fix: ")[0])


def _recovered(gone: list[str], present: list[str]) -> Iterator[str]:
    """Yields a line for each fault that is gone, unless its source now fails in another way."""
    failing = {text.partition(": ")[0] for text in present}
    for text in gone:
        if text.partition(": ")[0] not in failing:
            yield f"recovered, this is no longer so: {text.partition('  fix: ')[0]}"


def _describe(action: Action) -> str:
    status = "would have" if action.status == "planned" else action.status
    reason = without_program_output(action.obstacle or action.cause)
    return f"{status}: {action.verb} {action.target} ({action.kind}): {reason}"


class NewsMemory:
    """Keeps what the webhook has been told: in the store for every host, and here for when that is down."""

    def __init__(self, context: Context, store: Store | None) -> None:
        self._path, self._store = os.path.join(store_folder(context.repo), "told.json"), store
        self._stored = self._from_store()
        self.has_run_before = os.path.exists(self._path)
        own, is_ahead = self._from_file()
        self.told = own if self._stored is None else self._stored
        if is_ahead:
            self.told = replace(self.told, faults=own.faults, unsent=own.unsent)

    def _from_store(self) -> ToldNews | None:
        with suppress(StoreFailure, msgspec.ValidationError):
            if self._store:
                return msgspec.convert(
                    self._store.last_named(_TOLD, self._store.database.now()) or {}, ToldNews
                )
        return None

    def _from_file(self) -> tuple[ToldNews, bool]:
        """Gives this checkout's copy, and whether the store has yet to hear of it."""
        with suppress(OSError, ParseError, msgspec.DecodeError):
            return msgspec.json.decode(read_bytes(self._path), type=tuple[ToldNews, bool])
        return ToldNews(), False

    def keep(self, told: ToldNews) -> None:
        is_stored = told == self._stored
        with suppress(StoreFailure):
            if self._store and not is_stored:
                self._store.record(_TOLD, **msgspec.to_builtins(told))
                is_stored = True
        with suppress(OSError):
            write_privately(self._path, msgspec.json.encode((told, not is_stored)))
