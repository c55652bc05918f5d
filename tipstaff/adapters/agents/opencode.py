"""opencode 1 and 2. Their sessions are in a database, or exported as documents; both give the same rows."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from tipstaff.adapters.agents import patches
from tipstaff.adapters.agents.opencode_database import database_rows, is_database, is_in_database, sessions_in
from tipstaff.adapters.agents.protocol import Home, LoggedAgent, Stamp, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.results import with_attachments
from tipstaff.adapters.agents.rows import Count, canonical, document_rows, text_at, text_of
from tipstaff.adapters.agents.tiers import tier_of_provider
from tipstaff.model.session import DELEGATE, EDIT, OTHER, READ, RUN, SEARCH, Step
from tipstaff.model.times import moment_of
from tipstaff.sessions.steps import call_step
from tipstaff.sessions.task_claims import claims_in_call

_ACTIONS = {
    **dict.fromkeys(("bash", "shell"), RUN),
    **dict.fromkeys(("edit", "multiedit", "write"), EDIT),
    "read": READ,
    **dict.fromkeys(("grep", "glob", "list", "codesearch", "websearch"), SEARCH),
    **dict.fromkeys(("task", "subagent"), DELEGATE),
}
_INTERRUPTIONS = ("Tool execution aborted", "The user rejected permission", "The user dismissed")
_KINDS_OF_INTERRUPTION = ("aborted", "permission.rejected", "tool.interrupted")

_Counts = tuple[int, int, int, int]
"""Input, cache writes, output and cache reads."""


class _Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    total: Count = 0
    cache: _Cache = field(default_factory=_Cache)

    def counts(self) -> _Counts:
        given, written, read = self.input or 0, self.cache.write or 0, self.cache.read or 0
        output = self.output or 0
        # Older versions count reasoning within the output, which their total shows.
        output += 0 if self.total == given + written + read + output else self.reasoning or 0
        return given, written, output, read


class _Time(Struct, gc=False):
    created: Annotated[int, Meta(ge=0, le=10**14)] = 0


class _Span(Struct, gc=False):
    """When a call ran: from `start` to `end` in opencode 1, and from `ran` to `completed` in opencode 2."""

    start: Any = None
    end: Any = None
    ran: Any = None
    completed: Any = None

    def ended_at(self) -> datetime | None:
        end = self.end or self.completed
        return moment_of(end * 1000) if isinstance(end, int) and 0 < end <= 10**14 else None

    def seconds(self) -> int:
        start, end = self.start or self.ran, self.end or self.completed
        is_whole = isinstance(start, int) and isinstance(end, int) and 0 < start < end <= 10**14
        return (end - start) // 1000 if is_whole else 0


class _Place(Struct, gc=False):
    cwd: str | None = None
    directory: str | None = None


class _Info(Struct, gc=False):
    """About a message, or without a role about the session."""

    id: str = ""
    role: str = ""
    parent: str | None = field(default=None, name="parentID")
    model_id: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    directory: str | None = None
    location: _Place | None = None
    """Only opencode 2 has it."""
    fork: Any = None
    path: _Place | str | None = None
    time: _Time = field(default_factory=_Time)
    tokens: _Tokens | None = None
    summary: Any = None


class _State(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: Any = None
    attachments: Any = None
    time: _Span | None = None

    def result(self) -> str:
        """Gives the output, which tells one image from another too."""
        files = [
            text_at(it, "url", "uri")
            for listed in (self.attachments, self.content)
            if isinstance(listed, list)
            for it in listed
            if isinstance(it, dict) and it.get("type") != "text"
        ]
        return with_attachments(text_of(self.output or self.content), files)


class _Part(Struct, gc=False):
    type: str = ""
    text: str | None = None
    synthetic: bool | None = None
    tool: str = ""
    name: str | None = None
    state: _State | None = None
    time: _Span | None = None
    tokens: _Tokens | None = None


class _Model(Struct, gc=False):
    id: str | None = None
    provider: str | None = field(default=None, name="providerID")


class _Row(Struct, gc=False):
    """A session, or a message. Of opencode 1 it has `info` and `parts`, and of opencode 2 the rest."""

    info: _Info | None = None
    parts: list[_Part] = []
    id: str = ""
    type: str = ""
    time: _Time = field(default_factory=_Time)
    model: _Model | str | None = None
    tokens: _Tokens | None = None
    text: str | None = None
    content: list[_Part] = []
    metadata: Any = None

    def message(self) -> tuple[_Info, list[_Part]]:
        """Gives the row as opencode 1 has it."""
        if self.info:
            return self.info, self.parts
        if not self.type:
            raise ValueError("not a row of this log")
        model = self.model if isinstance(self.model, _Model) else _Model(self.model)
        info = _Info(self.id, self.type, None, model.id, model.provider, time=self.time, tokens=self.tokens)
        if self.type == "compaction":
            return info, [_Part("compaction")]
        return info, [_Part("text", self.text)] if self.type == "user" else self.content


class Turns(TurnReader):
    model: tuple[str, str] = ("", "")
    """The provider and the model of the last answer."""
    counted: _Counts = (0, 0, 0, 0)
    first_answer: tuple[int, tuple[str, str]] | None = None
    """Its time and its model."""

    def begin(self, path: str) -> None:
        """Takes nothing, since the name of an export or a database is not the session's."""

    def read(self, row: _Row, line: bytes) -> Iterable[Turn]:
        info, parts = row.message()
        if not info.role:
            return self._beyond_the_messages(info) if self.session else self._read_header(info)
        self.at = info.time.created * 1000 or self.at
        self.started_at = self.started_at or self.at
        if info.role not in ("assistant", "compaction"):
            return ()
        if info.role == "assistant" or info.model_id:
            self.model = info.provider or "", info.model_id or ""
        if self.at < self.copied_until:
            return ()
        self.first_answer = self.first_answer or (self.at, self.model)
        self.folder = (info.path.cwd if isinstance(info.path, _Place) else None) or self.folder
        calls = [part for part in parts if part.type == "tool"]
        for call in calls:
            given = call.state.input if call.state and isinstance(call.state.input, dict) else {}
            self.claims += claims_in_call(call.name or call.tool, text_at(given, "command"), given, self.at)
        # A message's counts are those of its last step. Most messages have only one.
        steps = [part.tokens for part in parts if part.type == "step-finish" and part.tokens]
        counts = steps if len(steps) > 1 else [info.tokens or next(iter(steps), _Tokens())]
        turns = [self._turn(info.id, number, tokens.counts()) for number, tokens in enumerate(counts)]
        turns[0].calls = len(calls)
        return turns

    def _read_header(self, info: _Info) -> Iterable[Turn]:
        self.session, self.actor = (info.parent, info.id) if info.parent else (info.id, "")
        self.folder = (info.location.directory if info.location else info.directory) or ""
        self.at = self.started_at = info.time.created * 1000
        self.copied_until = self.at if info.fork else 0
        return ()

    def _beyond_the_messages(self, session: _Info) -> Iterable[Turn]:
        """Gives what only the total of opencode 2 holds, such as the title. No model is named for it."""
        if not (session.location and session.tokens and self.first_answer):
            return ()
        self.at, self.model = self.first_answer
        totals = zip(session.tokens.counts(), self.counted, strict=True)
        given, written, output, read = (max(total - counted, 0) for total, counted in totals)
        return (self._turn("total", -1, (given, written, output, read)),)

    def _turn(self, message: str, number: int, counts: _Counts) -> Turn:
        given, written, output, read = counts
        before = self.counted
        self.counted = before[0] + given, before[1] + written, before[2] + output, before[3] + read
        identity = f"{self.actor or self.session} {message} {self.at} {number}"
        copy = f"{self.at} {number} {given} {output} {read}"
        return Turn(identity, self.model[1], *counts, replay_id=copy, tier=tier_of_provider(*self.model))


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    if patch := text_at(given, "patchText"):
        return patches.patch_step(patch)
    action = _ACTIONS.get(tool, OTHER)
    command = text_at(given, "command") if action == RUN else ""
    path = text_at(given, "filePath", "path") if action in (EDIT, READ) else ""
    old, new = (text_at(given, "oldString"), text_at(given, "newString", "content")) if path else ("", "")
    identity = canonical(given, ("description", "timeout"))
    return call_step(
        tool, action, identity, command, (path,) if path else (), old, new, text_at(given, "workdir")
    )


