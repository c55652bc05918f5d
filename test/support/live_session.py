"""Claude Code without the program: it writes a transcript, and asks the guard as the hooks do."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.guard.hook import answer_hook
from tipstaff.model.times import format_time

MODEL = "a-model"
PRICES = f"prices: {{{MODEL}: {{input: 1, output: 1}}}}\n"
"""A dollar for a million tokens."""


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


class LiveSession:
    def __init__(self, folder, home, name=None, model=MODEL, started_at=None):
        self.folder, self.model, self.id = str(folder), model, name or str(uuid.uuid4())
        self.transcript = home / f".claude/projects/repo/{self.id}.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        self.branch = "main"
        self.faults = {}
        self.prompt(at=started_at)

    def _row(self, kind, message, at=None):
        row = {"type": kind, "sessionId": self.id, "cwd": self.folder, "gitBranch": self.branch}
        row |= {
            "timestamp": format_time(at or datetime.now(UTC), "milliseconds"),
            "message": {"role": kind} | message,
        }
        row |= {"requestId": message["id"]} if "id" in message else {}
        with self.transcript.open("a") as file:
            file.write(json.dumps(row, separators=(",", ":")) + "\n")

    def prompt(self, text="Do the work.", at=None):
        self._row("user", {"content": text}, at)

    def reply(self, content="Working.", usd=0.0, at=None):
        usage = {"input_tokens": round(usd * 1e6), "output_tokens": 0}
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        self._row(
            "assistant", {"id": uuid.uuid4().hex, "model": self.model, "content": content, "usage": usage}, at
        )

    def log_call(self, command, output="", failed=False, seconds=0, usd=0.0):
        self.log_tool("Bash", {"command": command}, output, failed, seconds, usd)

    def log_tool(self, tool, arguments, output="", failed=False, seconds=0, usd=0.0):
        """The call took `seconds`, and has just ended."""
        call, began = uuid.uuid4().hex, datetime.now(UTC) - timedelta(seconds=seconds)
        self.reply([{"type": "tool_use", "id": call, "name": tool, "input": arguments}], usd, at=began)
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self._row("user", {"content": [result]})

    def payload(self, name="PreToolUse", command="make", **fields):
        common = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": self.folder}
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        return common | {"hook_event_name": name} | (call if name == "PreToolUse" else {}) | fields

    def ask(self, name="PreToolUse", command="make", agent="claude", **fields):
        hooks, sent = hooks_of(agent), []
        answer_hook(
            hooks, hooks.event(self.payload(name, command, **fields)), None, lambda it, _: not sent.append(it)
        )
        self.faults = sent[-1].faults
        return sent[-1].answer

    def run(self, command, output="", failed=False, seconds=0):
        """The guard's answer after the call."""
        self.log_call(command, output, failed, seconds)
        return self.ask("PostToolBatch")

    def finish(self, text, **fields):
        self.reply(text)
        return self.ask("Stop", last_assistant_message=text, **fields)
