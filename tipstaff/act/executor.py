"""The only way to a verb: within the budget, on a fresh read, between an intent and a result."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from threading import Event

from tipstaff.act.action import REMARKS, Action, Withheld
from tipstaff.act.budget import DAY, ActionBudget
from tipstaff.act.checker import ActionChecker
from tipstaff.act.commands import run_command
from tipstaff.act.targets import Targets, View
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.base import TargetChange
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted, few
from tipstaff.store.audit import load_audit, read_audit, write_intent, write_result
from tipstaff.store.database import StoreFailure
from tipstaff.store.opening import store_url
from tipstaff.store.store import Store


class Executor:
    def __init__(
        self, checker: ActionChecker, store: Store | None, report: Callable[[Action], None], stopping: Event
    ) -> None:
        """With no store, it only plans."""
        self.checker = checker
        self._store = store
        self._report = report
        self._stopping = stopping
        self._context = context = checker.context
        self._latest_start = context.now + context.policy.minutes("act.jitter_minutes")
        self._spent = [entry for entry in load_audit(context) if entry.at >= context.now - DAY]
        self._not_counted = {e.id for e in load_audit(context) if e.misdated or e.at < context.now - DAY}
        self._reported: set[tuple[str, str]] = set()

    def now(self) -> datetime:
        return self._store.database.now() if self._store else self._context.now

    @property
    def budget(self) -> ActionBudget:
        return ActionBudget(self._context.policy, self._spent)

    def run(self, together: Sequence[Action], reserve: int = 0) -> None:
        """Takes all of these actions or defers them all, and leaves `reserve` of the budget."""
        due = [action for action in together if self.check(action, self.checker.snapshot)]
        if due and (obstacle := self.obstacle(len(due), reserve)):
            for action in due:
                action.defer(obstacle)
        else:
            self.wait_for(len(due) + reserve if due else 0)
            for action in due:
                self.take(action)
        for action in together:
            self.report(action)

    def report(self, action: Action) -> None:
        key = (action.verb, action.target)
        if action.status in ("deferred", "withheld") and (key in self._reported or not action.obstacle):
            return
        self._reported.add(key)
        self._report(action)

    def check(self, action: Action, view: View) -> AuditEntry | None:
        try:
            return self.checker.check(action, view)
        except Withheld as withheld:
            action.withhold(withheld)
        except StoreFailure:
            raise
        except TipstaffError as error:
            action.fail(f"it could not be read again: {error.message}")
        return None

    def obstacle(self, count: int, reserve: int = 0) -> str:
        """Says why this many actions cannot be taken in this cycle, or nothing."""
        if self._stopping.is_set():
            return "tipstaff was asked to stop"
        window = self.budget.actions
        if self.checker.undo or self._comes_in_time(count + reserve):
            return ""
        if self._comes_in_time(count):
            return f"{counted(reserve, 'action')} of the budget must stay in reserve for the fleet"
        room_at = window.has_room_at(count, self._context.now)
        limit = f"the limit of {counted(window.limit, 'action')} an hour"
        needed = f"{count} actions that go together" if count > 1 else "it"
        return f"{limit} leaves no room for {needed}" + (f" until {format_time(room_at)}" if room_at else "")

    def _comes_in_time(self, count: int) -> bool:
        room_at = self.budget.actions.has_room_at(count, self._context.now)
        return room_at is not None and (room_at <= self._latest_start or room_at <= self.now())

    def wait_for(self, count: int) -> None:
        if not self._store or self.checker.undo:
            return
        while (room_at := self.budget.actions.has_room_at(count, now := self.now())) and room_at > now:
            if (seconds := (room_at - now).total_seconds()) >= 60:
                REMARKS.warning(f"waiting {format_age(room_at - now)} for the budget to return")
            if self._stopping.wait(seconds):
                return

    def take(self, action: Action) -> None:
        """Takes one action. The caller has seen to the budget, which is checked again under a lock."""
        view = self.checker.targets.for_one_decision() if self._store else self.checker.snapshot
        entry = self.check(action, view)
        if entry is None:
            if self._store and action.status == "failed":
                self._record_failure(self._store, action)
            return
        if self._store is None:
            entry.status = "done"
            self._spent.append(entry)
            changed = VERBS[entry.action].changes(entry)
        elif self._commit_to(self._store, entry):
            changed = self._carry_out(self._store, action, entry)
        else:
            action.defer("the budget is spent")
            return
        action.entry, action.reach = entry, self._limits_of_reach(entry, changed)
        for change in changed:
            change.note(self.checker.snapshot, entry.facts.tag)

    def _record_failure(self, store: Store, action: Action) -> None:
        """Records an attempt that ended at the fresh read, since that is an attempt too."""
        try:
            entry = self.checker.check(action, self.checker.snapshot)
        except (Withheld, TipstaffError):
            return
        with store.database.writing():
            if self._commit_to(store, entry):
                write_result(store, entry, "failed", action.obstacle)
                action.entry = entry

    def _commit_to(self, store: Store, entry: AuditEntry) -> bool:
        """Writes the intent, unless the budget has no room for it."""
        with store.database.writing():
            now = store.database.now()
            self._spent = [e for e in read_audit(store, since=now - DAY) if e.id not in self._not_counted]
            verb, budget = VERBS[entry.action], self.budget
            fits = budget.actions.left(now) and (not verb.counts_as_redeploy or budget.redeploys.left(now))
            if not (fits or entry.undo):
                return False
            for change in verb.changes(entry):
                change.verb.prepare_store(store, change.target)
            write_intent(store, entry)
        self._spent.append(entry)
        return True

    def _carry_out(self, store: Store, action: Action, entry: AuditEntry) -> list[TargetChange]:
        """Makes the action's changes and records its result. Gives those that were made."""
        verb = VERBS[entry.action]
        errors: list[str] = []
        changed = []
        if verb.on_fleet and verb.has_command(self._context.policy):
            _attempt(partial(run_command, self._context, verb, entry.target, entry), errors)
        if not errors:
            for change in verb.changes(entry):
                prefix = f"{change.target}: " if verb.on_fleet else ""
                if _attempt(partial(self._make, change, entry), errors, prefix):
                    changed.append(change)
        verb.keep_only(entry, changed)
        if errors:
            action.fail(few(errors))
        elif changed or not entry.source:
            action.status = "done"
        else:
            action.withhold(Withheld("someone else changed it first"))
        write_result(store, entry, "noop" if action.status == "withheld" else action.status, action.obstacle)
        return changed

    def _make(self, change: TargetChange, entry: AuditEntry) -> bool:
        """Makes one change. False if the target was no longer as expected, and nothing was changed."""
        verb, here = change.verb, self.checker.targets
        has_command = verb.has_command(self._context.policy)
        if change.is_unseen(here, entry):
            if has_command:
                run_command(self._context, verb, change.target, entry)
            return True
        there = change.where_to_make(here, entry)
        if (has_command or not verb.source_checks_state) and change.progress(there, entry) != "due":
            return False
        if has_command:
            run_command(self._context, verb, change.target, entry)
            changed = True
            if change.progress(there, entry) == "due":
                change_source(there, change, entry)
        else:
            changed = change_source(there, change, entry)
        # The change that this one reverses may have been merged into our own copy since.
        if there is not here and change.is_due_in(here, entry):
            change_source(here, change, entry)
        return changed

    def _limits_of_reach(self, entry: AuditEntry, changed: list[TargetChange]) -> str:
        """Says how far these stops and holds go, unless every worker that they are for hears of them."""
        limits = []
        if not store_url() and any(change.verb.needs_the_guard for change in changed):
            limits.append(
                "without a shared store, a stop or a hold reaches only the guards in this clone and its"
                " worktrees; for other clones, set TIPSTAFF_STORE in each"
            )
        if limit := VERBS[entry.action].limit_of_reach(self._context.policy, entry):
            limits.append(limit)
        return ". ".join(limits)


def change_source(targets: Targets, change: TargetChange, entry: AuditEntry) -> bool:
    """Calls the verb's change, as nothing else does. The entry's intent must be in the audit record."""
    verb, source = change.verb, targets.source(change.source)
    if not isinstance(source, verb.control):
        fix = f"name a command under act.commands.{verb.name}"
        raise Unavailable(f"{change.source} cannot {verb.name}", fix=fix)
    return verb.change(source, change, entry)


def _attempt(step: Callable[[], object], errors: list[str], prefix: str = "") -> object:
    try:
        return step()
    except StoreFailure:
        raise
    except TipstaffError as error:
        errors.append(prefix + error.message + (f" (fix: {error.fix})" if error.fix else ""))
        return False
