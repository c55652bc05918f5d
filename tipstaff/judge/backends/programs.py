"""Puts one question to a vendor's own program: read-only, in an empty folder, within a time limit."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tipstaff.errors import BadInput, Unavailable
from tipstaff.formats.jsonl import value_at
from tipstaff.judge.backends.answer import (
    JudgeAnswer,
    NotServed,
    Schema,
    Tokens,
    Unusable,
    count_at,
)
from tipstaff.judge.backends.logins import codex_servers, find_login, program_of
from tipstaff.judge.identity import same_model
from tipstaff.judge.settings import JudgeSettings
from tipstaff.system.programs import ProgramFailed, run_program

_CODEX_WITHOUT_TOOLS = (
    'web_search="disabled"',
    *(f"features.{name}=false" for name in ("shell_tool", "view_image", "multi_agent", "apps", "plugins")),
)
# Codex's own output names no model. Its log of the server's events does.
_CODEX_LOG = {"RUST_LOG": "error,codex_api::sse::responses=trace"}
_SERVER_EVENT = re.compile(r"(?m)^[^{\n]*SSE event: (\{.*)$")
_REROUTED = re.compile(r"(?im)^[^{\n]*model rerouted: \S+ -> (\S+)")
_DENY_EVERY_TOOL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_SIGN_IN_FAILED = re.compile(r"(?i)\b401\b|unauthori[sz]ed|invalid api key|api key not valid|not logged in")
_CLAUDE_COUNTS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")


class _ProgramCall:
    def __init__(self, settings: JudgeSettings, vendor: str, model: str, scratch: str) -> None:
        self.settings, self.vendor, self.model, self._scratch = settings, vendor, model, scratch
        self.login = find_login(vendor)
        self.log = ""
        """What the program wrote to standard error."""

    def file(self, name: str, text: str) -> str:
        path = os.path.join(self._scratch, name)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        return path

    def run(self, arguments: list[str], brief: str, variables: dict[str, str] | None = None) -> str:
        # Away from the repository, the judge is not handed its instructions, hooks or settings.
        os.mkdir(folder := os.path.join(self._scratch, "empty"))
        whereabouts = {"PWD": folder, "OLDPWD": folder, "TMPDIR": self._scratch}
        with tempfile.TemporaryFile() as log:
            try:
                printed = run_program(
                    [program_of(self.vendor), *arguments],
                    folder,
                    self.settings.timeout_seconds,
                    stdin=brief.encode(),
                    variables=whereabouts | self.login.variables() | (variables or {}),
                    log=log,
                )
            except ProgramFailed as failure:
                cause = _stated_cause(failure.printed) or _stated_cause(failure.complained)
                raise self.failure(cause or failure.message) from None
            log.seek(0)
            self.log = log.read().decode(errors="replace")
        return printed.decode(errors="replace")

    def failure(self, error: object) -> Unavailable:
        """Makes the error for a failed call.

        If signing in failed, the vendor's other models would fare no better.
        """
        cause = _error_text(error)
        return (Unavailable if _SIGN_IN_FAILED.search(cause) else NotServed)(f"{self.vendor} failed: {cause}")

    def answer(self, reply: object, models: list[str], tokens: list[Tokens]) -> JudgeAnswer:
        return JudgeAnswer(
            reply if isinstance(reply, str) else "", list(dict.fromkeys(models)) or [self.model], tokens
        )

    def among(self, tokens: list[Tokens]) -> list[str]:
        """Picks who answered from the models used, since a program may use a small one for chores besides."""
        used = [it.model for it in tokens]
        return [it for it in used if same_model(self.settings, it, self.model)] or used


def ask_program(settings: JudgeSettings, vendor: str, model: str, brief: str, schema: Schema) -> JudgeAnswer:
    """Asks a vendor's program. It raises Unavailable if that fails, and BadInput if it prints no JSON."""
    with tempfile.TemporaryDirectory(
        prefix="tipstaff-judge-", dir=_folder_outside_checkouts(), ignore_cleanup_errors=True
    ) as scratch:
        call = _ProgramCall(settings, vendor, model, scratch)
        if vendor == "codex":
            return _codex(call, brief, schema)
        return _gemini(call, brief) if vendor == "gemini" else _claude(call, brief)


def _folder_outside_checkouts() -> str:
    """Returns a temporary folder with no repository above it, whose files the program would look for."""
    for folder in (Path(it).resolve() for it in (tempfile.gettempdir(), "/tmp", "/var/tmp")):
        is_in_checkout = any(os.path.exists(it / ".git") for it in (folder, *folder.parents))
        if not is_in_checkout and os.access(folder, os.W_OK):
            return str(folder)
    raise Unavailable(
        "every temporary folder lies in a git repository, whose files a judge's program would read",
        fix="set TMPDIR to a folder outside any",
    )


