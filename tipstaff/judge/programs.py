"""Puts one question to a vendor's own program: read-only, in an empty folder, within a time limit."""

import json
import os
import tempfile
from typing import Any

from tipstaff.errors import BadInput, Unavailable
from tipstaff.judge.brief import Schema
from tipstaff.judge.identity import model_key
from tipstaff.judge.tables import Tables
from tipstaff.judge.vendors import credential, program_of
from tipstaff.model.judge import Judge
from tipstaff.system.programs import ProgramFailed, run_program

_CODEX_WITHOUT_TOOLS = (
    'web_search="disabled"',
    *(f"features.{name}=false" for name in ("shell_tool", "view_image", "multi_agent", "apps", "plugins")),
)
_DENY_EVERY_TOOL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


class _Call:
    def __init__(self, tables: Tables, judge: Judge, scratch: str) -> None:
        self.tables = tables
        self.judge = judge
        self._scratch = scratch

    def file(self, name: str, text: str) -> str:
        path = os.path.join(self._scratch, name)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        return path

    def run(self, arguments: list[str], brief: str, variables: dict[str, str] | None = None) -> str:
        # Away from the repository, the judge is not handed its instructions, hooks or settings.
        os.mkdir(folder := os.path.join(self._scratch, "empty"))
        command = [program_of(self.judge.vendor), *arguments]
        try:
            printed = run_program(
                command, folder, self.tables.timeout_seconds, stdin=brief.encode(), variables=variables
            )
        except ProgramFailed as failure:
            if cause := _stated_cause(failure.printed) or _stated_cause(failure.complained):
                raise Unavailable(f"{self.judge.vendor} failed: {cause}") from None
            raise
        return printed.decode(errors="replace")

    def check_models(self, used: object) -> None:
        """A program may fall back to another model when the one asked for is busy."""
        pinned = model_key(self.tables, self.judge.model)
        names = list(used) if isinstance(used, dict) else []
        if names and not any(model_key(self.tables, name).startswith(pinned) for name in names):
            raise Unavailable(f"{self.judge.vendor} answered with {', '.join(names)}, not {self.judge.model}")


def ask(tables: Tables, judge: Judge, brief: str, schema: Schema) -> str:
    """The model's reply. Unavailable if the program fails, and BadInput if it prints no reply."""
    with tempfile.TemporaryDirectory(prefix="tipstaff-judge-", ignore_cleanup_errors=True) as scratch:
        call = _Call(tables, judge, scratch)
        if judge.vendor == "codex":
            return _codex(call, brief, schema)
        return _gemini(call, brief) if judge.vendor == "gemini" else _claude(call, brief)


def _codex(call: _Call, brief: str, schema: Schema) -> str:
    arguments = ["exec", "--json", "--sandbox", "read-only", "--model", call.judge.model]
    arguments += ["--output-schema", call.file("schema.json", json.dumps(schema))]
    arguments += [word for setting in _CODEX_WITHOUT_TOOLS for word in ("--config", setting)]
    # `codex exec` does not look at OPENAI_API_KEY itself. A login comes first, as it does there.
    key = {"CODEX_API_KEY": os.environ["OPENAI_API_KEY"]} if credential("codex") == "OPENAI_API_KEY" else None
    printed = call.run([*arguments, "--ephemeral", "--skip-git-repo-check", "-"], brief, key)
    reply = None
    for event in (_object(line) for line in printed.split("\n") if line.startswith("{")):
        item = event.get("item")
        if event.get("type") == "turn.failed":
            raise Unavailable(f"codex failed: {_said(event.get('error'))}")
        if (
            event.get("type") == "item.completed"
            and isinstance(item, dict)
            and item.get("type") == "agent_message"
        ):
            reply = item.get("text")
    return _text(reply)


def _gemini(call: _Call, brief: str) -> str:
    arguments = ["--model", call.judge.model, "--output-format", "json", "--skip-trust"]
    arguments += ["--approval-mode", "default", "--policy", call.file("policy.toml", _DENY_EVERY_TOOL)]
    arguments += ["--extensions", "none", "--allowed-mcp-server-names", "none"]
    answer = _object(call.run(arguments, brief))
    if answer.get("error"):
        raise Unavailable(f"gemini failed: {_said(answer['error'])}")
    stats = answer.get("stats")
    call.check_models(stats.get("models") if isinstance(stats, dict) else None)
    return _text(answer.get("response"))


def _claude(call: _Call, brief: str) -> str:
    arguments = ["-p", "--model", call.judge.model, "--output-format", "json", "--tools", ""]
    arguments += ["--safe-mode", "--strict-mcp-config", "--no-session-persistence"]
    # Or an `@path` in the work would have that file read in, tools or no tools.
    answer = _object(call.run(arguments, brief, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}))
    if answer.get("is_error"):
        raise Unavailable(f"claude failed: {_said(answer.get('result'))}")
    call.check_models(answer.get("modelUsage"))
    return _text(answer.get("result"))


def _object(printed: str) -> dict[str, Any]:
    """The program's own JSON, after any lines of notices."""
    start = 0 if printed.startswith("{") else printed.find("\n{") + 1
    try:
        value = json.loads(printed[start:])
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise BadInput(f"the program did not print its JSON: {printed[:80]!r}")
    return value


def _stated_cause(output: str) -> str:
    """Each program ends with a JSON object that says why, after any amount of logging."""
    try:
        last = _object(output[output.rfind("\n{") + 1 :])
    except BadInput:
        return ""
    return _said(last.get("error") or last.get("result") or "")


def _text(reply: object) -> str:
    if not isinstance(reply, str) or not reply.strip():
        raise BadInput("it is empty")
    return reply


def _said(error: object) -> str:
    return str(error.get("message", error) if isinstance(error, dict) else error)[:400]
