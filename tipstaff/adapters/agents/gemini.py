"""Gemini CLI. A message is written again whenever it changes, and the last copy stands."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from tipstaff.adapters.agents.protocol import Home, LoggedAgent, Stamp, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.results import with_attachments
from tipstaff.adapters.agents.rows import (
    Count,
    canonical,
    document_rows,
    is_document,
    logged_time,
    text_at,
    text_of,
)
from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode
from tipstaff.model.session import DELEGATE, EDIT, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.sessions.steps import call_step
from tipstaff.sessions.task_claims import claims_in_call

_ACTIONS = {
    "run_shell_command": RUN,
    **dict.fromkeys(("replace", "write_file"), EDIT),
    **dict.fromkeys(("read_file", "read_many_files"), READ),
    **dict.fromkeys(("grep_search", "search_file_content", "glob", "list_directory"), SEARCH),
    **dict.fromkeys(("read_background_output", "list_background_processes"), POLL),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent", "codebase_investigator"), DELEGATE),
}
_NOT_A_PERSON = ("<session_context>", "<hook_context>", "<state_snapshot>", "System: Please continue")
_SHELL_TRAILER = r"(?:\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*)+\Z"
_REMEMBERED = 50


class _Tokens(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0


class _Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str | None = None
    result: Any = None
    timestamp: str | None = None
    """When it was last written, which for a finished call is when it ended."""


class _Row(Struct, rename="camel", gc=False):
    """A header, a message, or an update to the header."""

    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    model: str | None = None
    content: Any = None
    tokens: _Tokens | None = None
    tool_calls: list[_Call] | None = None
    messages: "list[_Row] | None" = None
    update: "_Row | None" = field(default=None, name="$set")

    def all_messages(self) -> "list[_Row]":
        return [self] if self.type else (self.update or self).messages or []


class Turns(TurnReader):
    last_message: tuple[str, int] = ("", 0)
    """Its id, and when it was first written."""

    def begin(self, path: str) -> None:
        super().begin(path)
        project, _, below = path.rpartition(f"{os.sep}chats{os.sep}")
        if not project:
            return
        with suppress(OSError, ParseError):
            self.folder = decode(read_bytes(os.path.join(project, ".project_root"))).strip()
        if parent := os.path.dirname(below):
            self.session, self.actor = parent, self.session

    def read(self, row: _Row, line: bytes) -> Iterator[Turn]:
        if row.session_id:
            if self.actor:
                self.actor = row.session_id
            else:
                self.session = row.session_id
            # Older versions name the project only by the SHA-256 of its folder.
            self.folder = self.folder or f"sha256:{row.project_hash}"
            self.set_time(row.start_time)
        for message in row.all_messages():
            if message.type == "gemini" and (message.tokens or message.tool_calls):
                yield self._turn(message, message.tokens or _Tokens())

    def _turn(self, message: _Row, tokens: _Tokens) -> Turn:
        self.set_time(message.timestamp)
        if not message.id or self.last_message[0] != message.id:
            self.last_message = message.id or "", self.at
        calls = message.tool_calls or []
        for call in calls:
            command = text_at(call.args, "command") if isinstance(call.args, dict) else ""
            found = claims_in_call(call.name, command, call.args, self.at)
            self.claims += [claim for claim in found if claim not in self.claims]
        cached = tokens.cached or 0
        uncached = max((tokens.input or 0) - cached, 0) + (tokens.tool or 0)
        output = (tokens.output or 0) + (tokens.thoughts or 0)
        return Turn(str(self.last_message), message.model or "", uncached, 0, output, cached, len(calls))


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    action = _ACTIONS.get(tool, OTHER)
    command = text_at(given, "command") if action == RUN else ""
    path = text_at(given, "file_path", "absolute_path") if action in (EDIT, READ) else ""
    old, new = (text_at(given, "old_string"), text_at(given, "new_string", "content")) if path else ("", "")
    identity = canonical(given, ("description", "instruction"))
    folder = text_at(given, "dir_path", "directory")
    return call_step(tool, action, identity, command, (path,) if path else (), old, new, folder)


def _unwrapped(output: str) -> tuple[str, str]:
    """Gives a shell command's output without what Gemini CLI adds, and its exit code unless that is 0."""
    output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    trailer = re.search(_SHELL_TRAILER, output[-1000:])
    text = output.removesuffix(trailer[0]) if trailer else output
    text = re.sub(r"\A(?:Command: (?s:.*?)\nDirectory: .*\n)?Output: ", "", text)
    return text, "".join(re.findall(r"Exit Code: (-?[1-9]\d*)", trailer[0])[:1]) if trailer else ""


