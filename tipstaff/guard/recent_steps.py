"""One agent's last steps, read on from where the previous call stopped."""

import os
import time
from contextlib import suppress

import msgspec

from tipstaff.adapters.agents.harmless.steps import keep_only_harmless
from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.adapters.agents.log_steps import Transcript, read_steps, read_whole_calls
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.guard.loop_tracker import LoopTracker
from tipstaff.guard.session import Session
from tipstaff.model.session import ANSWER, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loops import loops_in
from tipstaff.workspace.stamps import users_cache_path

_KEPT_STEPS = 150
_FLUSH_SECONDS = 0.6
_QUOTED_BYTES = 4_000_000


class RecentSteps:
    def __init__(self, session: Session) -> None:
        self._session, event = session, session.event
        self._event, self._path = event, _log_of(event)
        # The log may have begun in another project, so what was read of it stays out of this repository.
        owner = session.context.repo.common_dir, event.agent, event.session, event.subagent, self._path
        self._name = users_cache_path("steps", *owner)
        self._transcript = session.context.cache.load(self._name, Transcript)
        watch = session.state.watches.get(os.path.basename(self._name))
        self.watch = msgspec.msgpack.decode(watch, type=LoopTracker) if watch else LoopTracker()
        self.steps: list[Step] = []
        self._read()
        if not self.watch.noted and any(loop.ongoing for loop in loops_in(self.steps)):
            self._add_text()

    def _read(self) -> None:
        if not os.path.exists(self._path):
            return
        transcript = read_steps(self._event.agent, self._path, self._transcript, with_text=False)
        self._transcript = transcript
        # Some versions copy a subagent's steps into its parent's log.
        is_subagents = bool(self._event.subagent) and self._event.subagent in os.path.basename(self._path)
        own = [step for step in transcript.steps if is_subagents or step.actor == self._event.subagent]
        self.steps = transcript.steps = last_steps(own)
        self.watch.follow(self.steps)

    def _add_text(self) -> None:
        """Gives the steps the harmless part of their commands and paths, from the end of the log.

        Only a note on a loop or a false claim needs them, so no other call pays for the shell's parser.
        """
        if not (transcript := self._transcript):
            return
        offset = max(0, transcript.bookmark.offset - _QUOTED_BYTES)
        calls = read_whole_calls(self._event.agent, self._path, offset)
        wanted = {step.call for step in self.steps}
        found = {call.call: call for call in calls if call.call in wanted}
        keep_only_harmless(
            [*found.values()], _folder_in(self._session.context.repo, transcript.folder), calls
        )
        for step in self.steps:
            if call := found.get(step.call):
                step.command, step.paths = call.command, call.paths

    def wait_for_answer(self) -> None:
        """An agent writes its log a moment late, and a run of the tests that is missing would change all."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        while not (self.steps and self.steps[-1].kind == ANSWER) and time.monotonic() < deadline:
            time.sleep(0.03)
            self._read()
        if any(marks.RED in step.marks for step in self.steps):
            self._add_text()

    def save(self) -> None:
        """Keeps the steps. The watch is kept with the session, and so only if the agent hears the answer."""
        self._session.context.cache.save(self._name, self._transcript)
        self._session.state.watches[os.path.basename(self._name)] = msgspec.msgpack.encode(self.watch)


def last_steps(steps: list[Step]) -> list[Step]:
    """The end of the current turn, after the prompt that began it."""
    prompt = next((place for place in reversed(range(len(steps))) if steps[place].kind == PROMPT), None)
    if prompt is None:
        return steps[-_KEPT_STEPS:]
    return [steps[prompt], *steps[prompt + 1 :][-_KEPT_STEPS:]]


def _folder_in(repo: Repo, folder: str) -> str:
    """Returns the folder if it is this repository's, and else the root: a note quotes no other's paths."""
    with suppress(BadInput):
        if os.path.isdir(folder) and Repo.discover(folder).common_dir == repo.common_dir:
            return folder
    return repo.root


def _log_of(event: HookEvent) -> str:
    """A hook may name the parent's log, even for a subagent's call."""
    if event.subagent and os.path.exists(event.transcript):
        for top in AGENTS[event.agent].companions(event.transcript):
            for folder, _, names in os.walk(top):
                for name in names:
                    if name.endswith(f"{event.subagent}.jsonl"):
                        return os.path.join(folder, name)
    return event.transcript
