"""The kinds of loop, each of which is looked for in the calls of one turn."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from tipstaff.model.session import EDIT, FAILED, LEFT_OUT, OK, READ, RUN, SEARCH, Step
from tipstaff.sessions import marks
from tipstaff.sessions.waiting import has_paused, has_waited

BUSY_POLLING = "busy_polling"

# These were measured together on public sessions: docs/sessions.md.
FEWEST_REPEATS = 3
_POLLS = 5
_RED_RUNS = 4
_MOST_CALLS_BETWEEN = 3
_SLOW_WORK = {marks.TESTS, marks.COMMITS, marks.PUSHES}
"""Tests and git's hooks take their time without waiting for anything."""


class Turn(Struct):
    """The finished calls of one agent between two prompts, without edits that lost a race for a file."""

    actor: str
    wants_red: bool = False
    calls: list[Step] = []
    positions: list[int] = []
    """Where each call is among the session's steps."""


class Hit(Struct):
    calls: list[int]
    """Indexes into the turn's calls. `what` counts exactly these."""
    what: str
    mended: bool = False


def is_a_read(call: Step) -> bool:
    return call.action in (READ, SEARCH) or marks.LOOKS in call.marks


def _waits(call: Step) -> bool:
    return has_waited(call) and (marks.SLEEPS in call.marks or _SLOW_WORK.isdisjoint(call.marks))


def _is_a_look(call: Step) -> bool:
    return is_a_read(call) or marks.ASKS in call.marks


def _may_change_things(call: Step) -> bool:
    return call.outcome == OK and not (_is_a_look(call) or marks.ONLY_TESTS in call.marks)


def _named(call: Step) -> str:
    if call.command:
        return f"`{call.command}`"
    return f"{call.tool} of {_file(call.paths[0])}" if call.paths else call.tool


def _file(path: str) -> str:
    return "a file" if path == LEFT_OUT else path.replace("\\", "/").rpartition("/")[2]


def _one_a_reply(turn: Turn, indexes: Iterable[int]) -> list[int]:
    """Counts parallel calls once, as the model had seen the result of none."""
    return sorted({turn.calls[index].reply or -index - 1: index for index in indexes}.values())


def _streaks(turn: Turn, key: Callable[[Step], Hashable], ends: Callable[[Step], bool]) -> list[list[int]]:
    """Groups the calls that have an equal key and lie close together, with none between that `ends` them."""
    streaks: list[list[int]] = []
    current: dict[Hashable, list[int]] = {}
    for index, call in enumerate(turn.calls):
        if ends(call):
            current.clear()
        elif value := key(call):
            if value not in current or _are_apart(turn, current[value][-1], index):
                current[value] = []
                streaks.append(current[value])
            current[value].append(index)
    return [_one_a_reply(turn, streak) for streak in streaks if len(streak) >= FEWEST_REPEATS]


def _are_apart(turn: Turn, earlier: int, later: int) -> bool:
    """Says whether too many calls lie between two, or a pause after which a look may show something new."""
    call = turn.calls[later]
    is_a_fresh_look = _is_a_look(call) and has_paused(turn.calls[earlier], call)
    return is_a_fresh_look or later - earlier > _MOST_CALLS_BETWEEN + 1


def _succeeds_later(turn: Turn, index: int) -> bool:
    last = turn.calls[index]
    later = turn.calls[index + 1 :]
    return last.outcome == FAILED and any(call.call == last.call and call.outcome == OK for call in later)


def _rejected_edits(turn: Turn) -> Iterator[Hit]:
    streaks: dict[int, list[int]] = {}
    ended = []
    for index, call in enumerate(turn.calls):
        if call.action != EDIT:
            continue
        for file in call.files:
            if call.outcome == FAILED:
                streaks.setdefault(file, []).append(index)
            elif file in streaks:
                ended.append((file, streaks.pop(file), True))
    for file, streak, mended in (*ended, *((file, streak, False) for file, streak in streaks.items())):
        tries = _one_a_reply(turn, streak)
        if len(tries) >= FEWEST_REPEATS + _is_a_list_of_edits(turn, tries):
            last = turn.calls[tries[-1]]
            edited = _file(last.paths[last.files.index(file)])
            yield Hit(
                tries, f"{len(tries)} edits of {edited} were rejected, with none accepted between", mended
            )


def _is_a_list_of_edits(turn: Turn, tries: list[int]) -> bool:
    """Says whether these are unlike changes, made one straight after another. None of them is a retry."""
    edits = [turn.calls[index] for index in tries]
    are_unlike = len({it.before for it in edits}) == len({it.after for it in edits}) == len(edits)
    return are_unlike and tries[-1] - tries[0] < len(tries)


