"""The steps in a log of Codex."""

import os
import re
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents import patches
from tipstaff.adapters.agents.codex import CALLS, Header, arguments_of, command_of
from tipstaff.adapters.agents.protocol import decode_row, text_at, text_of
from tipstaff.adapters.agents.step_reader import StepReader, canonical
from tipstaff.model.session import DELEGATE, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.sessions.steps import call_step

_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell", "Bash")
_ACTIONS = {
    **dict.fromkeys(("write_stdin", "wait", "wait_agent", "list_agents"), POLL),
    **dict.fromkeys(("read_file", "view_image"), READ),
    **dict.fromkeys(("grep_files", "list_dir"), SEARCH),
    "spawn_agent": DELEGATE,
}
_FAILURES = (
    "apply_patch verification failed",
    "failed in sandbox",
    "failed to parse function arguments",
    "exec_command failed",
    "write_stdin failed",
    "execution error",
    "unsupported ",
    "error: ",
)
_INTERRUPTIONS = ("aborted", "exec command rejected by user", "patch rejected by user", "rejected by user")
_PREAMBLE = ("Chunk ID:", "Exit code:", "Wall time:")


class _Item(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    content: Any = None
    exit_code: int | None = None


class _Payload(Header, gc=False):
    type: str | None = None
    role: str | None = None
    content: Any = None
    message: Any = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    exit_code: int | None = None
    item: _Item | None = None


class _Row(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    payload: _Payload | None = None


_ROW = msgspec.json.Decoder(_Row)


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments_of(arguments)
    command = command_of(given)
    if tool == "apply_patch":
        return patches.patch_step(text_at(given, "input", "patch") or command)
    if tool not in _SHELLS:
        return call_step(tool, _ACTIONS.get(tool, OTHER), canonical(given))
    if patches.MARK in command and re.search(r"\bapply_?patch\b", command.partition(patches.MARK)[0]):
        return patches.patch_step(command)
    return call_step(tool, RUN, f"{text_at(given, 'workdir')} {command}".encode(errors="replace"), command)


def _unwrapped(output: str) -> tuple[str, bool, str]:
    """A result without what Codex adds to it, whether it failed, and the id of a process that still runs."""
    if output.startswith('{"output"'):
        result = arguments_of(output)
        about = result.get("metadata")
        return (
            text_at(result, "output", "input"),
            isinstance(about, dict) and bool(about.get("exit_code")),
            "",
        )
    if not output.startswith(_PREAMBLE):
        return output, output.startswith(_FAILURES), ""
    preamble, _, text = output.partition("\nOutput:")
    failed = re.search(r"(?:Exit code:|exited with code) -?[1-9]", preamble)
    running = re.search(r"running with session ID (\S+)", preamble)
    return text.removeprefix("\n"), bool(failed), running[1] if running else ""


class Steps(StepReader):
    has_header: bool = False
    in_reply: bool = False
    failed: list[str] = []
    """The pending calls whose failure an event has told."""
    polls: dict[str, str] = {}
    """The process that each pending call waits for."""
    last_prompt: tuple[str, int] = ("", -1)
    """The kind of row that gave the last prompt, and the reply before it. Some versions write two kinds."""

    def begin(self, path: str) -> None:
        self.session = os.path.basename(path).partition(".")[0]

    def read(self, row: bytes) -> None:
        entry = decode_row(row, _ROW)
        if (payload := entry.payload) is None:
            return
        self.set_time(entry.timestamp)
        if entry.type == "response_item":
            self._read_item(payload)
        elif entry.type == "event_msg":
            self._read_event(payload)
        elif entry.type == "compacted":
            self.add_compaction()
        elif entry.type == "session_meta" and not self.has_header:
            self.has_header, self.folder = True, payload.cwd or ""
            self.session, self.actor = payload.names(self.session)

    def _read_event(self, event: _Payload) -> None:
        item = event.item or _Item()
        if event.type == "user_message" or item.type == "UserMessage":
            kind, reply = self.last_prompt
            if kind == event.type or reply != self.reply:
                self.add_prompt(text_of(event.message or item.content))
            self.last_prompt, self.in_reply = (event.type or "", self.reply), False
        elif (event.exit_code or item.exit_code) and (call_id := event.call_id or item.id) in self.pending:
            self.failed = [*self.failed[-20:], call_id or ""]
        elif event.type == "token_count":
            self.in_reply = False

    def _read_item(self, item: _Payload) -> None:
        call_id = item.call_id or ""
        if item.type in CALLS or (item.type == "message" and item.role == "assistant"):
            self.reply += not self.in_reply
            self.in_reply = True
        if item.type in CALLS:
            given = arguments_of(item.arguments or item.input or item.action or self.unknown_arguments())
            tool = "local_shell" if item.type == "local_shell_call" else item.name or ""
            self.add_call(call_id, _step_of_call(tool, given))
            if item.name == "write_stdin":
                self.polls[call_id] = str(given.get("session_id"))
        elif item.type == "message" and item.role == "assistant":
            self.add_answer(text_of(item.content))
        elif item.type in ("function_call_output", "custom_tool_call_output"):
            self.in_reply = False
            output = item.output.get("content") if isinstance(item.output, dict) else item.output
            self._read_result(call_id, text_of(output))

    def _read_result(self, call_id: str, wrapped: str) -> None:
        """A long command returns at once and is polled. Its last poll tells how the command ended."""
        output, failed, running = _unwrapped(wrapped)
        process = self.polls.pop(call_id, None)
        if running and process is None and call_id in self.pending:
            self.pending[f"process {running}"] = self.pending.pop(call_id)
            return
        if process is not None and not running:
            self.finish(f"process {process}", output, failed)
        self.finish(call_id, output, failed or call_id in self.failed, wrapped.startswith(_INTERRUPTIONS))
