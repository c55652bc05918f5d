"""Notes the files of a worktree just before the first call of a turn that could change them."""

import os
import re
import time
from collections.abc import Iterator

from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.formats.files import is_at_or_below
from tipstaff.guard.recent_steps import read_turn, step_before_prompt
from tipstaff.guard.turns.state import TurnState, at_event, state_name
from tipstaff.model.session import FAILED, OK, PROMPT, Step
from tipstaff.workspace.context import Context

_MOST_PATHS = 200
_PATH = r"""[^\s"'`;&|()<>=]+"""


def actor_of(hooks: AgentHooks, event: HookEvent) -> str:
    """Names whose turn the event is part of. A subagent whose end no hook tells of has none of its own."""
    return event.subagent if hooks.tells_of_subagents_end else ""


def saved_state(context: Context, event: HookEvent, actor: str) -> TurnState:
    return context.cache.load(state_name(event, actor), TurnState) or TurnState()


def logged_steps(context: Context, event: HookEvent) -> list[Step]:
    """Gives the steps of the main agent's turn. A log that cannot be read must not keep the tests away."""
    try:
        return [] if event.subagent else read_turn(context, event).steps
    except Exception:
        return []


def current_state(context: Context, event: HookEvent, saved: TurnState) -> TurnState:
    steps = logged_steps(context, event) if saved.starts and not event.turn_id else []
    prompt_at = next((it.at.timestamp() for it in steps if it.kind == PROMPT), 0)
    # A message that follows a finished call, with no answer between, came in the middle of the turn.
    before = step_before_prompt(context, event) if prompt_at > saved.heard_at else None
    state = at_event(saved, event, 0 if before and before.outcome in (OK, FAILED) else prompt_at)
    if "worktree" not in (event.command or ""):
        return state
    names = {os.path.basename(it.rstrip("/")) for it in re.findall(_PATH, event.command or "")[:_MOST_PATHS]}
    names -= set(map(os.path.basename, context.repo.worktrees))
    return replace(state, new_folders=state.new_folders | names)


def made_roots(context: Context, state: TurnState) -> list[str]:
    """Lists the worktrees that the turn's calls have made. Another session may be making its own."""
    roots = context.repo.worktrees if state.new_folders else ()
    return [it for it in roots if os.path.basename(it) in state.new_folders and os.path.isdir(it)]


def unnoted_roots(context: Context, event: HookEvent, actor: str, state: TurnState) -> list[bytes]:
    """Lists the worktrees that the call may change, and whose files no turn has noted.

    A subagent's changes in its parent's worktree are tested when the parent ends, and its siblings are done.
    """
    noted = state.starts.keys() | (saved_state(context, event, "").starts if actor else ())
    return [root for root in map(os.fsencode, dict.fromkeys(_roots(context, event))) if root not in noted]


def has_news(context: Context, hooks: AgentHooks, event: HookEvent) -> bool:
    """Says whether a call that could change files must wait for the turn's state to be brought up to date."""
    actor = actor_of(hooks, event)
    saved = saved_state(context, event, actor)
    state = current_state(context, event, saved)
    return state != saved or bool(unnoted_roots(context, event, actor, state))


def heard_now(state: TurnState) -> TurnState:
    return replace(state, heard_at=time.time())


def _roots(context: Context, event: HookEvent) -> Iterator[str]:
    """Yields the worktree that the call is made in, and any other that it names."""
    repo = context.repo
    yield repo.root
    if repo.git_dir == repo.common_dir and not os.path.isdir(f"{repo.common_dir}/worktrees"):
        return
    # A worktree may lie inside another.
    roots = sorted(filter(os.path.isdir, repo.worktrees), key=len, reverse=True)
    words = (word for text in event.places for word in (text, *re.findall(_PATH, text)))
    for word in list(dict.fromkeys(it for it in words if "\0" not in it))[:_MOST_PATHS]:
        path = os.path.realpath(os.path.join(event.folder, os.path.expanduser(word)))
        yield next((it for it in roots if is_at_or_below(path, it)), repo.root)
