"""One agent's last steps, read on from where the previous call stopped."""

import os
import time
from contextlib import suppress

import msgspec

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.index import log_index
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.errors import BadInput
from tipstaff.formats.digests import quick_digest
from tipstaff.git.repo import Repo
from tipstaff.guard.loop_tracker import LoopTracker
from tipstaff.guard.session import Session
from tipstaff.model.session import ANSWER, LEFT_OUT, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loops import loops_in

_KEPT_STEPS = 150
_FLUSH_SECONDS = 0.6


class RecentSteps:
    def __init__(self, session: Session) -> None:
        self._session, event = session, session.event
        self._event, self._path = event, _log_of(event)
        self._name = quick_digest(ascii((event.subagent, self._path)).encode())
        self._first_folder = ""
        watch = session.state.watches.get(self._name)
        self.watch = msgspec.msgpack.decode(watch, type=LoopTracker) if watch else LoopTracker()
        self.steps: list[Step] = []
        self._read()
        if not self.watch.noted and any(loop.ongoing for loop in loops_in(self.steps)):
            self._hide_other_projects()

    def _read(self) -> None:
        if not os.path.exists(self._path):
            return
        index, path = log_index(self._session.context), os.fsencode(self._path)
        log = index.follow(AGENTS[self._event.agent], path, stamp_of(os.stat(path)))
        self._first_folder = log.first_folder
        # Some versions copy a subagent's steps into its parent's log.
        is_subagents = bool(self._event.subagent) and self._event.subagent in os.path.basename(self._path)
        own = [step for step in log.steps() if is_subagents or step.actor == self._event.subagent]
        self.steps = last_steps(own)
        self.watch.follow(self.steps)

    def _hide_other_projects(self) -> None:
        """Takes another project's paths out of the steps, before a note that is recorded here quotes them."""
        repo = self._session.context.repo
        if not _is_in(repo, self._first_folder):
            paths = RepositoryPaths(repo.root)
            for step in self.steps:
                step.command = step.command and harmless_command(step.command, paths)
                step.paths = tuple(path if paths.holds(path) else LEFT_OUT for path in step.paths)

    def wait_for_answer(self) -> None:
        """An agent writes its log a moment late, and a run of the tests that is missing would change all."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        while not (self.steps and self.steps[-1].kind == ANSWER) and time.monotonic() < deadline:
            time.sleep(0.03)
            self._read()
        if any(marks.RED in step.marks for step in self.steps):
            self._hide_other_projects()

    def save(self) -> None:
        """Keeps the watch with the session, and so only if the agent hears the answer."""
        self._session.state.watches[self._name] = msgspec.msgpack.encode(self.watch)


def last_steps(steps: list[Step]) -> list[Step]:
    """The end of the current turn, after the prompt that began it."""
    prompt = next((place for place in reversed(range(len(steps))) if steps[place].kind == PROMPT), None)
    if prompt is None:
        return steps[-_KEPT_STEPS:]
    return [steps[prompt], *steps[prompt + 1 :][-_KEPT_STEPS:]]


def _is_in(repo: Repo, folder: str) -> bool:
    with suppress(BadInput):
        return os.path.isdir(folder) and Repo.discover(folder).common_dir == repo.common_dir
    return False


def _log_of(event: HookEvent) -> str:
    """A hook may name the parent's log, even for a subagent's call."""
    if event.subagent and os.path.exists(event.transcript):
        for top in AGENTS[event.agent].companions(event.transcript):
            for folder, _, names in os.walk(top):
                for name in names:
                    if name.endswith(f"{event.subagent}.jsonl"):
                        return os.path.join(folder, name)
    return event.transcript
