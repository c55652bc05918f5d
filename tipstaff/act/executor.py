"""The only way to a verb: within the budget, on a fresh read, between an intent and a result."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from threading import Event

from tipstaff.act.action import REMARKS, Action, Withheld
from tipstaff.act.budget import DAY, ActionBudget
from tipstaff.act.changes import Change, View, changes_of, with_members
from tipstaff.act.commands import run_command
from tipstaff.act.drafting import Drafter
from tipstaff.errors import TipstaffError
from tipstaff.model.audit import AuditEntry
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted, few
from tipstaff.store.audit import load_audit, read_audit, write_intent, write_result
from tipstaff.store.database import StoreFailure
from tipstaff.store.store import Store


class Executor:
    def __init__(
        self, drafter: Drafter, store: Store | None, report: Callable[[Action], None], stopping: Event
    ) -> None:
        """With no store it only plans."""
        self.drafter = drafter
        self._store = store
        self._report = report
        self._stopping = stopping
        self._context = context = drafter.context
        self._patience = context.now + context.policy.minutes("act.jitter_minutes")
        self._spent = [entry for entry in load_audit(context) if entry.at >= context.now - DAY]
        self._not_counted = {e.id for e in load_audit(context) if e.misdated or e.at < context.now - DAY}
        self._reported: set[tuple[str, str]] = set()

    def now(self) -> datetime:
        return self._store.database.now() if self._store else self._context.now

    @property
    def budget(self) -> ActionBudget:
        return ActionBudget(self._context.policy, self._spent)

    def run(self, together: Sequence[Action], reserve: int = 0) -> None:
        """Take all of these actions or defer them all, and leave `reserve` of the budget."""
        due = [action for action in together if self.draft(action, self.drafter.snapshot)]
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

    def draft(self, action: Action, view: View) -> AuditEntry | None:
        try:
            return self.drafter.draft(action, view)
        except Withheld as withheld:
            action.withhold(withheld)
        except StoreFailure:
            raise
        except TipstaffError as error:
            action.fail(f"it could not be read again: {error.message}")
        return None

    def obstacle(self, count: int, reserve: int = 0) -> str:
        """Why this many actions cannot be taken in this cycle, or nothing."""
        if self._stopping.is_set():
            return "tipstaff was asked to stop"
        window = self.budget.actions
        if self.drafter.undo or self._comes_in_time(count + reserve):
            return ""
        if self._comes_in_time(count):
            return f"{counted(reserve, 'action')} of the budget must stay in reserve for the fleet"
        room_at = window.has_room_at(count, self._context.now)
        limit = f"the limit of {counted(window.limit, 'action')} an hour"
        needed = f"{count} actions that go together" if count > 1 else "it"
        return f"{limit} leaves no room for {needed}" + (f" until {format_time(room_at)}" if room_at else "")

    def _comes_in_time(self, count: int) -> bool:
        room_at = self.budget.actions.has_room_at(count, self._context.now)
        return room_at is not None and (room_at <= self._patience or room_at <= self.now())

    def wait_for(self, count: int) -> None:
        if not self._store or self.drafter.undo:
            return
        while (room_at := self.budget.actions.has_room_at(count, now := self.now())) and room_at > now:
            if (seconds := (room_at - now).total_seconds()) >= 60:
                REMARKS.warning(f"waiting {format_age(room_at - now)} for the budget to return")
            if self._stopping.wait(seconds):
                return

    def take(self, action: Action) -> None:
        """One action. The caller has made sure of the budget; it is checked again under the store's lock."""
        view = self.drafter.targets.for_one_decision() if self._store else self.drafter.snapshot
        entry = self.draft(action, view)
        if entry is None:
            if self._store and action.status == "failed":
                self._record_failure(self._store, action)
            return
        if self._store is None:
            entry.status = "done"
            self._spent.append(entry)
            changed = changes_of(entry)
        elif self._commit_to(self._store, entry):
            changed = self._carry_out(self._store, action, entry)
        else:
            action.defer("the budget is spent")
            return
        action.entry, action.reach = entry, self.drafter.targets.reach_of(changed, entry)
        for change in changed:
            self.drafter.snapshot.note(change, entry.facts.tag)

    def _record_failure(self, store: Store, action: Action) -> None:
        """An attempt that ended at the fresh read is an attempt too."""
        try:
            entry = self.drafter.draft(action, self.drafter.snapshot)
        except (Withheld, TipstaffError):
            return
        with store.database.writing():
            if self._commit_to(store, entry):
                write_result(store, entry, "failed", action.obstacle)
                action.entry = entry

    def _commit_to(self, store: Store, entry: AuditEntry) -> bool:
        with store.database.writing():
            now = store.database.now()
            self._spent = [e for e in read_audit(store, since=now - DAY) if e.id not in self._not_counted]
            budget = self.budget
            fits = budget.actions.left(now) and (entry.action != "redeploy" or budget.redeploys.left(now))
            if not (fits or entry.undo):
                return False
            for change in changes_of(entry):
                # A restart that is dated in the future must not seem to reverse this action.
                if change.verb.endswith("_task"):
                    store.redate(f"task/{change.target}")
            write_intent(store, entry)
        self._spent.append(entry)
        return True

    def _carry_out(self, store: Store, action: Action, entry: AuditEntry) -> list[Change]:
        targets = self.drafter.targets
        is_of_fleet = entry.action in ("pause_fleet", "resume_fleet")
        errors: list[str] = []
        changed = []
        if entry.action == "redeploy" or (is_of_fleet and targets.has_command(entry.action)):
            _attempt(lambda: run_command(self._context, entry.action, entry.target, entry), errors)
        for change in [] if errors else changes_of(entry):
            prefix = f"{change.target}: " if is_of_fleet else ""
            if _attempt(partial(targets.carry_out, change, entry), errors, prefix):
                changed.append(change)
        if is_of_fleet:
            entry.facts = with_members(entry.facts, changed)
        if errors:
            action.fail(few(errors))
        elif changed or not entry.source:
            action.status = "done"
        else:
            action.withhold(Withheld("someone else changed it first"))
        write_result(store, entry, "noop" if action.status == "withheld" else action.status, action.obstacle)
        return changed


def _attempt(step: Callable[[], object], errors: list[str], prefix: str = "") -> object:
    try:
        return step()
    except StoreFailure:
        raise
    except TipstaffError as error:
        errors.append(prefix + error.message + (f" (fix: {error.fix})" if error.fix else ""))
        return False
