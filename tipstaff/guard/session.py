"""One session: what the guard remembers between calls, what it says, and what it has yet to record."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.formats.text import comparable
from tipstaff.guard import words
from tipstaff.guard.ledger_view import open_impatiently
from tipstaff.guard.locks import locked
from tipstaff.guard.outcome import Outcome
from tipstaff.guard.spending import Place
from tipstaff.model.budgets import SpendTotal
from tipstaff.model.spend_reports import HashedClaim, SpendReport
from tipstaff.model.troubles import ENDED, Trouble
from tipstaff.store import guard_records
from tipstaff.store.guard_records import Intervention
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name
from tipstaff.workspace.trunk_policy import branch_of

_LOCK_WAIT_SECONDS = 0.8


class SessionState(Struct):
    checkout: bytes = b""
    """Where the main agent last worked."""
    place: Place | None = None
    worker: str = ""
    refusals: int = 0
    refused: list[int] = []
    """The last refused payloads. Two settings files may each run the hook for one call."""
    warned: list[str] = []
    """The budgets that the agent was told are nearly spent."""
    unspoken: str = ""
    """A note that waits for a moment at which the agent hears it."""
    loop_notes: int = 0
    watches: dict[str, bytes] = {}
    """Each log's `Watch`, packed, so that only the calls that look for loops load its code."""
    ended: dict[str, str] = {}
    """By agent or subagent: the loop for which it was ended. A person's next message clears it."""
    sent_back: str = ""
    spend: dict[str, SpendTotal] | None = None
    counted: dict[int, int] = {}
    """The size of each of the latest turns that `spend` includes."""
    counted_until: int = 0
    """It includes every turn before this time."""
    claims: list[HashedClaim] = []
    """Those that were reported."""
    new_spend: dict[str, SpendReport] = {}
    """The rows that have changed, and are not yet due to be recorded."""
    recorded_at: float = 0
    has_caught_up: bool = False
    """Whether the logs of sessions that had no hooks were looked through."""
    unrecorded_spend: dict[str, SpendReport] = {}
    unrecorded: list[Intervention] = []
    troubles: list[tuple[str, str]] = []
    """The kind and the subagent of each that is not over."""
    unrecorded_troubles: list[Trouble] = []


class Session:
    def __init__(self, context: Context, hooks: AgentHooks, event: HookEvent, outcome: Outcome) -> None:
        self.context, self.hooks, self.event, self.outcome = context, hooks, event, outcome
        self._name = cache_name("session", event.agent, event.session)
        self.state = SessionState()
        self.is_kept = False
        """False if the event names no session, or another call is busy with it."""

    def peek(self) -> SessionState:
        return self.context.cache.load(self._name, SessionState) or SessionState()

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self.event.session:
            yield
            return
        with locked(self.context.cache, self._name, _LOCK_WAIT_SECONDS) as is_locked:
            if is_locked is None:
                self.outcome.add_fault("cache", f"{self.context.cache.folder} cannot be written")
            self.is_kept, self.state = bool(is_locked), self.peek()
            yield

    def save(self) -> None:
        if self.is_kept:
            self.context.cache.save(self._name, self.state)

    def record(self) -> None:
        """What cannot be written now is tried again at the next call."""
        state = self.state
        if not (state.refusals or state.ended):
            self.end_trouble(ENDED)
        if self.is_kept and (state.unrecorded or state.unrecorded_spend or state.unrecorded_troubles):
            reports = state.unrecorded_spend.values()
            commits = {branch: self._committed_at(branch) for branch in {it.branch for it in reports}}
            spend = [replace(it, committed_at=commits[it.branch]) for it in reports]
            with open_impatiently(self.context, write=True) as store:
                guard_records.record(store, spend, state.unrecorded, state.unrecorded_troubles)
            state.unrecorded, state.unrecorded_spend, state.unrecorded_troubles = [], {}, []
            self.save()

    def _committed_at(self, branch: str) -> int:
        """Give the time of the branch's last commit, which no other machine knows until it is pushed."""
        tip = f"refs/heads/{branch}" if branch else "HEAD"
        seconds = self.context.repo.ask("log", "-1", "--no-show-signature", "--format=%ct", tip, "--") or ""
        return int(min(int(seconds), time.time())) * 10**6 if seconds.isdigit() else 0

    def begin_trouble(self, kind: str, subagent: str = "", pattern: str = "") -> None:
        """Let every machine know of a loop, a false claim or the session's end."""
        if (kind, subagent) not in self.state.troubles:
            self.state.troubles.append((kind, subagent))
        self._log_trouble(kind, subagent, pattern, ongoing=True)

    def end_trouble(self, kind: str, subagent: str = "") -> None:
        if (kind, subagent) in self.state.troubles:
            self.state.troubles.remove((kind, subagent))
            self._log_trouble(kind, subagent, "", ongoing=False)

    def _log_trouble(self, kind: str, subagent: str, pattern: str, *, ongoing: bool) -> None:
        state, branch = self.state, comparable(branch_of(self.context.repo) or "")
        state.unrecorded_troubles.append(
            Trouble(
                at=self.context.now,
                session=self.event.session,
                agent=self.event.agent,
                kind=kind,
                ongoing=ongoing,
                pattern=pattern,
                subagent=subagent,
                branch=branch,
                task_id=state.place.task if state.place and state.place.branch == branch else "",
                worker=state.worker,
            )
        )

    def speak(self) -> None:
        if self.state.unspoken and self.is_kept:
            self.note(self.state.unspoken)
            self.state.unspoken = ""

    def note(self, text: str) -> None:
        answer = self.outcome.answer
        answer.note = f"{answer.note}\n{words.from_tipstaff(text)}".lstrip()
        self._log("note", text)

    def send_back(self, text: str) -> None:
        self.outcome.answer.send_back = words.from_tipstaff(text)
        self._log("sent_back", text)

    def end(self, reason: str, *, log: bool = True, logged_as: str = "") -> None:
        self.outcome.answer.ending = words.ending(reason)
        if log:
            self._log("ended" if self.hooks.can_end_session else "refused", logged_as or reason)
            self.begin_trouble(ENDED)

    def _log(self, kind: str, reason: str) -> None:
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