def _stuck_tests(turn: Turn) -> Iterator[Hit]:
    if turn.wants_red:
        return
    streak: list[int] = []
    streaks = [(streak, False)]
    edited = False
    for index, call in enumerate(turn.calls):
        edited |= call.action == EDIT and call.outcome == OK
        if marks.WAITS in call.marks:
            continue
        if streak and marks.RED in call.marks and _failure(call) == _failure(turn.calls[streak[0]]):
            streak += [index] if edited else []
            edited = False
        elif marks.RED in call.marks or marks.GREEN in call.marks:
            streaks[-1] = (streak, True)
            streak, edited = [index] if marks.RED in call.marks else [], False
            streaks.append((streak, False))
    for runs, mended in streaks:
        if len(runs) >= _RED_RUNS:
            before, last = turn.calls[runs[-2]], turn.calls[runs[-1]]
            what = f"the same tests failed {len(runs)} times, with an edit before each: {_named(last)}"
            # While each edit brings another error, the agent is as likely to be getting on as to be stuck.
            yield Hit(runs, what, mended or before.result != last.result)


def _failure(run: Step) -> int:
    """Identifies a failure by its tests, or by its whole output where none is named."""
    return run.failing_tests or run.result


def _busy_polling(turn: Turn) -> Iterator[Hit]:
    """Finds a command that is run again and again, with no wait and no other work between."""
    looks = _streaks(turn, lambda call: call.action == RUN and call.call, _ends_polling)
    for polls in (*looks, *_reruns_with_one_output(turn)):
        if len(polls) >= _POLLS:
            last = turn.calls[polls[-1]]
            went_on = any(map(_ends_polling, turn.calls[polls[-1] + 1 :])) or _succeeds_later(turn, polls[-1])
            yield Hit(polls, f"{_named(last)} was run {len(polls)} times, with no wait between", went_on)


def _ends_polling(call: Step) -> bool:
    return has_waited(call) or not _is_a_look(call)


def _reruns_with_one_output(turn: Turn) -> Iterator[list[int]]:
    """Yields the runs in a row of a command that may act, but prints the same each time.

    One whose output changes, or that prints nothing, may be stepping through a debugger or a migration.
    """

    def call_and_output(index: int) -> Hashable:
        call = turn.calls[index]
        has_let_time_pass = has_waited(call) or (index > 0 and has_paused(turn.calls[index - 1], call))
        has_run = call.action == RUN and call.outcome == OK and not has_let_time_pass
        return has_run and call.result and marks.TESTS not in call.marks and (call.call, call.result)

    for key, indexes in groupby(range(len(turn.calls)), call_and_output):
        if key:
            yield _one_a_reply(turn, indexes)


def _repeated_calls(turn: Turn) -> Iterator[Hit]:
    """Finds a call that is made again to no effect, and goes on through other spellings with that result."""
    for streak in _streaks(turn, _fruitless_result, lambda call: _waits(call) or _may_change_things(call)):
        starts = range(len(streak) - FEWEST_REPEATS + 1)
        start = next((at for at in starts if _is_a_retry(turn, streak[at : at + FEWEST_REPEATS])), None)
        if start is not None:
            repeats = streak[start:]
            spellings = len({turn.calls[index].call for index in repeats})
            times = f"{len(repeats)} times" + (f" in {spellings} spellings" if spellings > 1 else "")
            what = f"{_named(turn.calls[repeats[0]])} gave the same result {times}, with nothing changed"
            yield Hit(repeats, what, _succeeds_later(turn, repeats[-1]))


def _fruitless_result(call: Step) -> Hashable:
    """Identifies the result of a call that failed or only read. Any other may have moved something on."""
    if call.action == EDIT or marks.WAITS in call.marks:
        return None
    if call.outcome == FAILED:
        return FAILED, call.result or call.call
    return is_a_read(call) and (call.tool, call.result)


def _is_a_retry(turn: Turn, indexes: list[int]) -> bool:
    """Tells retries from a sweep, whose calls all differ, and from a look that comes back now and then."""
    different = len({turn.calls[index].call for index in indexes})
    if turn.calls[indexes[0]].outcome == FAILED:
        return different < len(indexes)
    return different == 1 and indexes[-1] - indexes[0] < len(indexes)


# The most telling first.
PATTERNS: dict[str, Callable[[Turn], Iterator[Hit]]] = {
    "rejected_edits": _rejected_edits,
    "stuck_tests": _stuck_tests,
    BUSY_POLLING: _busy_polling,
    "repeated_call": _repeated_calls,
}
