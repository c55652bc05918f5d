"""What is remembered of one agent's or subagent's turn between two events."""

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.workspace.stamps import cache_name


class Snapshot(Struct, frozen=True, kw_only=True):
    """A worktree's files at one moment, as a commit and their differences from it."""

    tree: str = ""
    """Empty if it is not known."""
    head: str | None = None
    changes: dict[bytes, tuple[str, str]] = {}
    """Each uncommitted file's mode and object id."""
    copies: str = ""
    """The cache's entry that holds those files."""
    branch: str | None = None
    head_moves: int = 0
    """The length of HEAD's reflog."""
    at: float = 0
    """When the files were looked at."""


class TurnState(Struct, frozen=True, kw_only=True):
    """Its mappings are by the root of a worktree."""

    turn_id: str = ""
    heard_at: float = 0
    """When the state last changed."""
    answered: tuple[float, int] = (0, 0)
    """The time and number of the log's last call, when a turn last ended."""
    new_folders: frozenset[str] = frozenset()
    """The names under which the turn's calls may have made a worktree."""
    starts: dict[bytes, Snapshot] = {}
    """The files just before the turn's first call that could change them."""
    baselines: dict[bytes, Snapshot] = {}
    """The files before this agent's work. They outlast a turn that leaves its work red or untested."""
    sends: int = 0
    """How often the turn was sent back."""
    sent_trees: dict[bytes, str] = {}
    """The content for which it last was."""
    was_sent_back: bool = False
    """Whether that was the last thing to happen."""
    awaits_subagents: bool = False
    """Whether the turn has paused for them. Their report comes as a prompt."""
    ended_at: float = 0
    """When the last turn ended, or else the session began."""
    ending: int = 0
    """The identity of the event at which the turn last ended or was sent back."""
    told: tuple[str, ...] = ()
    """What the person has heard of why tests could not run."""


def state_name(event: HookEvent, actor: str) -> str:
    return cache_name("turn", event.agent, event.session, actor)


def at_event(state: TurnState, event: HookEvent, prompt_at: float) -> TurnState:
    """Gives the state for this event, which is that of a new turn if the person has written since.

    No hook tells of a turn that was interrupted. `prompt_at` is the time of the log's latest prompt, for a
    program whose events do not name their turn. Such a program logs a send-back as a prompt too.
    """
    if event.turn_id:
        is_new = event.turn_id != state.turn_id
    else:
        is_new = prompt_at > state.heard_at and not (state.was_sent_back or event.sent_back)
    if is_new and not (event.subagent or state.awaits_subagents):
        state = replace(state, starts={}, sends=0, sent_trees={}, new_folders=frozenset())
    turn_id = "" if event.subagent else event.turn_id
    return replace(state, turn_id=turn_id, was_sent_back=False, awaits_subagents=False)


def is_repeat(state: TurnState, event: HookEvent, arrived_at: float) -> bool:
    """Says whether another of our hooks, as in the user's settings, has answered this very ending."""
    if event.identity:
        return event.identity == state.ending
    is_first_ending = event.turn_id == state.turn_id != "" and not event.sent_back
    return arrived_at < state.ended_at or (is_first_ending and state.was_sent_back)