class Steps(StepReader):
    def read(self, row: _Row, log: TurnReader) -> None:
        info, parts = row.message()
        self.actor, self.at = log.actor, moment_of(info.time.created * 1000)
        # What a fork took over is its parent's doing, but what the person said there still holds.
        if log.at < log.copied_until and info.role != "user":
            return
        if info.role == "synthetic" and isinstance(row.metadata, dict):
            self._finish_command(f"job {row.metadata.get('shellID')}", row.text or "", row.metadata)
        self.reply += info.role == "assistant"
        said = []
        for part in parts:
            if part.type == "compaction":
                self.add_compaction()
            elif part.type == "tool" and part.state:
                self._read_call(part.name or part.tool, part.state, part.state.time or part.time)
            elif part.type == "text" and not part.synthetic and info.role == "user":
                said.append(part.text or "")
            elif part.type == "text" and not part.synthetic and info.summary is not True:
                self.add_answer(part.text or "")
        self.add_prompt("\n".join(said))

    def _read_call(self, tool: str, state: _State, span: _Span | None) -> None:
        about = state.metadata if isinstance(state.metadata, dict) else {}
        # A later message tells how a command in the background ended.
        in_background = about.get("status") == "running" and "shellID" in about
        call_id = f"job {about['shellID']}" if in_background else str(self.calls)
        given = self.unknown_arguments() if state.input is None else state.input
        step = _step_of_call(tool, given)
        step.seconds = span.seconds() if span else 0
        step.ended_at = span.ended_at() if span and step.action == RUN else None
        self.add_call(call_id, step)
        if state.status == "error" and isinstance(state.error, dict):
            interrupted = state.error.get("type") in _KINDS_OF_INTERRUPTION
            self.finish(call_id, text_at(state.error, "message"), True, interrupted)
        elif state.status == "error":
            error = str(state.error).removeprefix("Error: ")
            self.finish(call_id, error, True, error.startswith(_INTERRUPTIONS))
        elif state.status == "completed" and not in_background:
            self._finish_command(call_id, state.result(), about)

    def _finish_command(self, call_id: str, output: str, about: dict[str, Any]) -> None:
        if "exit" in about:
            output = _unframed(output)
        code = about.get("exit")
        self.finish(call_id, output, bool(code) or about.get("error") is True, code=code)


