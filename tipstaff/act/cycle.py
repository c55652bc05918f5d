"""One cycle: recover, check, release, intervene."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from threading import Event

from tipstaff.act.action import FLEET_VERBS, REMARKS, Action
from tipstaff.act.backpressure import Backpressure
from tipstaff.act.budget import ActionBudget
from tipstaff.act.closing import fetch_branches
from tipstaff.act.cycle_log import record_cycle, record_rehearsal, sources_read_before
from tipstaff.act.cycle_result import CycleResult
from tipstaff.act.drafting import Drafter
from tipstaff.act.executor import Executor
from tipstaff.act.planning import failing_last, interventions, licensing
from tipstaff.act.recovery import recover
from tipstaff.act.redeploy import Redeploy
from tipstaff.act.releases import Releases
from tipstaff.act.snapshot import Snapshot
from tipstaff.act.trusted_config import TrustedConfig, refuse_throwaway_disk
from tipstaff.engine.check import ENGINE, Result, check
from tipstaff.errors import EXIT_REFUSED, Invalid, Refused, Skip, TipstaffError
from tipstaff.knowledge.lessons import propose_lessons
from tipstaff.model.events import OWN_ACTOR, time_of
from tipstaff.model.wording import with_fix
from tipstaff.records.sources import expected_sources
from tipstaff.records.work import load_work
from tipstaff.store.audit import GOOD_CYCLE, REHEARSAL, cycle_event, load_audit, read_audit
from tipstaff.store.opening import open_store, run_store, store_exists, store_url
from tipstaff.store.rows import AUDIT_EVENTS
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

_LOCK_POLL_SECONDS = 0.1
_POLLS_BEFORE_SAYING_SO = 30


def new_cycle_id(now: datetime) -> str:
    return f"{now:%Y%m%dT%H%M%S}-{os.urandom(2).hex()}"


@contextmanager
def locked_store(authority: TrustedConfig, stopping: Event) -> Iterator[Store]:
    with open_store(authority.context(), write=True) as store:
        polls = 0
        while not store.database.take_cycle_lock():
            if (polls := polls + 1) == _POLLS_BEFORE_SAYING_SO:
                REMARKS.warning("waiting for another run of act to end")
            if stopping.wait(_LOCK_POLL_SECONDS):
                raise Refused("stopped while waiting for another run of act")
        store.database.verify()
        yield store


def settle(authority: TrustedConfig, store: Store, report: Callable[[Action], None]) -> list[str]:
    """Puts right what earlier runs left. Gives a line for each action of theirs that needed no change."""
    # An earlier run's clock may have been ahead.
    store.redate_all(lambda event: event["event"] in AUDIT_EVENTS or event.get("actor") == OWN_ACTOR)
    return recover(context_on(authority, store), store, report)


def context_on(authority: TrustedConfig, store: Store) -> Context:
    context = authority.context(store.database.now())
    context.provide(run_store, store)
    return context


class Cycle:
    def __init__(
        self,
        authority: TrustedConfig,
        outcome: CycleResult,
        report: Callable[[Action], None],
        stopping: Event,
    ) -> None:
        self._authority = authority
        self._outcome = outcome
        self._report = report
        self._stopping = stopping
        self.store: Store | None = None
        """Once the cycle has it, under its lock."""

    def plan(self, now: datetime | None) -> None:
        self._authority.require_sound()
        self._say_what_is_ignored(exit_code=0)
        self._say_if_switched_off()
        self._run(self._drafter(self._authority.context(now)), None)

    def rehearse(self, opened: ExitStack) -> None:
        """Plans, and keeps the plans in the ledger."""
        outcome = self._outcome
        self._authority.require_sound()
        self._say_what_is_ignored(exit_code=0)
        self._say_if_switched_off()
        store = self.store = opened.enter_context(locked_store(self._authority, self._stopping))
        context = context_on(self._authority, store)
        context.provide(cycle_event, REHEARSAL)
        drafter = self._drafter(context)
        self._run(drafter, None)
        record_rehearsal(store, drafter, outcome.actions, context.now)
        outcome.last_good_cycle = None if outcome.failed else context.now

    def apply(self, opened: ExitStack) -> None:
        authority, outcome = self._authority, self._outcome
        if refusal := authority.switched_off():
            raise refusal
        if authority.is_out_of_touch:
            raise Refused("the newest policy and tasks cannot be fetched with --offline, so nothing was done")
        authority.require_sound()
        if not store_url():
            refuse_throwaway_disk()
        self._say_what_is_ignored(EXIT_REFUSED)
        store = self.store = opened.enter_context(locked_store(authority, self._stopping))
        outcome.recoveries += settle(authority, store, self._note)
        if good := store.last_named(GOOD_CYCLE, store.database.now()):
            outcome.last_good_cycle = time_of(good)
        drafter = self._drafter(context_on(authority, store))
        record_cycle(store, drafter)
        self._run(drafter, store)
        self._propose_lessons(drafter.context, store)
        if not outcome.failed:
            outcome.last_good_cycle = time_of(store.record(GOOD_CYCLE, cycle=outcome.cycle))

    def _say_if_switched_off(self) -> None:
        if refusal := self._authority.switched_off():
            self._outcome.switched_off = refusal.message
            REMARKS.warning(with_fix(f"--apply would do nothing: {refusal.message}", refusal.fix))

    def _say_what_is_ignored(self, exit_code: int) -> None:
        authority = self._authority
        authority.require_no_strays()
        if authority.is_out_of_touch:
            REMARKS.warning("the trunk was not fetched, so its policy and tasks may have changed")
        for path in authority.ignored_edits():
            REMARKS.warning(f"{path} differs from the trunk's, which is the one that act goes by")
        self._outcome.problems += [(exit_code, message) for message in authority.lack_of_trust()]

    def _drafter(self, context: Context) -> Drafter:
        self._outcome.cycle = new_cycle_id(context.now)
        # A store that cannot be read is reported as the source that it is.
        with suppress(TipstaffError):
            if store_exists(context) and (self.store or not context.offline):
                context.provide(expected_sources, sources_read_before(context))
        with suppress(TipstaffError, Skip):
            if failure := fetch_branches(context, load_work(context).pull_requests):
                REMARKS.warning(failure)
        return Drafter(self._check(context), self._outcome.cycle)

    def _run(self, drafter: Drafter, store: Store | None) -> None:
        outcome = self._outcome
        executor = Executor(drafter, store, self._note, self._stopping)

        def read_again() -> Snapshot:
            return Snapshot(context_on(self._authority, store)) if store else drafter.snapshot

        _intervene(executor, drafter.result, read_again)
        budget: ActionBudget = executor.budget
        outcome.actions_left = budget.actions.left(executor.now())
        outcome.redeploys_left = budget.redeploys.left(executor.now())

    def _check(self, context: Context) -> Result:
        result = check(context, to_act=True)
        self._outcome.checked = result
        for finding in result.findings:
            if finding.level == "ERROR":
                self._outcome.problems.append(
                    (finding.exit_code, with_fix(f"{finding.subject}: {finding.message}", finding.fix))
                )
            elif finding.level == "FAIL" and (finding.rule == ENGINE or finding.category == "doctrine"):
                # A waiver or a rule that does not parse might have forbidden what the rest allows.
                raise Invalid(f"{finding.message}; nothing was done", fix=finding.fix)
            elif finding.kind in ("source_skipped", "store_shared"):
                REMARKS.warning(f"{finding.subject}: {finding.message}")
        return result

    def _note(self, action: Action) -> None:
        self._outcome.actions.append(action)
        self._report(action)

    def _propose_lessons(self, context: Context, store: Store) -> None:
        try:
            for path in propose_lessons(context, [entry for entry in read_audit(store) if not entry.part_of]):
                REMARKS.warning(f"proposed a lesson for review: {path}")
        except (TipstaffError, OSError) as error:
            REMARKS.warning(f"no lesson could be proposed: {error}")


def _intervene(executor: Executor, result: Result, read_again: Callable[[], Snapshot]) -> None:
    entries = load_audit(result.context)
    releases = Releases(result, executor.drafter.snapshot).due()
    for action in releases:
        if not action.went_ahead:
            executor.report(action)
    groups = [[action] for action in releases if action.went_ahead] + interventions(result.findings)
    groups = failing_last(groups, entries)
    while groups and groups[0][0].reverses:
        executor.run(groups.pop(0))

    for_redeploy = licensing(result.findings, "redeploy")
    for_pause = [f for f in licensing(result.findings, "pause_fleet") if not licensing([f], "redeploy")]
    sequence = Redeploy(executor, for_redeploy) if for_redeploy else None
    sequence = sequence if sequence and sequence.can_begin() else None
    backpressure = Backpressure(executor, for_pause[0]) if for_pause else None
    reserve = (len(FLEET_VERBS) if sequence else 0) + bool(backpressure and backpressure.needs_reserve())
    for group in groups:
        executor.run(group, reserve)
    if sequence:
        sequence.run()
    if backpressure:
        backpressure.run(read_again)
