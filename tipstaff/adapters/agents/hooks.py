"""The hooks part of the `Agent` port: what a program tells a hook, what it is answered, where it is wired."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal

import msgspec
from msgspec import Struct

Moment = Literal["before_call", "after_call", "turn_end", "start", "end", "compact"]
Settings = dict[str, Any]

BLOCKS = 2
"""The exit code with which a hook refuses a call."""


class HeardCall(Struct):
    """A call as a hook is told of it, which may be before the log has it."""

    at: int
    """The time of the event, in milliseconds since 1970."""
    tool: str
    arguments: Any
    ending: dict[str, Any] | None
    """How it ended, in the fields that the log will have. None if the event does not say."""


class HookEvent(Struct, kw_only=True):
    agent: str
    name: str
    """The program's own word for the event."""
    moment: Moment | None
    """None for an event that tipstaff has no use for."""
    session: str = ""
    subagent: str = ""
    transcript: str = ""
    folder: str = ""
    home_folder: str = ""
    """Where the session began, if the program says so. A subagent may work elsewhere."""
    command: str | None = None
    """The line that a shell tool is to run."""
    command_folder: str = ""
    """Where that line is to run, if the call names a folder."""
    removes_worktree: bool = False
    """Whether the tool is to delete the worktree that it is called in."""
    harmless: bool = False
    """Whether the tool only reads or reports."""
    places: tuple[str, ...] = ()
    """The call's arguments that may name a file or a folder."""
    turn_id: str = ""
    """It changes with the person's next message. Not every program gives one."""
    awaits_subagents: bool = False
    """Whether a turn ends only to wait for subagents, which will wake the agent."""
    final_text: str = ""
    sent_back: bool = False
    """Whether a hook has sent this turn back already."""
    stands_for_after_call: bool = False
    """Whether no event may have followed the last call, so that this one must look for a loop too."""
    identity: int = 0
    """Equal only where two hooks are run for one event. 0 if the payload cannot show that."""
    heard_call: HeardCall | None = None
    """Given where a loop is looked for, by a program whose log is late."""


class HookAnswer(Struct, kw_only=True):
    refusal: str = ""
    ending: str = ""
    """Why the session ends, for the person."""
    note: str = ""
    """For the model. The work goes on."""
    send_back: str = ""
    notice: str = ""
    """For the person. The model does not see it."""


class Output(Struct):
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""


class HookCheckouts(Struct):
    current: str
    main: str
    linked: list[str]
    folder: str
    """The folder that the command was run in."""


class Wired(Struct):
    """One of tipstaff's hooks in a settings file."""

    event: str
    group: int
    position: int
    matcher: str | None
    hook: Settings


class Obstacle(Struct):
    """Why installed hooks would not run."""

    cause: str
    fix: str


