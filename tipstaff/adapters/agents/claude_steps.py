"""The steps in a log of Claude Code."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.claude import PROGRESS, STILL_RUNNING, names_in
from tipstaff.adapters.agents.protocol import decode_row, text_at, text_of
from tipstaff.adapters.agents.step_reader import StepReader, canonical
from tipstaff.model.session import DELEGATE, EDIT, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.sessions.steps import call_step

_ACTIONS = {
    **dict.fromkeys(("Bash", "PowerShell"), RUN),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), EDIT),
    **dict.fromkeys(("Read", "NotebookRead"), READ),
    **dict.fromkeys(("Grep", "Glob", "LS", "ToolSearch", "WebSearch"), SEARCH),
    **dict.fromkeys(("TaskOutput", "BashOutput", "TaskList", "TaskGet", "Monitor", "Sleep"), POLL),
    **dict.fromkeys(("Agent", "Task"), DELEGATE),
}
_NOT_A_PERSON = (
    "<task-notification",
    "<local-command-",
    "<ide_",
    "<system-reminder",
    "<bash-stdout",
    "<bash-stderr",
    "[Request interrupted",
    "Stop hook feedback",
)
_INTERRUPTIONS = (
    "The user doesn't want to",
    "[Request interrupted",
    "Interrupted by user",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "Tool permission request failed",
    "Permission for this tool use was denied",
)


class _Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[_Block] | str | None = None


class _Progress(Struct, rename="camel", gc=False):
    agent_id: str | None = None
    message: "_Row | str | None" = None


class _Attachment(Struct, rename="camel", gc=False):
    type: str | None = None
    prompt: Any = None


class _Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    request_id: str | None = None
    message: _Message | str | None = None
    data: _Progress | None = None
    attachment: _Attachment | None = None


_ROW = msgspec.json.Decoder(_Row)
_KINDS = ("user", "assistant", "system", "attachment")


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    action = _ACTIONS.get(tool, OTHER)
    if action == RUN:
        command = text_at(given, "command")
        return call_step(tool, RUN, command.encode(errors="replace"), command)
    path = text_at(given, "file_path", "notebook_path") if action in (EDIT, READ) else ""
    old = new = ""
    if action == EDIT:
        listed = given.get("edits")
        edits = [edit for edit in listed if isinstance(edit, dict)] if isinstance(listed, list) else [given]
        old = "\n".join([text_at(edit, "old_string") for edit in edits])
        new = "\n".join([text_at(edit, "new_string", "content", "new_source") for edit in edits])
    identity = canonical(given, ("description",) if action == DELEGATE else ())
    return call_step(tool, action, identity, "", (path,) if path else (), old, new)


class Steps(StepReader):
    replies: dict[str, tuple[str, int]] = {}
    """By actor: the id of its last answer, and that reply's number."""
    reply_count: int = 0
    last_calls: dict[str, list[str]] = {}
    """By actor: the calls of that answer."""
    logs_actor: str = ""

    def begin(self, path: str) -> None:
        self.session, self.logs_actor = names_in(path)

    def read(self, row: bytes) -> None:
        head = row.find(b"{", 1)
        if row.endswith(PROGRESS, 0, head) and row.startswith(STILL_RUNNING, head):
            return
        outer = inner = decode_row(row, _ROW)
        actor = outer.agent_id or self.logs_actor or ("sidechain" if outer.is_sidechain else "")
        if outer.data and isinstance(outer.data.message, _Row):
            inner, actor = outer.data.message, outer.data.agent_id or "subagent"
        if inner.type not in _KINDS:
            return
        self.actor, self.session = actor, outer.session_id or self.session
        self.folder = self.folder or outer.cwd or ""
        self.set_time(inner.timestamp or outer.timestamp)
        if isinstance(message := inner.message, _Message):
            content = message.content or []
            blocks = [_Block("text", content)] if isinstance(content, str) else content
            if inner.type == "assistant":
                self._read_answer(f"{message.id or inner.uuid} {inner.request_id}", message, blocks)
            else:
                self._read_user(blocks, by_person=not (inner.is_meta or inner.is_compact_summary))
        elif inner.subtype == "compact_boundary":
            self.add_compaction()
        elif inner.attachment and inner.attachment.type == "queued_command":
            self._read_user([_Block("text", text_of(inner.attachment.prompt))], by_person=True)

    def _read_answer(self, name: str, message: _Message, blocks: list[_Block]) -> None:
        last_name, self.reply = self.replies.get(self.actor, ("", 0))
        calls = self.last_calls.get(self.actor, [])
        # A gateway may give every answer one id, and no request id. Then an answered call ends a reply.
        is_answered = name.endswith(" None") and calls and not any(call in self.pending for call in calls)
        if name != last_name or is_answered:
            self.reply = self.reply_count = self.reply_count + 1
            self.replies[self.actor] = name, self.reply
            calls = self.last_calls[self.actor] = []
        for block in blocks:
            if block.type == "text" and message.model != "<synthetic>":
                self.add_answer(block.text or "")
            elif block.type == "tool_use" and (call_id := block.id or "") not in calls:
                calls.append(call_id)
                given = self.unknown_arguments() if block.input is None else block.input
                self.add_call(call_id, _step_of_call(block.name or "", given))

    def _read_user(self, blocks: list[_Block], by_person: bool) -> None:
        said = []
        for block in blocks:
            if block.type == "tool_result":
                by_person = False
                self._read_result(block)
            elif block.text and not block.text.lstrip().startswith(_NOT_A_PERSON):
                said.append(block.text)
        if by_person and said:
            self.add_prompt("\n".join(said))

    def _read_result(self, block: _Block) -> None:
        output = text_of(block.content)
        if output.endswith(("</system-reminder>", "</system-reminder>\n")):
            output = output.partition("<system-reminder>")[0].rstrip()
        interrupted = False
        if block.is_error:
            output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            output = re.sub(r"\AExit code:? -?\d+\n?", "", output)
            interrupted = output.startswith(_INTERRUPTIONS)
        self.finish(block.tool_use_id or "", output, bool(block.is_error), interrupted)
