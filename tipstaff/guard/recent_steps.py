"""Reads the end of the agent's current turn from its log."""

import os
import time
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.index import log_index
from tipstaff.adapters.agents.registry import agent_named
from tipstaff.errors import BadInput
from tipstaff.formats.digests import quick_digest
from tipstaff.git.repo import Repo
from tipstaff.guard.decision import RecentTurn
from tipstaff.model.session import ANSWER, LEFT_OUT, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loops import loops_in
from tipstaff.workspace.context import Context

_KEPT_STEPS = 150
_FLUSH_SECONDS = 0.6


def read_turn(context: Context, event: HookEvent) -> RecentTurn:
    path = _log_of(event)
    steps, first_folder = _read_up_to_the_call(context, event, path)
    if event.moment == "turn_end":
        # An agent writes its log a moment late, and a run of the tests that is missing would change all.
        deadline = time.monotonic() + _FLUSH_SECONDS
        while not (steps and steps[-1].kind == ANSWER) and time.monotonic() < deadline:
            time.sleep(0.03)
            steps, first_folder = _read(context, event, path)
        may_be_quoted = any(marks.RED in step.marks for step in steps)
    else:
        may_be_quoted = any(loop.ongoing for loop in loops_in(steps))
    if may_be_quoted and not _is_in(context.repo, first_folder):
        steps = _without_other_projects(steps, context.repo)
    # The path may name another project, so the session's state holds only its digest.
    return RecentTurn(quick_digest(ascii((event.subagent, path)).encode()), steps)


def step_before_prompt(context: Context, event: HookEvent) -> Step | None:
    """Give the main agent's last step before the person's latest message."""
    path, has_passed_prompt = event.transcript, False
    log = log_index(context).follow(agent_named(event.agent), os.fsencode(path), stamp_of(os.stat(path)))
    for chunk in reversed(log.step_chunks or ()):
        for step in reversed([it for it in chunk.steps() if not it.actor]):
            if has_passed_prompt and step.kind != PROMPT:
                return step
            has_passed_prompt |= step.kind == PROMPT
    return None


def last_steps(steps: list[Step]) -> list[Step]:
    """Give the end of the current turn, after the prompt that began it."""
    prompt = next((place for place in reversed(range(len(steps))) if steps[place].kind == PROMPT), None)
    if prompt is None:
        return steps[-_KEPT_STEPS:]
    return [steps[prompt], *steps[prompt + 1 :][-_KEPT_STEPS:]]


def _read_up_to_the_call(context: Context, event: HookEvent, path: str) -> tuple[list[Step], str]:
    if not (call := event.heard_call):
        return _read(context, event, path)
    from tipstaff.guard.late_log import add_result, catch_up  # Only Copilot CLI's calls need it.

    can_add_result = catch_up(context.cache, event, call)
    steps, first_folder = _read(context, event, path)
    if can_add_result:
        add_result(steps, call)
    return steps, first_folder


def _read(context: Context, event: HookEvent, path: str) -> tuple[list[Step], str]:
    """Give the latest steps, and the folder in which their log began."""
    if not os.path.exists(path):
        return [], ""
    log = log_index(context).follow(agent_named(event.agent), os.fsencode(path), stamp_of(os.stat(path)))
    # Some versions copy a subagent's steps into its parent's log.
    is_subagents = bool(event.subagent) and event.subagent in os.path.basename(path)
    own: list[Step] = []
    for chunk in reversed(log.step_chunks or ()):
        if len(own) < _KEPT_STEPS or chunk.has_prompt:
            own[:0] = [step for step in chunk.steps() if is_subagents or step.actor == event.subagent]
            if any(step.kind == PROMPT for step in own):
                break
    return last_steps(own), log.first_folder


def _without_other_projects(steps: list[Step], repo: Repo) -> list[Step]:
    """Take another project's paths out of the steps, before a note that is recorded here quotes them."""
    paths = RepositoryPaths(repo.root)
    return [
        replace(
            step,
            command=step.command and harmless_command(step.command, paths),
            paths=tuple(path if paths.holds(path) else LEFT_OUT for path in step.paths),
        )
        for step in steps
    ]


def _is_in(repo: Repo, folder: str) -> bool:
    with suppress(BadInput):
        return os.path.isdir(folder) and Repo.discover(folder).common_dir == repo.common_dir
    return False


def _log_of(event: HookEvent) -> str:
    """Find a subagent's own log. A hook may name the parent's, even for a subagent's call."""
    if event.subagent and os.path.exists(event.transcript):
        for top in agent_named(event.agent).companions(event.transcript):
            for folder, _, names in os.walk(top):
                for name in names:
                    if name.endswith(f"{event.subagent}.jsonl"):
                        return os.path.join(folder, name)
    return event.transcript
