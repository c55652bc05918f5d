"""One cycle: recover, check, release, intervene."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Event

from msgspec import Struct

from tipstaff.act.action import FLEET_VERBS, REMARKS, Action
from tipstaff.act.authority import Authority, refuse_throwaway_disk
from tipstaff.act.backpressure import Backpressure
from tipstaff.act.budget import Budget
from tipstaff.act.drafting import Drafter
from tipstaff.act.executor import Executor
from tipstaff.act.planning import failing_last, interventions, licensing
from tipstaff.act.recovery import recover
from tipstaff.act.redeploy import Redeploy
from tipstaff.act.releases import Releases
from tipstaff.act.snapshot import Snapshot
from tipstaff.engine.check import ENGINE, Result, check
from tipstaff.errors import EXIT_REFUSED, Invalid, Refused, TipstaffError, worst_exit
from tipstaff.knowledge.lessons import propose_lessons
from tipstaff.model.events import OWN_ACTOR, time_of
from tipstaff.model.finding import Finding
from tipstaff.model.stalls import stalled_tasks
from tipstaff.model.wording import with_fix
from tipstaff.records.past_actions import noticed_reversal, reverser
from tipstaff.store.audit import CYCLE, GOOD_CYCLE, load_audit, read_audit, write_reversal
from tipstaff.store.opening import open_store, run_store, store_url
from tipstaff.store.rows import AUDIT_EVENTS
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

_LOCK_POLL_SECONDS = 0.1
_POLLS_BEFORE_SAYING_SO = 30


class Outcome(Struct):
    """What a cycle came to. It is filled in as it goes, so that it is there even after an error."""

    cycle: str = ""
    actions: list[Action] = []
    findings: list[Finding] = []
    problems: list[tuple[int, str]] = []
    """An exit code and a message each."""
    actions_left: int | None = None
    redeploys_left: int | None = None
    last_good_cycle: datetime | None = None
    webhook_url: str = ""
    webhook_seconds: float = 30

    def exit_code(self, applied: bool = True) -> int:
        of_actions = [action.exit_code for action in self.actions] if applied else []
        codes = [code for code, _ in self.problems] + of_actions
        return worst_exit(codes) or max(codes, default=0)

    @property
    def acted(self) -> bool:
        """Whether this cycle has something to undo. What it finished for an earlier one is that one's."""
        return any(it.status == "done" and it.entry and it.entry.cycle == self.cycle for it in self.actions)

    @property
    def failed(self) -> bool:
        return bool(self.problems) or any(action.status in ("failed", "unknown") for action in self.actions)


def new_cycle_id(now: datetime) -> str:
    return f"{now:%Y%m%dT%H%M%S}-{os.urandom(2).hex()}"


@contextmanager
def locked_store(authority: Authority, stopping: Event, report: Callable[[Action], None]) -> Iterator[Store]:
    with open_store(authority.context(), write=True) as store:
        polls = 0
        while not store.engine.take_cycle_lock():
            if (polls := polls + 1) == _POLLS_BEFORE_SAYING_SO:
                REMARKS.warning("waiting for another run of act to end")
            if stopping.wait(_LOCK_POLL_SECONDS):
                raise Refused("stopped while waiting for another run of act")
        store.engine.verify()
        # An earlier run's clock may have been ahead.
        store.redate_all(lambda event: event["event"] in AUDIT_EVENTS or event.get("actor") == OWN_ACTOR)
        recover(context_on(authority, store), store, report)
        yield store


def context_on(authority: Authority, store: Store) -> Context:
    context = authority.context(store.engine.now())
    context.provide(run_store, store)
    return context


class Cycle:
    def __init__(
        self, authority: Authority, outcome: Outcome, report: Callable[[Action], None], stopping: Event
    ) -> None:
        self._authority = authority
        self._outcome = outcome
        self._report = report
        self._stopping = stopping

    def plan(self, now: datetime | None) -> None:
        self._say_what_is_ignored(exit_code=0)
        self._run(self._authority.context(now), None)

    def apply(self) -> None:
        authority, outcome = self._authority, self._outcome
        outcome.webhook_url = authority.policy["act.webhook_url"]
        outcome.webhook_seconds = authority.policy["act.command_timeout_seconds"]
        if not authority.policy["act.enabled"]:
            raise Refused(f"act.enabled is false ({authority.policy.origin('act.enabled')})")
        if not store_url():
            refuse_throwaway_disk()
        self._say_what_is_ignored(EXIT_REFUSED)
        with locked_store(authority, self._stopping, self._note) as store:
            if good := store.last_named(GOOD_CYCLE, store.engine.now()):
                outcome.last_good_cycle = time_of(good)
            context = context_on(authority, store)
            self._run(context, store)
            self._propose_lessons(context, store)
            if not outcome.failed:
                outcome.last_good_cycle = time_of(store.record(GOOD_CYCLE, cycle=outcome.cycle))

    def _say_what_is_ignored(self, exit_code: int) -> None:
        authority = self._authority
        authority.require_no_strays()
        for path in authority.ignored_edits():
            REMARKS.warning(f"{path} differs from the trunk's, which is the one that act goes by")
        for key in authority.untrusted:
            effect = (
                "the verbs that it adds are not used" if key == "act.allow" else "the shipped value applies"
            )
            message = f"{key} in {authority.policy.path} is not trusted, so {effect}"
            self._outcome.problems.append((exit_code, f"{message}  fix: read it, then: tipstaff trust"))

    def _run(self, context: Context, store: Store | None) -> None:
        outcome = self._outcome
        outcome.cycle = new_cycle_id(context.now)
        result = self._check(context)
        drafter = Drafter(result, outcome.cycle)
        if store:
            _record_what_was_seen(context, store, drafter)
        executor = Executor(drafter, store, self._note, self._stopping)

        def read_again() -> Snapshot:
            return Snapshot(context_on(self._authority, store)) if store else drafter.snapshot

        _intervene(executor, result, read_again)
        budget: Budget = executor.budget
        outcome.actions_left = budget.actions.left(executor.now())
        outcome.redeploys_left = budget.redeploys.left(executor.now())

    def _check(self, context: Context) -> Result:
        result = check(context, to_act=True)
        self._outcome.findings = result.findings
        for finding in result.findings:
            if finding.level == "ERROR":
                self._outcome.problems.append(
                    (finding.exit_code, with_fix(f"{finding.subject}: {finding.message}", finding.fix))
                )
            elif finding.level == "FAIL" and (finding.rule == ENGINE or finding.category == "doctrine"):
                # A waiver or a rule that does not parse might have forbidden what the rest allows.
                raise Invalid(f"{finding.message}; nothing was done", fix=finding.fix)
            elif finding.kind == "source_skipped":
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


def _record_what_was_seen(context: Context, store: Store, drafter: Drafter) -> None:
    work = drafter.snapshot.work
    with store.engine.writing():
        for entry in load_audit(context):
            if entry.in_force and (since := noticed_reversal(entry, work, context)):
                write_reversal(store, entry, since, reverser(entry, context))
        store.record(CYCLE, cycle=drafter.cycle, stalled=stalled_tasks(work, context.policy, context.now))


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