class AgentHooks(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    shared_name: ClassVar[str]
    """The settings that the team commits, from the top of a checkout."""
    events: ClassVar[dict[str, Moment]]
    """Those that `hooks install` wires."""
    other_events: ClassVar[dict[str, Moment]] = {}
    """Those that are understood if a person wires them."""
    batch_event: ClassVar[str] = ""
    """The event that follows all the calls of one reply, refused or not."""
    shell_tools: ClassVar[tuple[str, ...]]
    harmless_tools: ClassVar[frozenset[str]]
    mcp_prefix: ClassVar[str] = "mcp__tipstaff__"
    can_end_session: ClassVar[bool] = True
    hears_before_call: ClassVar[bool] = True
    """Whether a note given before a call reaches the model."""
    tells_of_subagents_end: ClassVar[bool] = True
    removes_worktrees_early: ClassVar[bool] = False
    """Whether it may delete a linked worktree before it tells of the session's end."""
    briefs_in_plain_text: ClassVar[bool] = False
    keeps_path: ClassVar[bool] = True
    """Whether hooks run with the PATH that the program was started with."""
    refuses_by_exit_code: ClassVar[bool] = True
    groups_hooks: ClassVar[bool] = True
    """Whether an event's list holds groups of hooks, each with a matcher, and not the hooks themselves."""
    command_key: ClassVar[str] = "command"
    timeout_key: ClassVar[str] = "timeout"
    default_seconds: ClassVar[int] = 600
    """How long the program waits for a hook that sets no time-out."""
    required_settings: ClassVar[Settings] = {}
    """What a settings file must hold beside `hooks`."""
    allows_comments: ClassVar[bool] = False
    needs_folder_in_worktrees: ClassVar[bool] = False
    trust_step: ClassVar[str] = ""
    """What a person must do before the program runs new hooks."""
    user_hooks_need_trust: ClassVar[bool] = True
    also_runs: ClassVar[str] = ""
    """The agent whose hooks in a repository this one runs too."""

    def event(self, payload: dict[str, Any]) -> HookEvent:
        def text(key: str) -> str:
            return value if isinstance(value := payload.get(key), str) else ""

        name = text("hook_event_name") or next(iter(self.events))
        tool, given = text("tool_name"), payload.get("tool_input")
        line = given.get("command", given.get("cmd")) if isinstance(given, dict) else None
        named = map(given.get, _NAMING_PLACES) if isinstance(given, dict) else [given]
        folders = map(given.get, _NAMING_FOLDERS) if isinstance(given, dict) else ()
        runs_in = next((it for it in folders if it and isinstance(it, str)), "")
        marks = [text(key) for key in ("tool_use_id", "timestamp", "source")]
        return HookEvent(
            agent=self.name,
            name=name,
            moment=self.events.get(name) or self.other_events.get(name),
            session=text("session_id"),
            subagent=text("agent_id"),
            transcript=text("transcript_path"),
            folder=text("cwd"),
            command=line if tool in self.shell_tools and isinstance(line, str) else None,
            command_folder=runs_in and os.path.join(text("cwd"), runs_in),
            harmless=tool in self.harmless_tools
            or tool in [self.mcp_prefix + it for it in _READING_MCP_TOOLS],
            places=tuple(it for it in named if isinstance(it, str)),
            turn_id=text("prompt_id") or text("turn_id"),
            final_text=text("last_assistant_message") or text("prompt_response"),
            sent_back=payload.get("stop_hook_active") is True,
            identity=zlib.crc32(ascii((text("session_id"), name, marks, line)).encode()) if any(marks) else 0,
        )

    def output(self, event: HookEvent, answer: HookAnswer) -> Output:
        ends = answer.ending and self.can_end_session
        if answer.refusal and not (ends or answer.notice):
            return Output(BLOCKS, stderr=answer.refusal)
        is_plain = event.moment == "start" and self.briefs_in_plain_text and not answer.notice
        if is_plain or event.moment in ("end", "compact"):
            return Output(0, answer.note if self.briefs_in_plain_text else "", answer.notice)
        fields: dict[str, Any] = {"systemMessage": answer.notice} if answer.notice else {}
        if ends:
            fields |= {"continue": False, "stopReason": answer.ending}
        if answer.refusal:
            fields |= self.denial(event, answer.refusal)
        elif answer.send_back and not ends:
            fields |= {"decision": "block", "reason": answer.send_back}
        elif answer.note and not ends:
            fields["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": answer.note}
        if not fields:
            return Output()
        return Output(0, msgspec.json.encode(fields).decode(), answer.ending if ends else answer.notice)

    def denial(self, event: HookEvent, reason: str) -> dict[str, Any]:
        """A refusal as JSON, for an answer that must say more than an exit code can."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event.name, **decision}}

    def timeout(self, event: str, seconds: int) -> int:
        """As the settings spell it."""
        return seconds

    @abstractmethod
    def user_file(self) -> str: ...

    def shared_file(self, checkouts: HookCheckouts) -> str:
        return f"{checkouts.current}/{self.shared_name}"

    def private_file(self, checkouts: HookCheckouts) -> str | None:
        """A file of this clone alone, which the program reads where it misses the shared one."""
        return None

    @abstractmethod
    def files_read_in(self, checkout: str, checkouts: HookCheckouts, *, subfolder: bool = False) -> list[str]:
        """The settings that the program loads when it is started in a checkout, or in a subfolder of it."""

    @abstractmethod
    def obstacles(
        self, path: str, wired: list[Wired], checkouts: HookCheckouts, read: Callable[[str], Settings]
    ) -> Iterator[Obstacle]:
        """What, in the program's own configuration, keeps it from running the hooks of this file."""


_NAMING_PLACES = ("file_path", "notebook_path", "path", "workdir", "dir_path", "command", "cmd")
_NAMING_FOLDERS = ("workdir", "dir_path")
_READING_MCP_TOOLS = ("doctor", "get_rubric", "gate_eligible_judges")


def home_of(variable: str, default: str) -> str:
    return os.path.abspath(os.environ.get(variable) or os.path.expanduser(default))