class Steps(StepReader):
    seen: list[str] = []
    """The latest messages and calls, which may yet be written again."""

    def read(self, row: _Row, log: TurnReader) -> None:
        self.actor = log.actor
        if row.session_id:
            self.set_time(row.start_time)
        for message in row.all_messages():
            before = self.at
            self.set_time(message.timestamp)
            if message is not row and self.steps and self.at <= before:
                self.at = before  # An update of the header repeats the whole conversation.
            else:
                self._read_message(message)

    def _is_new(self, name: str) -> bool:
        if name in self.seen:
            return False
        self.seen = [*self.seen[-_REMEMBERED:], name]
        return True

    def _read_message(self, message: _Row) -> None:
        name, text = message.id or str(self.at), text_of(message.content)
        is_new = self._is_new(name)
        if message.type == "user" and text.startswith("<hook_context>"):
            # What a hook says at the start stands before the person's first words.
            text = text.rpartition("</hook_context>")[2].lstrip()
        if message.type == "user" and is_new and not text.startswith(_NOT_A_PERSON):
            self.add_prompt(text)
        if message.type != "gemini":
            return
        self.reply += is_new
        if text and self._is_new(f"{name} text"):
            self.add_answer(text)
        for number, call in enumerate(message.tool_calls or ()):
            call_id = f"{name} {call.id or number}"
            if call_id not in self.pending and self._is_new(call_id):
                given = self.unknown_arguments() if call.args is None else call.args
                self.add_call(call_id, _step_of_call(call.name, given))
            if call.status in ("success", "error", "cancelled"):
                self._read_result(call_id, call)

    def _read_result(self, call_id: str, call: _Call) -> None:
        responses = list(_responses(call.result))
        own = [given for name, given in responses if name == call.id] or [given for _, given in responses]
        output = text_at(own[0], "error", "output") if own else text_of(call.result)
        if output.endswith("</hook_context>"):
            output = output.rpartition("\n\n<hook_context>")[0]
        failed = call.status == "error" or bool(own and own[0].get("error"))
        code = ""
        if call.name == "run_shell_command":
            output, code = _unwrapped(output)
            failed |= bool(code)
        if call.timestamp and (step := self._awaited(call_id)):
            with suppress(ValueError):
                step.ended_at = max(logged_time(call.timestamp), step.at)
                step.seconds = int((step.ended_at - step.at).total_seconds())
        output = with_attachments(output, list(_attachments(call.result)))
        self.finish(call_id, output, failed, call.status == "cancelled", code)


def _attachments(result: Any) -> Iterator[Any]:
    """Yields the images and files, which stand beside the response or inside it."""
    for part in result if isinstance(result, list) else [result]:
        if isinstance(part, dict):
            answer = part.get("functionResponse")
            if found := answer.get("parts") if isinstance(answer, dict) else part.get("inlineData"):
                yield found


def _responses(result: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    for part in result if isinstance(result, list) else [result]:
        answer = part.get("functionResponse") if isinstance(part, dict) else None
        if isinstance(answer, dict) and isinstance(answer.get("response"), dict):
            yield answer.get("id"), answer["response"]


def _logs_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    is_chat = f"{os.sep}chats{os.sep}" in path or os.path.basename(path).startswith("session-")
    return {path: stamp} if is_chat and path.endswith((".json", ".jsonl")) else {}


def _rows_of(path: str) -> Iterable[bytes] | None:
    return document_rows(path) if is_document(path) else None


def _companions(path: str) -> list[str]:
    """Subagents' logs lie in a folder named by the session's id, whose start ends the log's name."""
    chats, short_id = os.path.dirname(path), os.path.splitext(path)[0][-8:]
    return [os.path.join(chats, name) for name in os.listdir(chats or ".") if name.startswith(short_id)]


AGENT = LoggedAgent(
    name="gemini",
    title="Gemini CLI",
    home=Home("~/.gemini", "GEMINI_CLI_HOME", ("tmp",), ".gemini"),
    passed_over=("tool-outputs", "checkpoints"),
    logs_in=_logs_in,
    rows_of=_rows_of,
    recognises=lambda row: ("sessionId" in row and "type" not in row) or row.get("type") == "gemini",
    row=_Row,
    turns=Turns,
    steps=Steps,
    holds_usage=lambda line: b'"tokens"' in line,
    companions=_companions,
    last_wins=True,
)
