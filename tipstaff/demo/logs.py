"""Writes made-up sessions as Claude Code and Codex log them, so that the real readers read them."""

import json
import uuid
from typing import Any

from tipstaff.demo.checkout import Checkout

FOLDER = ".git/demo-logs"


class _Log:
    """Each row is half a minute after the last, and each reply spends the same."""

    def __init__(self, checkout: Checkout, branch: str, ago: float, tokens_a_reply: int) -> None:
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, branch))
        self.checkout = checkout
        self.branch = branch
        self.ago = ago
        self.written = tokens_a_reply // 10
        self.given = tokens_a_reply - self.written
        self.lines: list[str] = []

    def add(self, kind: str, **fields: Any) -> None:
        self.ago -= 0.5
        self.lines.append(
            json.dumps({"type": kind, "timestamp": self.checkout.time(self.ago), **fields}) + "\n"
        )

    def new_id(self) -> str:
        return f"{self.id[:8]}-{len(self.lines)}"


class ClaudeLog(_Log):
    def _message(self, role: str, **message: Any) -> None:
        place = {"cwd": str(self.checkout.folder), "gitBranch": self.branch}
        self.add(role, sessionId=self.id, message={"role": role, **message}, **place)

    def _reply(self, block: dict[str, Any]) -> None:
        used = {"input_tokens": self.given, "output_tokens": self.written}
        used["cache_read_input_tokens"] = 3 * self.given
        self._message("assistant", id=self.new_id(), model="claude-sonnet-4-6", content=[block], usage=used)

    def _call(self, tool: str, arguments: dict[str, str], output: str, failed: bool = False) -> None:
        call = self.new_id()
        self._reply({"type": "tool_use", "id": call, "name": tool, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self._message("user", content=[result])

    def prompt(self, text: str) -> None:
        self._message("user", content=text)

    def run(self, command: str, output: str = "", failed: bool = False) -> None:
        self._call("Bash", {"command": command}, output, failed)

    def write(self, path: str) -> None:
        self._call(
            "Write", {"file_path": str(self.checkout.folder / path), "content": self.new_id()}, "Written"
        )

    def answer(self, text: str) -> None:
        self._reply({"type": "text", "text": text})

    def save(self, shop: Checkout) -> None:
        shop.write(f"{FOLDER}/claude/projects/shop/{self.id}.jsonl", "".join(self.lines))


class CodexLog(_Log):
    replies = 0

    def prompt(self, text: str) -> None:
        place = {"id": self.id, "cwd": str(self.checkout.folder), "git": {"branch": self.branch}}
        self.add("session_meta", payload=place)
        self.add("turn_context", payload={"model": "gpt-5.4"})
        self.add("event_msg", payload={"type": "user_message", "message": text})

    def patch(self, path: str, old: str, new: str, output: str) -> None:
        call = {"call_id": self.new_id()}
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        self.add(
            "response_item",
            payload=call | {"type": "custom_tool_call", "name": "apply_patch", "input": patch},
        )
        self.add("response_item", payload=call | {"type": "custom_tool_call_output", "output": output})
        self.replies += 1
        totals = {"input_tokens": self.replies * self.given, "output_tokens": self.replies * self.written}
        self.add("event_msg", payload={"type": "token_count", "info": {"total_token_usage": totals}})

    def save(self, shop: Checkout) -> None:
        shop.write(f"{FOLDER}/codex/sessions/rollout-{self.id}.jsonl", "".join(self.lines))
