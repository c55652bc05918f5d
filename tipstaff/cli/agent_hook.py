"""The entry of every agent's hooks. Whatever goes wrong here, the agent carries on."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent, Moment
from tipstaff.errors import EXIT_OK, BadInput, ParseError
from tipstaff.formats import limits
from tipstaff.formats.jsonl import parse_object
from tipstaff.guard.once import is_first
from tipstaff.guard.outcome import TOO_SLOW, Outcome
from tipstaff.model.work import LEDGER
from tipstaff.system.deadline import answer_within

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
    """`moment` is for the commands that serve one event. Otherwise the payload names it."""
    try:
        payload = _read_payload()
    except ParseError as error:
        from tipstaff.cli.terminal import warn

        warn(f"the hook's input was left out: {error.cause}")
        if moment is None:
            return EXIT_OK
        payload = {}
    event = hooks.event(payload)
    if moment:
        event.moment, event.name = moment, next((it for it, at in hooks.events.items() if at == moment), "")
    if event.moment is None or (event.moment == "start" and _has_just_started(event)):
        return EXIT_OK
    answer = HookAnswer() if event.moment == "compact" else _ask_guard(hooks, event, agent)
    if event.moment in ("start", "end", "compact"):
        from tipstaff.cli.episode_hook import mark_episode

        answer.note = mark_episode(event, answer.note, policy)
    output = hooks.output(event, answer)
    print(output.stdout, end="\n" if output.stdout else "")
    print(output.stderr, end="\n" if output.stderr else "", file=sys.stderr)
    return output.exit_code


def _read_payload() -> dict[str, Any]:
    if sys.stdin.isatty():
        return {}
    payload = sys.stdin.buffer.read(limits.DATA_FILE_BYTES)
    try:
        return parse_object(payload, 1)
    except ParseError as error:
        from tipstaff.adapters.agents.protocol import decode_row

        # An agent may have cut some text in the middle of a character.
        with suppress(ValueError):
            return decode_row(payload, msgspec.json.Decoder(dict[str, Any]))
        raise error


def _has_just_started(event: HookEvent) -> bool:
    """The user's settings and the repository's may both run the hook, and one briefing is enough."""
    subject = (event.session, str(event.identity))
    return bool(event.identity) and not is_first(*subject, within=_SAME_START_SECONDS)


def _ask_guard(hooks: AgentHooks, event: HookEvent, agent: str | None) -> HookAnswer:
    def job(send: Callable[[bytes, bool], bool]) -> None:
        # Imported by the second process, which would otherwise have to copy what it touches.
        from tipstaff.guard.hook import answer_hook

        answer_hook(hooks, event, agent, lambda it, is_last: send(msgspec.json.encode(it), is_last))

    outcome = Outcome()
    with outcome.surviving("guard"):
        line, ended = answer_within(_DEADLINE_SECONDS, job)
        outcome = msgspec.json.decode(line, type=Outcome) if line else _unanswered(event, ended)
    if not outcome.faults.keys().isdisjoint((LEDGER, TOO_SLOW)):
        with outcome.surviving("guard"):
            _leave_trace(event, outcome)
    # A refusal, a briefing and a session's end have no room for a word to the person, so that waits.
    if outcome.faults and not outcome.answer.refusal and event.moment not in ("start", "end"):
        outcome.answer.notice = _notice(event, outcome.faults)
    return outcome.answer


def _leave_trace(event: HookEvent, outcome: Outcome) -> None:
    """Records the fault for `doctor`, in a process of its own, since it may be the disk that hangs."""

    def job(_: object) -> None:
        from tipstaff.guard.hook import trace_store_fault

        trace_store_fault(event, outcome)

    answer_within(_TRACE_SECONDS, job)


def _unanswered(event: HookEvent, ended: bool) -> Outcome:
    if ended:
        return Outcome(faults={"guard": "its process died"})
    if event.moment != "before_call":
        return Outcome()
    if os.environ.get("TIPSTAFF_STORE"):
        return Outcome(
            faults={LEDGER: f"no answer within {_DEADLINE_SECONDS} s; is the store in TIPSTAFF_STORE up?"}
        )
    return Outcome(faults={TOO_SLOW: f"no answer within {_DEADLINE_SECONDS} s"})


def _notice(event: HookEvent, faults: dict[str, str]) -> str:
    new = [
        cause for subject, cause in faults.items() if not event.session or is_first(event.session, subject)
    ]
    return (
        f"tipstaff: the guard could not check everything, so calls go ahead: {'; '.join(new)}" if new else ""
    )
