"""What a coding agent did and spent, whichever agent it was.

A step holds digests and a few marks in place of text, so that no prompt, answer or tool output is stored.
"""

from datetime import datetime

from msgspec import Struct

from tipstaff.model.times import EPOCH

# The kinds of step.
PROMPT = "prompt"
"""A person's message, or the task that a subagent was given. It begins a turn."""
ANSWER = "answer"
"""Text from the model. It ends the turn if the same actor's next step is a prompt, or there is none."""
CALL = "call"
COMPACTION = "compaction"

# What a call does, whatever the agent calls the tool.
RUN = "run"
EDIT = "edit"
READ = "read"
SEARCH = "search"
POLL = "poll"
DELEGATE = "delegate"
OTHER = "other"

# How a call ended.
PENDING = "pending"
OK = "ok"
FAILED = "failed"
INTERRUPTED = "interrupted"
"""A person denied or stopped it, or it was cancelled with a sibling. That is no failure."""

LEFT_OUT = "…"
"""Stands for a path, or for part of a command, that is not known to be harmless."""
LONGEST_COMMAND = 120


class RunScope(Struct, array_like=True, frozen=True, gc=False):
    """Which tests a command selects, as digests."""

    suite: int
    """The runner. 0 for a task of the project, which may start any."""
    kind: int
    """A task such as `test:e2e`, or Go's tags, which bring in other tests. 0 for the usual ones."""
    targets: tuple[tuple[int, ...], ...]
    """The parts of each path that it names, or else of its folder."""
    filters: tuple[int, ...]


class Step(Struct, array_like=True, omit_defaults=True, gc=False):
    """One thing that happened. A digest is 0 where there was nothing to digest."""

    kind: str
    at: datetime = EPOCH
    actor: str = ""
    """A subagent's id, or empty for the main agent."""
    reply: int = 0
    """The number of the model's reply. One actor's calls with the same number were made in parallel."""
    number: int = 0
    """A call's position among the calls of its log file, from 1."""
    tool: str = ""
    """The agent's own name for the tool."""
    action: str = ""
    outcome: str = ""
    call: int = 0
    """A digest of the tool and its arguments, without those that differ between equal calls."""
    result: int = 0
    """A digest of the whole output, images included. That of red tests leaves out their timings."""
    command: str = ""
    """What a `run` ran: only its programs, subcommands, options' names and paths in the repository."""
    paths: tuple[str, ...] = ()
    """The files that it edits or reads. One that is not in the repository is `…`."""
    marks: tuple[str, ...] = ()
    """What its text showed, such as a claim that tests pass. `sessions.marks` lists them."""
    error: int = 0
    """A digest of a failed call's whole output, exactly as it was."""
    failing_tests: int = 0
    """A digest of the tests that failed."""
    summary: str = ""
    """The counts in a failing test run's summary, such as `3 failed, 10 passed`."""
    before: int = 0
    """A digest of the text that an edit replaces."""
    after: int = 0
    """A digest of the text that an edit writes."""
    files: tuple[int, ...] = ()
    """A digest of each of `paths`, which tells apart those that were left out."""
    seconds: int = 0
    """How long a call took, where the log shows that."""
    folder: str = ""
    """Where the log says that the agent was. Only an edit, or a command that does more than read, has it."""
    branch: str = ""
    """The branch that the log gave then."""
    moved_to: str = ""
    """The root of another checkout in which the call worked, or `…` for a place outside any checkout."""
    ended_at: datetime | None = None
    scope: RunScope | None = None


class Session(Struct, kw_only=True):
    """One conversation with an agent, its subagents included. The record `sessions` is a list of these."""

    id: str
    agent: str
    """`claude`, `codex`, `gemini`, `copilot` or `opencode`."""
    started_at: datetime = EPOCH
    last_at: datetime = EPOCH
    paths: tuple[str, ...] = ()
    """Its log files, the main one first."""
    folder: str = ""
    branch: str | None = None
    """The branch that most of its tokens were spent on."""
    task: str | None = None
    calls: int = 0
    tokens: int = 0
    """Uncached input, cache writes and output."""
    cache_read_tokens: int = 0
    usd: float | None = None
    """An estimate at list prices, without `unpriced_tokens`. None if no turn has a price."""
    unpriced_tokens: int = 0
    recent: bool = False
    """Whether it was active within `judgement.recent_session_minutes`. Only then are its steps read."""
    is_over: bool = False
    """Whether it has been silent for `judgement.silent_session_minutes`, or its branch has landed."""
    steps: tuple[Step, ...] = ()
    """Each actor's are in order. Those of different actors may be interleaved."""
