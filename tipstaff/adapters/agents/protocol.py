"""What tipstaff needs of a coding agent's log. Each agent's module has one `AGENT`.

A line is decoded once, by the agent's row schema. That row goes to its `TurnReader`, and, where the steps are
wanted, to its `StepReader`. The fields of both are what later rows depend on, and are kept in the bookmark.
"""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from tipstaff.adapters.agents.rows import logged_time
from tipstaff.model.session import COMPACTION, INTERRUPTED, RUN, Step
from tipstaff.model.times import EPOCH, microseconds
from tipstaff.sessions.steps import answer_step, finish_call, note_exit_code, place_call, prompt_step
from tipstaff.sessions.task_claims import TaskClaim

Stamp = tuple[int, int, int, int]
"""Differs whenever a log does. The second number is the log's size, and the third when it was written."""

_MOST_PENDING = 200


class Turn(Struct, gc=False):
    """One answer of a model. Turns with the same id are the same turn, in whichever log they stand."""

    id: str
    model: str
    input: int = 0
    """Neither read from the cache nor written to it."""
    cache_write: int = 0
    output: int = 0
    cache_read: int = 0
    calls: int = 0
    long_cache_write: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""
    replay_id: str = ""
    """How a fork's copy of this turn is known, where unrelated turns may look the same by chance."""
    tier: str = ""
    """The terms that it was served on, if they are not the standard ones. `tiers` names them."""


class TurnReader(Struct, kw_only=True, omit_defaults=True):
    """Reads whose log this is, where the agent works, and what each turn costs."""

    session: str = ""
    actor: str = ""
    """The subagent's id, if the whole log is a subagent's."""
    folder: str = ""
    first_folder: str = ""
    at: int = 0
    """The time of the last row, in microseconds since 1970."""
    started_at: int = 0
    copied_until: int = 0
    """What is older than this is marked as a copy of another session's history."""
    branch: str = ""
    commit: str = ""
    ancestors: tuple[str, ...] = ()
    """The sessions or subagents that it is a fork of."""
    claims: list[TaskClaim] = []

    def begin(self, path: str) -> None:
        """Takes what the log's path tells, before its first row."""
        self.session = os.path.basename(path).partition(".")[0]

    def skim(self, line: bytes) -> bool:
        """Says whether the line plainly holds no turn. It is then decoded only for its steps."""
        return False

    def read(self, row: Any, line: bytes) -> Iterable[Turn]:
        """Gives the row's turns, made at `at` and in `folder`. Raises ValueError if the row is damaged."""
        raise NotImplementedError

    def set_time(self, timestamp: str | None) -> None:
        if timestamp:
            self.at = microseconds(logged_time(timestamp))
            self.started_at = self.started_at or self.at


class StepReader(Struct, kw_only=True, omit_defaults=True):
    """Reads what was said and done."""

    actor: str = ""
    """Whose the next steps are."""
    at: datetime = EPOCH
    folder: str = ""
    branch: str = ""
    reply: int = 0
    calls: int = 0
    pending: dict[str, int] = {}
    """The number of each call that has no result yet, by the agent's id for the call."""
    steps: list[Step] = []

    def read(self, row: Any, log: TurnReader) -> None:
        """Adds the row's steps, after `log` has read it. Raises ValueError if the row is damaged."""
        raise NotImplementedError

    def set_time(self, timestamp: str | None) -> None:
        if timestamp:
            self.at = logged_time(timestamp)

    def add_prompt(self, text: str) -> None:
        if text.strip():
            self._add(prompt_step(text))

    def add_answer(self, text: str) -> None:
        if text.strip():
            self._add(answer_step(text))

    def add_compaction(self) -> None:
        self._add(Step(COMPACTION))

    def add_call(self, call_id: str, step: Step) -> None:
        self.calls += 1
        step.number = self.pending[call_id] = self.calls
        place_call(step, self.folder, self.branch)
        self._add(step)
        if len(self.pending) > _MOST_PENDING:
            del self.pending[next(iter(self.pending))]

    def unknown_arguments(self) -> dict[str, int]:
        """Stands for arguments that the log leaves out. Nothing shows that such a call repeats another."""
        return {"call": self.calls}

    def _awaited(self, call_id: str) -> Step | None:
        if number := self.pending.get(call_id):
            for step in reversed(self.steps):
                if step.number == number:
                    return step
        return None

    def finish(
        self, call_id: str, output: str, failed: bool, interrupted: bool = False, code: object = None
    ) -> None:
        """Ends a call. `code` is a command's exit code, as the log has it."""
        step = self._awaited(call_id)
        self.pending.pop(call_id, None)
        if step and interrupted:
            step.outcome = INTERRUPTED
        elif step:
            # A reader that knows better, from the row itself, has set it already.
            step.seconds = step.seconds or max(0, int((self.at - step.at).total_seconds()))
            if step.folder and step.action == RUN:
                step.ended_at = step.ended_at or max(self.at, step.at)
            finish_call(step, output, failed)
            note_exit_code(step, code)

    def _add(self, step: Step) -> None:
        step.at, step.actor, step.reply = self.at, self.actor, self.reply
        self.steps.append(step)


class Home(Struct, frozen=True):
    """Where an agent keeps its logs."""

    usual: str
    variable: str
    parts: tuple[str, ...]
    """Those files and folders of it that hold logs."""
    below_variable: str = ""
    """Its name within the folder that the variable names, if that is not the home itself."""

    @property
    def described(self) -> str:
        return f"${self.variable}/{self.below_variable}".rstrip("/") + f", else {self.usual}"


class LoggedAgent(Struct, frozen=True, kw_only=True):
    name: str
    """Its key under `sources:` in the policy."""
    title: str
    home: Home
    passed_over: tuple[str, ...] = ()
    """The names of folders that hold many files and no log."""
    logs_in: Callable[[str, Stamp], dict[str, Stamp]]
    """The logs that a file is or holds: none for a file of another kind."""
    rows_of: Callable[[str], Iterable[bytes] | None] = lambda _: None
    """The rows of a log that must be read whole. None for JSON lines, which are read on from a bookmark."""
    recognises: Callable[[dict[str, Any]], bool]
    """Whether a row, or a whole JSON document, is this agent's."""
    row: type[Struct]
    """The schema of every row."""
    turns: type[TurnReader]
    steps: type[StepReader]
    is_noise: Callable[[bytes], bool] = lambda _: False
    """Whether a line plainly holds neither a turn nor a step."""
    holds_usage: Callable[[bytes], bool] = lambda _: True
    """Whether a line that cannot be read may have held a turn."""
    companions: Callable[[str], list[str]] = lambda _: []
    """The folders that hold the other logs of the session whose main log this is."""
    logs_every_branch: bool = False
    """Whether its log follows a change of branch. For the others, git's reflog must tell."""
    last_wins: bool = False
    """Whether a turn that is written again replaces the earlier one. If not, each count's maximum stands."""
