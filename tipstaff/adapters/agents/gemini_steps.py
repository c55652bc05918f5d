"""The steps in a log of Gemini CLI."""

import re
from collections.abc import Iterator
from typing import Any

from tipstaff.adapters.agents.gemini import ROW, Call, Row, begin, read_header
from tipstaff.adapters.agents.protocol import (
    decode_row,
    text_at,
    text_of,
)
from tipstaff.adapters.agents.step_reader import StepReader, canonical
from tipstaff.model.session import DELEGATE, EDIT, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.sessions.steps import call_step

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


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    action = _ACTIONS.get(tool, OTHER)
    command = text_at(given, "command") if action == RUN else ""
    path = text_at(given, "file_path", "absolute_path") if action in (EDIT, READ) else ""
    old, new = (text_at(given, "old_string"), text_at(given, "new_string", "content")) if path else ("", "")
    identity = canonical(given, ("description", "instruction"))
    return call_step(tool, action, identity, command, (path,) if path else (), old, new)


def _unwrapped(output: str) -> tuple[str, bool]:
    """A shell command's output without what Gemini CLI adds to it, and whether the command failed."""
    output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    trailer = re.search(_SHELL_TRAILER, output[-1000:])
    text = output.removesuffix(trailer[0]) if trailer else output
    text = re.sub(r"\A(?:Command: (?s:.*?)\nDirectory: .*\n)?Output: ", "", text)
    return text, bool(trailer and re.search(r"Exit Code: -?[1-9]", trailer[0]))


class Steps(StepReader):
    seen: list[str] = []
    """The latest messages and calls, which may yet be written again."""

    def begin(self, path: str) -> None:
        begin(self, path)

    def read(self, row: bytes) -> None:
        entry = decode_row(row, ROW)
        read_header(self, entry)
        for message in entry.all_messages():
            before = self.at
            self.set_time(message.timestamp)
            if message is not entry and self.steps and self.at <= before:
                self.at = before  # An update of the header repeats the whole conversation.
            else:
                self._read_message(message)

    def _is_new(self, name: str) -> bool:
        if name in self.seen:
            return False
        self.seen = [*self.seen[-_REMEMBERED:], name]
        return True

    def _read_message(self, message: Row) -> None:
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

    def _read_result(self, call_id: str, call: Call) -> None:
        responses = list(_responses(call.result))
        own = [given for name, given in responses if name == call.id] or [given for _, given in responses]
        output = text_at(own[0], "error", "output") if own else text_of(call.result)
        if output.endswith("</hook_context>"):
            output = output.rpartition("\n\n<hook_context>")[0]
        failed = call.status == "error" or bool(own and own[0].get("error"))
        if call.name == "run_shell_command":
            output, exited_badly = _unwrapped(output)
            failed |= exited_badly
        self.finish(call_id, output, failed, call.status == "cancelled")


def _responses(result: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    for part in result if isinstance(result, list) else [result]:
        answer = part.get("functionResponse") if isinstance(part, dict) else None
        if isinstance(answer, dict) and isinstance(answer.get("response"), dict):
            yield answer.get("id"), answer["response"]
