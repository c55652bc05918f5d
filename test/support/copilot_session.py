"""Copilot CLI without the program: it writes a log, and makes the payloads that hooks get."""

import uuid
from datetime import UTC, datetime, timedelta

from support.agent_logs import write
from tipstaff.model.times import format_time

_CLAUDES_NAMES = {"bash": "Bash", "view": "Read", "edit": "Edit", "create": "Write", "task": "Agent"}
_CLAUDES_FIELDS = {
    "sessionId": "session_id",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "transcriptPath": "transcript_path",
    "stopReason": "stop_reason",
    "agentId": "agent_id",
    "parentAgentId": "parent_agent_id",
}


class CopilotSession:
    def __init__(self, folder, home, branch="main", model="gpt-4.1", at=None):
        self.folder, self.model, self.id = str(folder), model, str(uuid.uuid4())
        self.log = home / f".copilot/session-state/{self.id}/events.jsonl"
        self.at = at or datetime.now(UTC)
        self.row("session.start", sessionId=self.id, context={"cwd": self.folder, "branch": branch})
        self.row("user.message", content="Do the work.")

    def row(self, kind, subagent=None, **data):
        self.at += timedelta(milliseconds=1)
        stamp = {"id": str(uuid.uuid4()), "timestamp": format_time(self.at, "milliseconds")}
        write(self.log, {"type": kind, "data": data} | ({"agentId": subagent} if subagent else {}) | stamp)

    def reply(self, text="", subagent=None, **usage):
        usage = {"model": self.model, "apiCallId": uuid.uuid4().hex} | usage
        self.row("session.usage_record", subagent, usage=usage)
        self.row("assistant.message", subagent, content=text)

    def call(self, tool, arguments, subagent=None, **ending):
        self.reply(subagent=subagent)
        call = uuid.uuid4().hex
        self.row("tool.execution_start", subagent, toolCallId=call, toolName=tool, arguments=arguments)
        self.row("tool.execution_complete", subagent, toolCallId=call, **ending)

    def run(self, command, output="", code=0, subagent=None):
        result = {"content": f"{output}\n<shellId: {self.at.microsecond} completed with exit code {code}>"}
        ending = {"success": True, "shellExecution": {"exitCode": code}, "result": result}
        self.call("bash", {"command": command, "description": str(self.at)}, subagent, **ending)

    def payload(self, **fields):
        self.at += timedelta(milliseconds=1)
        common = {"sessionId": self.id, "timestamp": round(self.at.timestamp() * 1000), "cwd": self.folder}
        self.row("hook.start", input=common)
        return common | fields

    def before(self, command="make", **fields):
        return self.payload(**{"toolName": "bash", "toolArgs": {"command": command}} | fields)

    def stop(self, **fields):
        return self.payload(transcriptPath=str(self.log), stopReason="end_turn", **fields)


def for_claude(name, payload):
    """The same event, as Copilot CLI gives it to a hook in Claude Code's settings."""
    spelt = {_CLAUDES_FIELDS.get(key, key): value for key, value in payload.items()}
    if "tool_name" in spelt:
        spelt["tool_name"] = _CLAUDES_NAMES.get(spelt["tool_name"], spelt["tool_name"])
    at = datetime.fromtimestamp(payload["timestamp"] / 1000, UTC)
    return spelt | {"hook_event_name": name, "timestamp": format_time(at, "milliseconds")}
