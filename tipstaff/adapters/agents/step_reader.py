"""What the readers of steps share. Each agent has one, as `Steps` in its module `NAME_steps`."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from tipstaff.adapters.agents.protocol import Reader, logged_time
from tipstaff.model.session import COMPACTION, INTERRUPTED, Step
from tipstaff.model.times import EPOCH
from tipstaff.sessions.steps import answer_step, finish_call, prompt_step

_MOST_PENDING = 200


class StepReader(Reader, kw_only=True):
    at: datetime = EPOCH
    reply: int = 0
    calls: int = 0
    pending: dict[str, int] = {}
    """The number of each call that has no result yet, by the agent's id for the call."""
    steps: list[Step] = []

    def read(self, row: bytes) -> None:
        """Add the row's steps. ValueError if it is damaged."""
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
        self._add(step)
        if len(self.pending) > _MOST_PENDING:
            del self.pending[next(iter(self.pending))]

    def unknown_arguments(self) -> dict[str, int]:
        """For a call whose arguments the log leaves out. Nothing shows that it repeats another."""
        return {"call": self.calls}

    def awaited(self, call_id: str) -> Step | None:
        if number := self.pending.get(call_id):
            for step in reversed(self.steps):
                if step.number == number:
                    return step
        return None

    def finish(self, call_id: str, output: str, failed: bool, interrupted: bool = False) -> None:
        step = self.awaited(call_id)
        self.pending.pop(call_id, None)
        if step and interrupted:
            step.outcome = INTERRUPTED
        elif step:
            finish_call(step, output, failed)

    def _add(self, step: Step) -> None:
        step.at, step.actor, step.reply = self.at, self.actor, self.reply
        self.steps.append(step)


def canonical(arguments: dict[str, Any], ignored: Iterable[str] = ()) -> bytes:
    """Equal for equal calls. `ignored` are the arguments that only describe the call."""
    kept = {name: value for name, value in arguments.items() if name not in ignored}
    return msgspec.json.encode(kept, order="sorted")
