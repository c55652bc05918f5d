"""One cycle: recover, check, release, intervene, and leave a record for the next."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from threading import Event

import msgspec

from tipstaff.act.action import REMARKS, Action
from tipstaff.act.checker import ActionChecker
from tipstaff.act.closing import fetch_branches
from tipstaff.act.cycle_result import CycleResult
from tipstaff.act.executor import Executor
from tipstaff.act.fleet_steps import REDEPLOY_STEPS, Backpressure, RedeploySequence
from tipstaff.act.planning import Releases, failing_last, interventions, licensing
from tipstaff.act.recovery import recover
from tipstaff.act.targets import Snapshot
from tipstaff.act.trusted_config import Provided, TrustedConfig, refuse_throwaway_disk
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.fleet import PauseFleet, Redeploy
from tipstaff.engine.check import ENGINE, Result, check
from tipstaff.errors import EXIT_REFUSED, Invalid, Refused, Skip, TipstaffError
from tipstaff.knowledge.lessons import propose_lessons
from tipstaff.model.events import OWN_ACTOR, time_of
from tipstaff.model.reviews import stalled_tasks
from tipstaff.model.wording import with_fix
from tipstaff.model.work import LEDGER
from tipstaff.records.past_actions import noticed_reversal, reverser
from tipstaff.records.sources import expected_sources, read_sources
from tipstaff.records.work import load_work
from tipstaff.store.audit import (
    CYCLE,
    GOOD_CYCLE,
    REHEARSAL,
    cycle_event,
    load_audit,
    read_audit,
    write_lapse,
    write_plan,
    write_reversal,
)
from tipstaff.store.opening import open_store, run_store, store_exists, store_url
from tipstaff.store.rows import AUDIT_EVENTS
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

_PLAN = "{0.status} {0.verb} {0.kind} {0.target}"
_LOCK_POLL_SECONDS = 0.1
_POLLS_BEFORE_SAYING_SO = 30


def new_cycle_id(now: datetime) -> str:
    return f"{now:%Y%m%dT%H%M%S}-{os.urandom(2).hex()}"


@contextmanager
def locked_store(config: TrustedConfig, stopping: Event) -> Iterator[Store]:
    with open_store(config.context(), write=True) as store:
        polls = 0
        while not store.database.take_cycle_lock():
            if (polls := polls + 1) == _POLLS_BEFORE_SAYING_SO:
                REMARKS.warning("waiting for another run of act to end")
            if stopping.wait(_LOCK_POLL_SECONDS):
                raise Refused("stopped while waiting for another run of act")
        store.database.verify()
        yield store


def recover_earlier_runs(config: TrustedConfig, store: Store, report: Callable[[Action], None]) -> list[str]:
    """Puts right what earlier runs left. Gives a line for each action of theirs that needed no change."""
    # An earlier run's clock may have been ahead.
    store.redate_all(lambda event: event["event"] in AUDIT_EVENTS or event.get("actor") == OWN_ACTOR)
    return recover(context_on(config, store), store, report)


def context_on(config: TrustedConfig, store: Store) -> Context:
    return config.context(store.database.now(), {run_store: store})


class Cycle:
    def __init__(
        self,
        config: TrustedConfig,
        outcome: CycleResult,
        report: Callable[[Action], None],
        stopping: Event,
    ) -> None:
        self._config = config
        self._outcome = outcome
        self._report = report
        self._stopping = stopping
        self.store: Store | None = None
        """Once the cycle has it, under its lock."""

    def plan(self, now: datetime | None) -> None:
        self._config.require_sound()
        self._say_what_is_ignored(exit_code=0)
        self._say_if_switched_off()
        self._run(self._checker(now, {}), None)

    def rehearse(self, opened: ExitStack) -> None:
        """Plans, and keeps the plans in the ledger."""
        outcome = self._outcome
        self._config.require_sound()
        self._say_what_is_ignored(exit_code=0)
        self._say_if_switched_off()
        store = self.store = opened.enter_context(locked_store(self._config, self._stopping))
        now = store.database.now()
        checker = self._checker(now, {run_store: store, cycle_event: REHEARSAL})
        self._run(checker, None)
        _record_rehearsal(store, checker, outcome.actions)
        outcome.last_good_cycle = None if outcome.failed else now

    def apply(self, opened: ExitStack) -> None:
        config, outcome = self._config, self._outcome
        if refusal := config.switched_off():
            raise refusal
        if config.is_out_of_touch:
            raise Refused("the newest policy and tasks cannot be fetched with --offline, so nothing was done")
        config.require_sound()
        if not store_url():
            refuse_throwaway_disk()
        self._say_what_is_ignored(EXIT_REFUSED)
        store = self.store = opened.enter_context(locked_store(config, self._stopping))
        outcome.recoveries += recover_earlier_runs(config, store, self._note)
        if good := store.last_named(GOOD_CYCLE, store.database.now()):
            outcome.last_good_cycle = time_of(good)
        checker = self._checker(store.database.now(), {run_store: store})
        _record_cycle(store, checker)
        self._run(checker, store)
        self._propose_lessons(checker.context, store)
        if not outcome.failed:
            outcome.last_good_cycle = time_of(store.record(GOOD_CYCLE, cycle=outcome.cycle))

    def _say_if_switched_off(self) -> None:
        if refusal := self._config.switched_off():
            self._outcome.switched_off = refusal.message
            REMARKS.warning(with_fix(f"--apply would do nothing: {refusal.message}", refusal.fix))

    def _say_what_is_ignored(self, exit_code: int) -> None:
        config = self._config
        config.require_no_misplaced_settings()
        if config.is_out_of_touch:
            REMARKS.warning("the trunk was not fetched, so its policy and tasks may have changed")
        for path in config.ignored_edits():
            REMARKS.warning(f"{path} differs from the trunk's, which is the one that act goes by")
        self._outcome.problems += [(exit_code, message) for message in config.lack_of_trust()]

    def _checker(self, now: datetime | None, provided: Provided) -> ActionChecker:
        """Runs the rules, and gives the checker for what they license."""
        context = self._config.context(now, provided)
        self._outcome.cycle = new_cycle_id(context.now)
        # A store that cannot be read is reported as the source that it is.
        with suppress(TipstaffError):
            if store_exists(context) and (self.store or not context.offline):
                known: Provided = {
                    run_store: run_store(context),
                    expected_sources: _sources_read_before(context),
                }
                context = self._config.context(context.now, provided | known)
        with suppress(TipstaffError, Skip):
            if failure := fetch_branches(context, load_work(context).pull_requests):
                REMARKS.warning(failure)
        return ActionChecker(self._check(context), self._outcome.cycle)

    def _run(self, checker: ActionChecker, store: Store | None) -> None:
        outcome = self._outcome
        executor = Executor(checker, store, self._note, self._stopping)

        def read_again() -> Snapshot:
            return Snapshot(context_on(self._config, store)) if store else checker.snapshot

        _intervene(executor, checker.result, read_again)
        budget = executor.budget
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
    releases = Releases(result, executor.checker.snapshot).due()
    for action in releases:
        if not action.went_ahead:
            executor.report(action)
    groups = [[action] for action in releases if action.went_ahead] + interventions(result.findings)
    groups = failing_last(groups, entries)
    while groups and groups[0][0].reverses:
        executor.run(groups.pop(0))

    for_redeploy = licensing(result.findings, Redeploy)
    for_pause = [f for f in licensing(result.findings, PauseFleet) if not licensing([f], Redeploy)]
    sequence = RedeploySequence(executor, for_redeploy) if for_redeploy else None
    sequence = sequence if sequence and sequence.can_begin() else None
    backpressure = Backpressure(executor, for_pause[0]) if for_pause else None
    reserve = (len(REDEPLOY_STEPS) if sequence else 0) + bool(backpressure and backpressure.needs_reserve())
    for group in groups:
        executor.run(group, reserve)
    if sequence:
        sequence.run()
    if backpressure:
        backpressure.run(read_again)


def _sources_read_before(context: Context) -> frozenset[str]:
    """Names the sources that earlier cycles read, on whichever machine."""
    store = run_store(context)
    events = [it for name in (CYCLE, REHEARSAL) if (it := store.last_named(name, context.now))]
    if names := _strings_in(max(events, key=time_of, default=None), "sources"):
        return frozenset(names)
    # A cycle that lists none says as much through its actions.
    own = [entry for entry in load_audit(context) if not entry.undo]
    return frozenset(own[-1].facts.read if own else ())


def _strings_in(event: Mapping[str, object] | None, field: str) -> list[str]:
    with suppress(msgspec.ValidationError):
        return msgspec.convert((event or {}).get(field), list[str])
    return []


def _record_cycle(store: Store, checker: ActionChecker) -> None:
    """Records what the sources show of earlier actions, and that this cycle has begun."""
    context, work = checker.context, checker.snapshot.work
    with store.database.writing():
        for entry in (it for it in load_audit(context) if it.in_force):
            if since := noticed_reversal(entry, work, context):
                write_reversal(store, entry, since, reverser(entry, context))
            elif VERBS[entry.action].has_lapsed(checker.inputs, entry):
                write_lapse(store, entry)
        _record_start(store, CYCLE, checker)


def _record_rehearsal(store: Store, checker: ActionChecker, actions: list[Action]) -> None:
    """Keeps each plan that the last rehearsal did not have, so that a week of them can be read."""
    known = set(_strings_in(store.last_named(REHEARSAL, checker.context.now), "plans"))
    with store.database.writing():
        for action in actions:
            if _PLAN.format(action) not in known:
                write_plan(store, checker.as_plan(action))
        _record_start(store, REHEARSAL, checker, plans=[_PLAN.format(action) for action in actions])


def _record_start(store: Store, name: str, checker: ActionChecker, **fields: list[str]) -> None:
    context = checker.context
    states = read_sources(context)
    sources = {LEDGER} | {it.name for it in states if it.reading or it.name in expected_sources(context)}
    stalled = stalled_tasks(checker.snapshot.work, context.policy, context.now)
    store.record(name, cycle=checker.cycle, stalled=stalled, sources=sorted(sources), **fields)
