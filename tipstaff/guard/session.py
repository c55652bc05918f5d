"""What the guard remembers of one session between calls, and what it has yet to put in the ledger."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.guard.ledger_view import guard_store, open_impatiently
from tipstaff.guard.spending import Place
from tipstaff.model.budgets import Spent, added_up, catch_up
from tipstaff.store import guard_records
from tipstaff.store.guard_records import Intervention
from tipstaff.store.opening import store_exists
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name

_LOCK_WAIT_SECONDS = 0.8


class SessionState(Struct):
    checkout: bytes = b""
    """Where the main agent last worked."""
    place: Place | None = None
    refusals: int = 0
    refused: list[int] = []
    """The last refused payloads. Two settings files may each run the hook for one call."""
    warned: list[str] = []
    """The budgets that the agent was told are nearly spent."""
    unspoken: str = ""
    """A note that waits for a moment at which the agent hears it."""
    loop_notes: int = 0
    ended: dict[str, str] = {}
    """By agent or subagent: the loop for which it was ended. A person's next message clears it."""
    sent_back: str = ""
    spend: dict[str, Spent] | None = None
    counted_at: float = 0
    has_caught_up: bool = False
    """Whether the logs of sessions that had no hooks were looked through."""
    unrecorded_spend: dict[str, Spent] = {}
    unrecorded: list[Intervention] = []


class Session:
    def __init__(self, context: Context, event: HookEvent) -> None:
        self.context, self.event = context, event
        self._name = cache_name("session", event.agent, event.session)
        self.state = SessionState()
        self.is_kept = False
        """False if there is no session to speak of, or another call is busy with it."""

    def peek(self) -> SessionState:
        return self.context.cache.load(self._name, SessionState) or SessionState()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """An agent makes calls in parallel."""
        if not self.event.session:
            yield
            return
        path = os.path.join(self.context.cache.folder or "", f"{self._name}.lock")
        lock = None
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            lock = os.open(path, os.O_CREAT | os.O_RDONLY, 0o666)
        try:
            self.is_kept = lock is not None and _take(lock)
            self.state = self.peek()
            yield
        finally:
            if lock is not None:
                os.close(lock)

    def save(self) -> None:
        if self.is_kept:
            self.context.cache.save(self._name, self.state)

    def log(self, kind: str, reason: str) -> None:
        event = self.event
        self.state.unrecorded.append(
            Intervention(
                at=self.context.now,
                session=event.session,
                agent=event.agent,
                kind=kind,
                reason=reason,
                subagent=event.subagent,
            )
        )

    def count_spend(self, place: Place, *, with_ledger: bool) -> None:
        """What is new in the transcript is put down to this place."""
        event, state = self.event, self.state
        if not (self.is_kept and os.path.exists(event.transcript)):
            return
        from tipstaff.adapters.agents.spend import session_costs

        totals = added_up(
            Spent(
                session=event.session,
                agent=event.agent,
                day=key.day,
                branch=place.branch,
                task_id=place.task,
                model=key.model,
                tokens=cost.tokens,
                cache_read_tokens=cost.cache_read_tokens,
                usd=cost.usd or 0.0,
                unpriced_tokens=cost.unpriced_tokens,
            )
            for key, cost in session_costs(self.context, event.agent, event.transcript).items()
        )
        if state.spend is None:
            # The cache is disposable, and what was put down to an earlier branch must not be counted again.
            known = with_ledger and store_exists(self.context)
            rows = guard_records.recorded_spend(guard_store(self.context), event.session) if known else []
            state.spend = {row.key: row for row in rows if row.session == event.session}
        state.unrecorded_spend |= {row.key: row for row in catch_up(state.spend, totals)}
        state.counted_at = time.time()

    def count_others(self, place: Place) -> None:
        """Sessions that ran without hooks spent from the same task's and day's budgets."""
        from tipstaff.records.budgets import unrecorded_spend

        self.state.has_caught_up = True
        subjects = (place.task or place.branch, self.context.now.date().isoformat())
        known = guard_records.recorded_spend(guard_store(self.context)) if store_exists(self.context) else []
        if rows := unrecorded_spend(self.context, known, self.event.session, subjects):
            with open_impatiently(self.context, write=True) as store:
                guard_records.record(store, rows, ())

    def record(self) -> None:
        """What cannot be written now is tried again at the next call."""
        state = self.state
        if self.is_kept and (state.unrecorded or state.unrecorded_spend):
            with open_impatiently(self.context, write=True) as store:
                guard_records.record(store, state.unrecorded_spend.values(), state.unrecorded)
            state.unrecorded, state.unrecorded_spend = [], {}


def _take(lock: int) -> bool:
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.005)
    return False
