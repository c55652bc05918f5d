"""Claude Code logs with the shape of real ones: mostly tool results, and several rows for a message.

The mix of tools and rows, and their sizes, follow 512 public transcripts: about 21 KB and 7 rows a turn.
"""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

TASKS = 200
"""Branches are named for the tasks `bd-0` to `bd-199`. A checkout that lacks them has it all unattributed."""
LOOPING = "0"
"""The sessions whose ids start so end in a loop."""

_START = datetime(2026, 1, 5, tzinfo=UTC)
_WORDS = (
    *("def", "return", "self", "the", "import", "value", "test", "usage", "function", "result", "const"),
    *(
        "context",
        "session",
        "expected",
        "options",
        "with",
        "string",
        '"name"',
        "→",
        "=",
        "(x)",
        "\n",
        "\n   ",
    ),
)
_TOOLS = {"Bash": 32, "Read": 24, "Edit": 22, "Grep": 12, "TaskUpdate": 10}
_COMMANDS = (
    "git diff",
    "git log --oneline --",
    "ls -la",
    "grep -rn value",
    "npm test --",
    "cat",
    "make lint",
)
_MODELS = ("claude-opus-4-6", "claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929")

Row = dict[str, Any]


def write_logs(folder: Path, checkout: Path, megabytes: int) -> None:
    """Fill `folder`, which is to be `$CLAUDE_CONFIG_DIR`. Every session ran in `checkout`."""
    chance = random.Random(1)
    prose = " ".join(chance.choices(_WORDS, k=100_000))
    project = folder / "projects" / str(checkout).replace("/", "-")
    room = megabytes << 20
    parent, history = "", list[bytes]()
    while room > 0:
        is_subagent = bool(parent) and chance.random() < 0.3
        session = _Session(chance, prose, checkout, parent if is_subagent else "")
        lines = [_line(row) for row in session.rows(min(int(chance.lognormvariate(3.6, 1.0)) + 2, 1500))]
        if is_subagent:
            path = project / parent / "subagents" / f"agent-{session.id[:17]}.jsonl"
        else:
            # A resumed session begins with a copy of the one before it.
            replayed = history if chance.random() < 0.1 else []
            parent, history, lines = session.id, lines, replayed + lines
            path = project / f"{session.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        room -= path.write_bytes(b"".join(lines))


def _line(row: Row) -> bytes:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


class _Session:
    def __init__(self, chance: random.Random, prose: str, checkout: Path, parent: str) -> None:
        self._chance, self._prose, self._checkout, self._parent = chance, prose, checkout, parent
        self.id = self._uuid()
        self._at = _START + timedelta(minutes=chance.randrange(120 * 24 * 60))
        self._branch = "main" if chance.random() < 0.3 else f"work/bd-{chance.randrange(TASKS)}"
        self._model = chance.choice(_MODELS)
        self._last_row: str | None = None

    def rows(self, turns: int) -> Iterator[Row]:
        for turn in range(turns):
            if turn % 12 == 0:
                yield self._row("user", message={"role": "user", "content": self._text(5)})
            [tool] = self._chance.choices(list(_TOOLS), list(_TOOLS.values()))
            yield from self._turn(tool, *self._use(tool), 15_000 + turn % 100 * 1_500)
        for _ in range(4 if self.id.startswith(LOOPING) and not self._parent else 0):
            yield from self._turn("Bash", {"command": "make"}, "Exit code 2\nmake: *** No rule", {}, 20_000)

    def _use(self, tool: str) -> tuple[Row, str, Row]:
        """The arguments, what the model is shown, and what else the log keeps of the result."""
        path = f"{self._checkout}/src/{self._uuid()[:8]}.py"
        if tool == "Bash":
            output = self._text(6.3)
            return {"command": f"{self._chance.choice(_COMMANDS)} {path}"}, output, {"stdout": output}
        if tool == "Read":
            content = self._text(8.6)
            return {"file_path": path}, content, {"file": {"filePath": path, "content": content}}
        if tool == "Edit":
            change = {"file_path": path, "old_string": self._text(5.3), "new_string": self._text(5.8)}
            return change, f"The file {path} has been updated.", change | {"originalFile": self._text(9.9)}
        found = self._text(6 if tool == "Grep" else 2)
        return {"pattern": self._uuid()[:8], "path": path}, found, {"content": found}

    def _turn(self, tool: str, arguments: Row, output: str, kept: Row, context_tokens: int) -> Iterator[Row]:
        call = f"toolu_{self._uuid()}"
        yield from self._answer(
            {"type": "tool_use", "id": call, "name": tool, "input": arguments}, context_tokens
        )
        failed = output.startswith("Exit code")
        # A failure comes at once, since a call that takes long has waited and is no loop.
        for _ in range(0 if failed else self._chance.randrange(6)):
            yield self._row(
                "progress", data={"type": "hook_progress", "hookEvent": "PostToolUse"}, toolUseID=call
            )
        result = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": failed}
        yield self._row("user", message={"role": "user", "content": [result]}, toolUseResult=kept)

    def _answer(self, call: Row, context_tokens: int) -> Iterator[Row]:
        """A row for each block. Only the last has the full count of output tokens."""
        blocks = [
            {"type": "thinking", "thinking": self._text(5.5)},
            {"type": "text", "text": self._text(4.5)},
            call,
        ]
        del blocks[: self._chance.randrange(3)]
        name, written = self._uuid().replace("-", "")[:22], self._chance.randrange(4_000)
        for block in blocks:
            usage = {
                "input_tokens": 3,
                "cache_creation_input_tokens": written,
                "cache_read_input_tokens": context_tokens,
                "output_tokens": self._chance.randrange(20, 1_200) if block is blocks[-1] else 8,
                "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written},
                "service_tier": "standard",
            }
            message = {"model": self._model, "id": f"msg_01{name}", "type": "message", "role": "assistant"}
            message_body = {"content": [block], "stop_reason": None, "usage": usage}
            yield self._row("assistant", requestId=f"req_01{name}", message=message | message_body)

    def _row(self, kind: str, **fields: Any) -> Row:
        self._at += timedelta(milliseconds=self._chance.randrange(200, 5_000))
        parent, self._last_row = self._last_row, self._uuid()
        return {
            "parentUuid": parent,
            "isSidechain": bool(self._parent),
            "userType": "external",
            "cwd": str(self._checkout),
            "sessionId": self._parent or self.id,
            "version": "2.1.114",
            "gitBranch": self._branch,
            **({"agentId": self.id[:17]} if self._parent else {}),
            "type": kind,
            **fields,
            "uuid": self._last_row,
            "timestamp": self._at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        }

    def _text(self, log_length: float) -> str:
        length = min(int(self._chance.lognormvariate(log_length, 1.2)), 300_000)
        start = self._chance.randrange(len(self._prose) - length)
        return self._prose[start : start + length]

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128)))
