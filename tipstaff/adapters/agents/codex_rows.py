"""The rows of Codex's logs, and of the stream that `codex exec --json` prints."""

import shlex
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.rows import Count, text_at

CALLS = ("function_call", "custom_tool_call", "local_shell_call")

Counts = tuple[int, int, int, int]
"""The whole prompt, the parts of it that were read from the cache and written to it, and the output."""


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def counts(self) -> Counts:
        cached, written = self.cached_input_tokens or 0, self.cache_write_input_tokens or 0
        return self.input_tokens or 0, cached, written, self.output_tokens or 0


class Info(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Git(Struct, gc=False):
    branch: str | None = None
    commit_hash: str | None = None


class _Limits(Struct, gc=False):
    limit_id: str | None = None


class _Settings(Struct, gc=False):
    model_provider_id: str | None = None
    service_tier: str | None = None


class _Duration(Struct, gc=False):
    secs: Count = 0


class Item(Struct, gc=False):
    """Something that Codex did, such as running a command, as it tells its user of it."""

    type: str | None = None
    item_type: str | None = None
    """The first streams' name for `type`."""
    id: str | None = None
    status: Any = None
    content: Any = None
    text: Any = None
    command: Any = None
    cwd: Any = None
    process_id: Any = None
    exit_code: Any = None
    aggregated_output: Any = None
    changes: Any = None
    stderr: Any = None
    server: Any = None
    tool: Any = None
    arguments: Any = None
    result: Any = None
    error: Any = None
    duration: _Duration | None = None


class Payload(Struct, gc=False):
    id: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    source: Any = None
    type: str | None = None
    forked_from_id: str | None = None
    git: Git | None = None
    model: str | None = None
    info: Info | None = None
    rate_limits: _Limits | None = None
    thread_id: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    thread_token_usage: Usage | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    role: Any = None
    content: Any = None
    message: Any = None
    last_agent_message: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    exit_code: Any = None
    item: Item | None = None
    model_provider: str | None = None
    thread_settings: _Settings | None = None
    history_mode: Any = None
    subagent_history_start_ordinal: Count = None
    namespace: str | None = None
    changes: Any = None
    success: Any = None
    stderr: Any = None
    invocation: Any = None
    duration: _Duration | None = None
    result: Any = None

    @property
    def tool(self) -> str:
        """A call's tool. That of an MCP server is named with its server, as the other agents name it."""
        if self.type == "local_shell_call":
            return "local_shell"
        server = self.namespace or ""
        return f"{server.rstrip('_')}__{self.name}" if server.startswith("mcp__") else self.name or ""

    @property
    def is_script(self) -> bool:
        """Whether this is a call of code mode's one tool, which calls the others from JavaScript."""
        return self.type == "custom_tool_call" and self.name == "exec"

    @property
    def logs_commands(self) -> bool:
        """Whether, by this header, a command that a script runs gets an item."""
        return bool(self.history_mode != "legacy")

    def names(self, otherwise: str) -> tuple[str, str]:
        """Gives the session and the subagent that a `session_meta` row names."""
        parent = self.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            parent = parent.get(key) if isinstance(parent, dict) else None
        own = self.id or otherwise
        root = self.session_id if self.session_id != own else None
        session = root or (parent if isinstance(parent, str) else own)
        return session, "" if session == own else own


class Row(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    ordinal: Count = None
    payload: Payload | None = None
    item: Item | None = None
    thread_id: str | None = None
    usage: Usage | None = None
    """Only a stream has these three."""


def arguments_of(given: Any) -> dict[str, Any]:
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            given = msgspec.json.decode(given)
    return given if isinstance(given, dict) else {"input": given}


def command_of(arguments: dict[str, Any]) -> str:
    words = arguments.get("command")
    return _without_shell(words) if isinstance(words, list) else text_at(arguments, "cmd", "command")


def _without_shell(words: list[Any]) -> str:
    is_wrapped = (len(words) == 3 and words[1] in ("-c", "-lc")) or words[-2:-1] == ["-Command"]
    return str(words[-1]) if is_wrapped else " ".join(map(str, words))


def command_of_item(item: Item) -> str:
    """Gives the command without the shell that Codex starts for it. A stream has the words in one line."""
    if isinstance(item.command, list):
        return _without_shell(item.command)
    line = item.command if isinstance(item.command, str) else ""
    with suppress(ValueError):
        if (command := _without_shell(words := shlex.split(line))) in words:
            return command
    return line
