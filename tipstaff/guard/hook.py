"""Answers one event of an agent's hooks: reads the inputs, decides, sends the answer, and then records."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent
from tipstaff.formats.files import open_privately
from tipstaff.git.repo import Repo, repos_in
from tipstaff.guard.decision import GuardDecision, Inputs, SessionState, decide
from tipstaff.guard.inputs import InputReader, is_reading
from tipstaff.guard.ledger_view import open_with_short_timeout
from tipstaff.guard.locks import locked
from tipstaff.guard.reply import (
    HEARS_CALLS,
    TESTS_TURNS,
    TOO_SLOW,
    Faults,
    Reply,
    Send,
    TestedTurn,
    add_fault,
    session_mark,
    surviving,
)
from tipstaff.model.work import LEDGER
from tipstaff.store import guard_records
from tipstaff.store.outages import record_outage, record_silence
from tipstaff.workspace.context import Context

_LOCK_WAIT_SECONDS = 0.8


def answer_hook(
    hooks: AgentHooks, event: HookEvent, agent: str | None, send: Send, tested: TestedTurn | None = None
) -> None:
    """Send the answer before anything is recorded, and again afterwards in case recording failed."""
    reply = Reply()
    with ExitStack() as after_sending:
        with surviving(reply.faults, "guard"):
            if repos := _repos_of(event):
                reader = InputReader(hooks, event, agent, repos)
                # The last to close SQLite folds its log away, which every later call would else read whole.
                after_sending.callback(reader.close)
                try:
                    _answer(reader, reply, send, tested)
                finally:
                    reader.context.cache.flush()
        send(reply, True)


def trace_store_fault(event: HookEvent, reply: Reply) -> None:
    """Leave the trace that `doctor` reports, in each repository that the event concerns."""
    went_ahead = event.moment == "before_call" and not reply.answer.refusal
    for repo in {repo.common_dir: repo for repo in _repos_of(event)}.values():
        if LEDGER in reply.faults:
            record_outage(repo, reply.faults[LEDGER], unchecked_call=went_ahead)
        else:
            record_silence(repo, reply.faults[TOO_SLOW])


def home_repo(event: HookEvent) -> Repo | None:
    """Give the call's worktree or, if that is another repository's, the one that the session began in."""
    repos = _repos_of(event)
    return next((it for it in repos if it.common_dir == repos[-1].common_dir), None)


def _repos_of(event: HookEvent) -> list[Repo]:
    """Find the worktree that the call is made in, and the one that the session began in."""
    # Hooks that were installed for the user also run outside any repository.
    return repos_in(event.folder or ".", event.home_folder)


def _answer(reader: InputReader, reply: Reply, send: Send, tested: TestedTurn | None) -> None:
    if reader.tests_turns:
        _mark_as_tested(reader.event)
    if reader.is_plainly_allowed():
        return
    # The stops are read outside the lock, so that a slow read of a transcript cannot hold them up.
    worktree = reader.answering_worktree()
    with _session_lock(reader, reply.faults) as is_remembered:
        inputs, faults = reader.read(worktree, tested, is_remembered=is_remembered)
        reply.faults |= faults
        decision = _decide_despite_faults(inputs, reply.faults)
        reply.answer, state = decision.answer, decision.state
        reply.is_halted = inputs.standing.blocked
        reply.concerns_tests = inputs.awaits_tests or _begins_changes(reader, reply)
        # No call waits for its spend to be written. The end of a turn does, and tells of a failure.
        is_last = reader.event.moment in ("before_call", "after_call") and not state.unrecorded_interventions
        is_heard = send(reply, is_last)
        # What came too late is not remembered, so the next call says it again.
        if is_remembered and (is_heard or reply.answer == HookAnswer()):
            _save(reader, state)
            with surviving(reply.faults, LEDGER):
                _record(reader, state)
        reader.context.cache.flush()


def _mark_as_tested(event: HookEvent) -> None:
    for subject in (TESTS_TURNS, HEARS_CALLS) if event.moment == "before_call" else (TESTS_TURNS,):
        if path := session_mark(event.session, subject):
            with suppress(OSError):
                os.close(open_privately(path))


def _begins_changes(reader: InputReader, reply: Reply) -> bool:
    """Say whether the files or the time must be noted now, for the tests at the end of the turn."""
    event = reader.event
    if event.moment == "start":
        return reader.tests_turns
    may_work = event.moment == "before_call" and not (reply.is_halted or reply.answer.refusal)
    if not (may_work and reader.tests_turns) or is_reading(event):
        return False
    from tipstaff.guard.turns.start import has_news  # It is of no use without `verify.on_stop`.

    with surviving(reply.faults, "tests"):
        return has_news(reader.context, reader.hooks, event)
    return False


@contextmanager
def _session_lock(reader: InputReader, faults: Faults) -> Iterator[bool]:
    """Lock the session's state, and give whether it may be saved."""
    if not reader.event.session:
        yield False
        return
    with locked(reader.context.cache, reader.state_name, _LOCK_WAIT_SECONDS) as is_locked:
        if is_locked is None:
            add_fault(faults, "cache", f"{reader.context.cache.folder} cannot be written")
        yield bool(is_locked)


def _decide_despite_faults(inputs: Inputs, faults: Faults) -> GuardDecision:
    """Decide without the agent's steps if a rule fails on them."""
    with surviving(faults, "steps"):
        return decide(inputs)
    return decide(replace(inputs, turn=None))


def _save(reader: InputReader, state: SessionState) -> None:
    reader.context.cache.save(reader.state_name, state)
    reader.context.cache.flush()


def _record(reader: InputReader, state: SessionState) -> None:
    """Write to the ledger what the state has waiting. If that fails, the next event tries again."""
    meter, session = state.meter, reader.event.session
    reports = list(meter.unrecorded.values()) if meter.is_due else []
    if not (reports or state.unrecorded_interventions or state.unrecorded_troubles):
        return
    branches = {it.branch for it in reports if it.session == session}
    commits = {branch: _committed_at(reader.context, branch) for branch in branches}
    reports = [
        replace(it, committed_at=commits[it.branch]) if it.session == session else it for it in reports
    ]
    with open_with_short_timeout(reader.context, write=True) as store:
        guard_records.record(store, reports, state.unrecorded_interventions, state.unrecorded_troubles)
    if meter.is_due:
        meter = replace(meter, unrecorded={}, is_due=False)
    _save(reader, replace(state, meter=meter, unrecorded_interventions=(), unrecorded_troubles=()))


def _committed_at(context: Context, branch: str) -> int:
    """Give the time of the branch's last commit, which no other machine knows until it is pushed."""
    tip = f"refs/heads/{branch}" if branch else "HEAD"
    seconds = context.repo.ask("log", "-1", "--no-show-signature", "--format=%ct", tip, "--") or ""
    return int(min(int(seconds), time.time())) * 10**6 if seconds.isdigit() else 0