def _codex(call: _ProgramCall, brief: str, schema: Schema) -> JudgeAnswer:
    arguments = ["exec", "--json", "--sandbox", "read-only", "--model", call.model]
    arguments += ["--output-schema", call.file("schema.json", json.dumps(schema))]
    arguments += [word for setting in _CODEX_WITHOUT_TOOLS for word in ("--config", setting)]
    # An MCP server that serves files would hand over the checkout. Codex has no one switch for them all.
    if servers := [f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in codex_servers()]:
        arguments += ["--config", f"mcp_servers={{{','.join(servers)}}}"]
    printed = call.run([*arguments, "--ephemeral", "--skip-git-repo-check", "-"], brief, _CODEX_LOG)
    reply, notices, usages = None, [call.log, printed], []
    for event in (_object(line) for line in printed.split("\n") if line.startswith("{")):
        if event.get("type") == "turn.failed":
            raise call.failure(event.get("error"))
        if event.get("type") == "turn.completed" and event.get("usage"):
            usages.append(event["usage"])
        elif event.get("type") == "item.completed" and value_at(event, "item", "type") == "agent_message":
            reply = value_at(event, "item", "text")
        else:
            notices.append(str(value_at(event, "item", "message") or event.get("message") or ""))
    models = _REROUTED.findall("\n".join(notices)) or list(_served_models(call.log))
    if call.login.provider and not models:
        raise Unusable(
            f"codex is pointed at the provider {call.login.provider}, which did not say what model answered",
            fix="add that provider under judge.endpoints in the policy, or choose another --judge",
        )
    model = models[-1] if models else call.model
    return call.answer(reply, models, [_codex_tokens(model, usage) for usage in usages])


def _served_models(log: str) -> Iterator[str]:
    for text in _SERVER_EVENT.findall(log):
        with suppress(BadInput):
            if model := value_at(_object(text), "response", "model"):
                yield str(model)


def _codex_tokens(model: str, usage: object) -> Tokens:
    written, read = count_at(usage, "cache_write_input_tokens"), count_at(usage, "cached_input_tokens")
    uncached = max(0, count_at(usage, "input_tokens") - written - read)
    return Tokens(model, uncached, written, read, count_at(usage, "output_tokens"))


def _gemini(call: _ProgramCall, brief: str) -> JudgeAnswer:
    arguments = ["--model", call.model, "--output-format", "json", "--skip-trust"]
    arguments += ["--approval-mode", "default", "--policy", call.file("policy.toml", _DENY_EVERY_TOOL)]
    arguments += ["--extensions", "none", "--allowed-mcp-server-names", "none"]
    answer = _object(call.run(arguments, brief))
    if answer.get("error"):
        raise call.failure(answer["error"])
    tokens = []
    for model, use in _entries(value_at(answer, "stats", "models")):
        # A model that was busy is listed too, with the requests that it failed.
        if not 0 < count_at(use, "api", "totalRequests") <= count_at(use, "api", "totalErrors"):
            read, cached = count_at(use, "tokens", "prompt"), count_at(use, "tokens", "cached")
            output = count_at(use, "tokens", "candidates") + count_at(use, "tokens", "thoughts")
            tokens.append(Tokens(model, max(0, read - cached), 0, cached, output))
    return call.answer(answer.get("response"), call.among(tokens), tokens)


def _claude(call: _ProgramCall, brief: str) -> JudgeAnswer:
    # `--verbose` prints the messages too, and only those name the model behind a gateway.
    arguments = ["-p", "--model", call.model, "--output-format", "json", "--verbose", "--tools", ""]
    arguments += ["--safe-mode", "--strict-mcp-config", "--no-session-persistence"]
    # Or an `@path` in the work would have that file read in, tools or no tools.
    rows = _rows(call.run(arguments, brief, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}))
    result = _result(rows)
    if result.get("is_error"):
        raise call.failure(result.get("result"))
    tokens = [
        Tokens(model, *(count_at(use, name) for name in _CLAUDE_COUNTS))
        for model, use in _entries(result.get("modelUsage"))
    ]
    models = [value_at(row, "message", "model") for row in rows if row.get("type") == "assistant"]
    named = [str(model) for model in models if model not in (None, "", "<synthetic>")]
    return call.answer(result.get("result"), named or call.among(tokens), tokens)


def _rows(printed: str) -> list[dict[str, Any]]:
    """Parses the program's own JSON, after any lines of notices: one object, or a list of them."""
    start = re.search(r"(?m)^(\{|\[\s*\{)", printed)
    try:
        value = json.loads(printed[start.start() :]) if start else None
    except (ValueError, RecursionError):
        value = None
    if not (rows := [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, dict)]):
        raise BadInput(f"the program did not print its JSON: {printed[:80]!r}")
    return rows


def _result(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return next((row for row in reversed(rows) if row.get("type") == "result"), rows[-1])


def _object(printed: str) -> dict[str, Any]:
    return _result(_rows(printed))


def _entries(value: object) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _stated_cause(output: str) -> str:
    """Reads why a program failed from the JSON object that it ends with."""
    try:
        last = _object(output[output.rfind("\n{") + 1 :])
    except BadInput:
        return ""
    return _error_text(last.get("error") or last.get("result") or "")


def _error_text(error: object) -> str:
    return str(error.get("message", error) if isinstance(error, dict) else error)[:400]
