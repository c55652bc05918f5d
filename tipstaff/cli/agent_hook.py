"""The entry of every agent's hooks. Whatever goes wrong here, the agent carries on."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import msgspec

from tipstaff.adapters.agents.hook_registry import hooks_of, sender_of
from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent, Moment, Output
from tipstaff.adapters.agents.rows import decode_row
from tipstaff.cli.failsafe import AGENT_FLAGS
from tipstaff.cli.terminal import warn
from tipstaff.errors import EXIT_OK, BadInput, ParseError
from tipstaff.formats import limits
from tipstaff.formats.files import make_private_folder
from tipstaff.formats.jsonl import parse_object
from tipstaff.guard.reply import TESTS_TURNS, TOO_SLOW, Faults, Reply, TestedTurn, session_mark, surviving
from tipstaff.model.work import LEDGER
from tipstaff.sessions.git_calls import may_wipe
from tipstaff.system.deadline import answer_within
from tipstaff.workspace.stamps import KEPT_SECONDS, forget_old

_DEADLINE_SECONDS = 1.5
"""With the start of Python, an agent waits less than 2 s."""
_TRACE_SECONDS = 0.2
_SAME_START_SECONDS = 10


def chosen_agent(**flags: bool) -> AgentHooks | None:
    names = [name for name, given in flags.items() if given]
    if len(names) > 1:
        raise BadInput(f"--{names[0]} and --{names[1]} cannot be given together")
    return hooks_of(names[0]) if names else None


def run_hook(
    hooks: AgentHooks, agent: str | None = None, moment: Moment | None = None, policy: str | None = None
) -> int:
    """Answer the event on standard input. A command that serves only one moment passes it as `moment`."""
    try:
        payload = _read_payload()
    except ParseError as error:
        warn(f"the hook's input was left out: {error.cause}")
        if moment is None:
            return EXIT_OK
        payload = {}
    hooks = sender_of(payload, hooks)
    event = hooks.event(payload)
    if moment:
        event.moment, event.name = moment, next((it for it, at in hooks.events.items() if at == moment), "")
    if event.moment is None or (event.moment == "start" and _has_just_started(event)):
        return EXIT_OK
    answer = HookAnswer() if event.moment == "compact" else _answer(hooks, event, agent)
    if event.moment in ("start", "end", "compact"):
        from tipstaff.cli.episode_hook import mark_episode  # No tool call needs the knowledge or a briefing.

        answer.note = mark_episode(event, answer.note, policy)
    return _give(hooks.output(event, answer))


def tell_of_fault(arguments: list[str], error: Exception) -> None:
    """Tells the person, once a session, why the hook could not even be started."""
    flags = [word.partition("=")[0] for word in arguments]
    hooks = hooks_of(next(flag for flag in flags if flag in AGENT_FLAGS).removeprefix("--"))
    faults: Faults = {}
    with surviving(faults, "guard"):
        raise error
    payload = {}
    with suppress(OSError, ParseError):
        payload = _read_payload()
    hooks = sender_of(payload, hooks)
    event = hooks.event(payload)
    notice = _notice(event, faults) if event.moment not in ("compact", "end") else ""
    output = hooks.output(event, HookAnswer(notice=notice))
    _give(Output(EXIT_OK, output.stdout, f"tipstaff: {'; '.join(faults.values())}"))


def _give(output: Output) -> int:
    """Prints an answer, and gives its exit code. A refusal stands even if nobody reads the reason."""
    for text, stream in ((output.stdout, sys.stdout), (output.stderr, sys.stderr)):
        with suppress(OSError):
            print(text, end="\n" if text else "", file=stream)
    return output.exit_code


@cache
def _read_payload() -> dict[str, Any]:
    if sys.stdin.isatty():
        return {}
    payload = sys.stdin.buffer.read(limits.DATA_FILE_BYTES)
    try:
        return parse_object(payload, 1)
    except ParseError as error:
        # An agent may have cut some text in the middle of a character.
        with suppress(ValueError):
            return decode_row(payload, dict[str, Any])
        raise error


def _has_just_started(event: HookEvent) -> bool:
    """Say whether this start was just handled, as when the user's and the repository's hooks both run."""
    subject = (event.session, str(event.identity))
    return bool(event.identity) and not _is_first(*subject, within=_SAME_START_SECONDS)


def _answer(hooks: AgentHooks, event: HookEvent, agent: str | None) -> HookAnswer:
    arrived_at = time.time()
    # An agent gives a session's end little time, so there the save comes first.
    unsaved = _save(hooks, event, arrived_at) if event.moment == "end" else ""
    reply = _ask_guard(hooks, event, agent)
    if event.moment != "end" and not reply.answer.refusal:
        unsaved = _save(hooks, event, arrived_at)
    if reply.concerns_tests:
        from tipstaff.cli import turn_hook  # It is of no use without `verify.on_stop`.

        if event.moment == "turn_end":
            again = partial(_ask_guard, hooks, event, agent)
            reply = turn_hook.end_turn(
                hooks, event, arrived_at, reply, again, lambda it: _give(hooks.output(event, it))
            )
        else:
            noted = turn_hook.note_start(hooks, event, arrived_at)
            reply.faults |= noted.faults
            _add_notice(reply.answer, noted.answer.notice)
    # A refusal, a briefing and a session's end are no place for a word on faults, so that waits.
    if reply.faults and not reply.answer.refusal and event.moment not in ("start", "end"):
        _add_notice(reply.answer, _notice(event, reply.faults))
    _add_notice(reply.answer, unsaved)
    return reply.answer


def _save(hooks: AgentHooks, event: HookEvent, arrived_at: float) -> str:
    """Saves any work that may be lost next, and gives what the person must be told of that."""
    faults: Faults = {}
    with surviving(faults, "save"):
        if may_lose_work(hooks, event):
            from tipstaff.cli.save_hook import save_work  # No ordinary call needs it.

            return save_work(hooks, event, arrived_at)
    return f"tipstaff: work was not saved: {faults['save']}" if faults else ""


def may_lose_work(hooks: AgentHooks, event: HookEvent) -> bool:
    """Says whether this may be the last event before work is lost. Every call asks, so it runs no git."""
    if event.moment == "before_call":
        return event.removes_worktree or _may_wipe(event.command or "", event.command_folder or event.folder)
    if event.moment == "turn_end" and hooks.removes_worktrees_early:
        return any(os.path.isfile(_nearest_git(it)) for it in (event.folder, event.home_folder) if it)
    return event.moment == "end"


def _may_wipe(line: str, folder: str) -> bool:
    if not may_wipe(line, has_linked_worktrees=True):
        return False
    git = _nearest_git(folder)
    return may_wipe(line, has_linked_worktrees=not os.path.isdir(git) or os.path.isdir(f"{git}/worktrees"))


def _nearest_git(folder: str) -> str:
    """Gives the `.git` at or above the folder, or nothing. In a linked worktree it is a file."""
    folder = os.path.realpath(folder)
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return git


def _add_notice(answer: HookAnswer, notice: str) -> None:
    answer.notice = "\n".join(filter(None, (answer.notice, notice)))


def _ask_guard(
    hooks: AgentHooks, event: HookEvent, agent: str | None, tested: TestedTurn | None = None
) -> Reply:
    def job(send: Callable[[bytes, bool], bool]) -> None:
        # Imported after the fork, so that the deadline covers it and less is copied.
        from tipstaff.guard.hook import answer_hook

        answer_hook(hooks, event, agent, lambda it, is_last: send(msgspec.json.encode(it), is_last), tested)

    reply = Reply()
    with surviving(reply.faults, "guard"):
        line, ended = answer_within(_DEADLINE_SECONDS, job)
        reply = msgspec.json.decode(line, type=Reply) if line else _in_place_of_reply(event, ended)
    if not reply.faults.keys().isdisjoint((LEDGER, TOO_SLOW)):
        # It gets a process of its own, since it may be the disk that hangs.
        with surviving(reply.faults, "guard"):
            from tipstaff.guard.hook import trace_store_fault

            answer_within(_TRACE_SECONDS, lambda _: trace_store_fault(event, reply))
    return reply


def _in_place_of_reply(event: HookEvent, ended: bool) -> Reply:
    """A guard that is slow must not let a turn go untested."""
    may_concern_tests = event.moment == "turn_end" or (event.moment == "before_call" and not event.harmless)
    mark = session_mark(event.session, TESTS_TURNS) if may_concern_tests else None
    return Reply(faults=_why_silent(event, ended), concerns_tests=bool(mark and os.path.exists(mark)))


def _why_silent(event: HookEvent, ended: bool) -> Faults:
    if ended:
        return {"guard": "its process died"}
    if event.moment != "before_call":
        return {}
    if os.environ.get("TIPSTAFF_STORE"):
        return {LEDGER: f"no answer within {_DEADLINE_SECONDS} s; is the store in TIPSTAFF_STORE up?"}
    return {TOO_SLOW: f"no answer within {_DEADLINE_SECONDS} s"}


def _notice(event: HookEvent, faults: Faults) -> str:
    new = [
        cause for subject, cause in faults.items() if not event.session or _is_first(event.session, subject)
    ]
    return (
        f"tipstaff: the guard could not check everything, so calls go ahead: {'; '.join(new)}" if new else ""
    )


def _is_first(*subject: str, within: float = KEPT_SECONDS) -> bool:
    """Leave a mark, and say whether this process was the first to. If none can be made, it was."""
    if not (path := session_mark(*subject)):
        return True
    try:
        make_private_folder(os.path.dirname(path))
        with suppress(FileNotFoundError):
            if time.time() - os.stat(path).st_mtime > within:
                os.unlink(path)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        return not (isinstance(error, FileExistsError) and os.path.isfile(path))
    forget_old(os.path.dirname(path))
    return True
