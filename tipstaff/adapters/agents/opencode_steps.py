"""The steps in a log of opencode."""

from typing import Any

from tipstaff.adapters.agents.opencode import ROW, State, read_header
from tipstaff.adapters.agents.patches import patch_step
from tipstaff.adapters.agents.protocol import (
    decode_row,
    text_at,
)
from tipstaff.adapters.agents.step_reader import StepReader, canonical
from tipstaff.model.session import DELEGATE, EDIT, OTHER, READ, RUN, SEARCH, Step
from tipstaff.model.times import moment_of
from tipstaff.sessions.steps import call_step

_ACTIONS = {
    "bash": RUN,
    **dict.fromkeys(("edit", "multiedit", "write"), EDIT),
    "read": READ,
    **dict.fromkeys(("grep", "glob", "list", "codesearch", "websearch"), SEARCH),
    "task": DELEGATE,
}
_INTERRUPTIONS = ("Tool execution aborted", "The user rejected permission", "The user dismissed")


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    if patch := text_at(given, "patchText"):
        return patch_step(patch)
    action = _ACTIONS.get(tool, OTHER)
    command = text_at(given, "command") if action == RUN else ""
    path = text_at(given, "filePath") if action in (EDIT, READ) else ""
    old, new = (text_at(given, "oldString"), text_at(given, "newString", "content")) if path else ("", "")
    identity = canonical(given, ("description", "timeout"))
    return call_step(tool, action, identity, command, (path,) if path else (), old, new)


class Steps(StepReader):
    def read(self, row: bytes) -> None:
        entry = decode_row(row, ROW)
        info = entry.info
        self.at = moment_of(info.time.created * 1000)
        if not info.role:
            read_header(self, info)
        self.reply += info.role == "assistant"
        said = []
        for part in entry.parts:
            if part.type == "compaction":
                self.add_compaction()
            elif part.type == "tool" and part.state:
                self._read_call(part.tool, part.state)
            elif part.type == "text" and not part.synthetic and info.role == "user":
                said.append(part.text or "")
            elif part.type == "text" and not part.synthetic and info.summary is not True:
                self.add_answer(part.text or "")
        self.add_prompt("\n".join(said))

    def _read_call(self, tool: str, state: State) -> None:
        call_id = str(self.calls)
        given = self.unknown_arguments() if state.input is None else state.input
        self.add_call(call_id, _step_of_call(tool, given))
        if state.status == "error":
            error = str(state.error).removeprefix("Error: ")
            self.finish(call_id, error, True, error.startswith(_INTERRUPTIONS))
        elif state.status == "completed":
            failed = isinstance(state.metadata, dict) and bool(state.metadata.get("exit"))
            self.finish(call_id, state.output if isinstance(state.output, str) else "", failed)