def _unframed(output: str) -> str:
    """Gives a command's output without what opencode adds to it."""
    if output.startswith("<shell "):
        output = output.partition('">\n')[2].removesuffix("\n</shell>")
    before, _, last_line = output.rpartition("\n")
    output = (before if last_line.startswith("Exited with code ") else output).rstrip("\n")
    return "" if output == "(no output)" else output


def _logs_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    # A home holds the user's keys in such a file, which must not even be opened.
    if path.endswith("auth.json"):
        return {}
    if path.endswith(".db") or is_database(path):
        return sessions_in(path, stamp)
    return {path: stamp} if path.endswith(".json") else {}


def _rows_of(path: str) -> Iterator[bytes]:
    """Gives the session, its messages, and the session again, whose total is then held against theirs."""
    rows = database_rows(path) if is_in_database(path) else iter(document_rows(path))
    yield (header := next(rows))
    yield from rows
    if b'"location"' in header:
        yield header


AGENT = LoggedAgent(
    name="opencode",
    title="opencode",
    home=Home(
        "~/.local/share/opencode",
        "XDG_DATA_HOME",
        ("opencode.db", "opencode-*.db", "$OPENCODE_DB"),
        "opencode",
    ),
    passed_over=("storage", "snapshot", "worktree", "repos", "bin", "log", "tool-output", "shell"),
    logs_in=_logs_in,
    rows_of=_rows_of,
    recognises=lambda row: isinstance(row.get("info"), dict),
    row=_Row,
    turns=Turns,
    steps=Steps,
)
