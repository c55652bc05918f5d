"""The part of an agent's hooks that `verify.on_stop` adds. The guard's deadline does not bind it."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import msgspec

from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent
from tipstaff.engine.opening import new_context
from tipstaff.guard.hook import home_repo
from tipstaff.guard.reply import Faults, Reply, TestedTurn, surviving
from tipstaff.guard.turns import words
from tipstaff.guard.turns.hook import NOTING_SECONDS, TurnEnd, TurnFollower
from tipstaff.hooks.agent_time import USUAL_SECONDS
from tipstaff.system.deadline import answer_within
from tipstaff.verify.settings import verify_settings

_TESTS = "tests"
_TICK_SECONDS = 0.25
_LAST_WORD_SECONDS = 3


def note_start(hooks: AgentHooks, event: HookEvent, arrived_at: float) -> Reply:
    """Has the files noted before a call goes ahead. A save may have used some of the hook's time."""
    seconds = min(NOTING_SECONDS, arrived_at + USUAL_SECONDS - _LAST_WORD_SECONDS - time.time())

    def job(send: Callable[[bytes, bool], bool]) -> None:
        reply = Reply()
        with surviving(reply.faults, _TESTS), _follower(hooks, event) as follower:
            reply.answer.notice = follower.note_start() if follower else ""
        send(msgspec.json.encode(reply), True)

    line, _ = answer_within(seconds, job)
    too_slow = {_TESTS: f"the files were not read within {seconds:.0f} s, so this turn may go untested"}
    return msgspec.json.decode(line, type=Reply) if line else Reply(faults=too_slow)


def end_turn(
    hooks: AgentHooks,
    event: HookEvent,
    arrived_at: float,
    first: Reply,
    ask_guard: Callable[[TestedTurn], Reply],
    give: Callable[[HookAnswer], object],
) -> Reply:
    """Tests the turn, and asks the guard again, since the work may have been stopped meanwhile.

    `first` is what the guard said before. `give` prints an answer, for when the time runs out.
    """
    ending = TurnEnd()
    faults: Faults = {}
    with surviving(faults, _TESTS), _follower(hooks, event) as follower:
        if follower:
            seconds, cause = follower.short_limit() or (float("inf"), "")
            last_word = HookAnswer(notice=words.not_run(cause))
            with _exiting_when_unheard(arrived_at + seconds, lambda: give(last_word)):
                ending = follower.end(arrived_at, is_halted=first.is_halted)
    reply = ask_guard(TestedTurn(bool(ending.send_back), ending.is_left_failing, ending.settles_claims))
    if ending.send_back and not reply.is_halted:
        reply.answer.send_back = ending.send_back
    notices = (first.answer.notice, ending.notice, reply.answer.notice, *map(words.not_run, faults.values()))
    reply.answer.notice = "\n".join(filter(None, notices))
    return reply


@contextmanager
def _follower(hooks: AgentHooks, event: HookEvent) -> Iterator[TurnFollower | None]:
    """Gives None if the setting is off after all. A guard that was too slow could not say."""
    if not (repo := home_repo(event)):
        yield None
        return
    with closing(new_context(repo, "local")) as context:
        yield TurnFollower(context, hooks, event) if verify_settings(context).on_stop else None


@contextmanager
def _exiting_when_unheard(killed_at: float, say_last_word: Callable[[], object]) -> Iterator[None]:
    """Exits if the agent has stopped listening, or is about to. The tests' supervisor then ends them.

    An agent may kill only the shell that started the hook, or be killed itself.
    """
    parent, listener = os.getppid(), select.poll()
    listener.register(sys.stdout, select.POLLERR | select.POLLHUP)

    def look(*_: object) -> None:
        if time.time() > killed_at - _LAST_WORD_SECONDS:
            say_last_word()
            sys.stdout.flush()
            os._exit(0)
        if os.getppid() != parent or listener.poll(0):
            os._exit(0)

    earlier = signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
