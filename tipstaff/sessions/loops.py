"""Finds where an agent goes round in circles. `doctor` and the guard ask the same function."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from tipstaff.model.session import CALL, DELEGATE, EDIT, FAILED, LEFT_OUT, OK, POLL, PROMPT, RUN, Step
from tipstaff.sessions import marks

# These were measured together on public sessions: docs/sessions.md.
_REPEATS, _REPEATS_WITHIN = 3, 5
_ERRORS, _ERRORS_WITHIN = 4, 30
_REJECTED_EDITS = 3
_RED_RUNS = 4
_FAILED_REPLIES = 5
_ROUNDS, _CYCLE_LENGTHS = 3, (2, 3, 4)
_SLACK = 3
"""Calls after its last repeat for which any loop that has not been mended still counts as going on."""
_MOST_SLACK = 10


class Loop(Struct, frozen=True):
    pattern: str
    actor: str
    positions: tuple[int, ...]
    """Where the calls that repeat are among the steps."""
    what: str
    ongoing: bool
    """Whether the agent is still in it, or stopped in it."""

    @property
    def first(self) -> int:
        return self.positions[0]

    @property
    def last(self) -> int:
        return self.positions[-1]


class _Turn(Struct):
    """What one agent did between two prompts, without polls, and edits that lost a race for a file."""

    actor: str
    wants_red: bool = False
    calls: list[Step] = []
    positions: list[int] = []
    awaited: set[int] = set()
    """The calls made just before a sleep. To make one of them again after it is to poll."""

    def add(self, position: int, call: Step) -> None:
        if marks.SLEEPS in call.marks:
            self.awaited = {earlier.call for earlier in self.calls[-max(_CYCLE_LENGTHS) :]}
        elif call.call in self.awaited and marks.TESTS not in call.marks:
            self.awaited.remove(call.call)
        elif call.action != POLL and marks.WAITS not in call.marks and marks.OVERTAKEN not in call.marks:
            self.calls.append(call)
            self.positions.append(position)


class _Hit(Struct):
    calls: list[int]
    """Indexes into the turn's calls."""
    what: str
    mended: bool = False


def loops_in(steps: Sequence[Step]) -> list[Loop]:
    """Gives the loops in the order in which they began. Patterns that see the same calls make one loop."""
    loops = []
    for turn in (turn for turn in _turns(steps) if len(turn.calls) >= _REPEATS):
        hits = [(pattern, hit) for pattern, find in _PATTERNS.items() for hit in find(turn)]
        for pattern, hit in _merged(hits):
            positions = tuple(turn.positions[index] for index in hit.calls)
            ongoing = not (hit.mended or _got_on(turn, hit)) and _is_fresh(steps, positions)
            loops.append(Loop(pattern, turn.actor, positions, hit.what, ongoing))
    return sorted(loops, key=lambda loop: loop.first)


def last_turns(steps: Sequence[Step]) -> list[Step]:
    """Leaves out the turns that are too far back to hold a loop that still goes on."""
    kept = []
    calls: dict[str, int] = {}
    complete: set[str] = set()
    for step in reversed(steps):
        if step.actor not in complete:
            kept.append(step)
            calls[step.actor] = calls.get(step.actor, 0) + (step.kind == CALL)
            if step.kind == PROMPT and calls[step.actor] > _MOST_SLACK:
                complete.add(step.actor)
    return kept[::-1]


def _turns(steps: Sequence[Step]) -> list[_Turn]:
    turns: list[_Turn] = []
    current: dict[str, _Turn] = {}
    for position, step in enumerate(steps):
        if step.kind == PROMPT or step.actor not in current:
            current[step.actor] = _Turn(step.actor, marks.WANTS_RED in step.marks)
            turns.append(current[step.actor])
        if step.kind == CALL and step.outcome in (OK, FAILED):
            current[step.actor].add(position, step)
    return turns


def _merged(hits: list[tuple[str, _Hit]]) -> list[tuple[str, _Hit]]:
    """Joins the hits that share a call, under the first pattern among them."""
    merged: list[tuple[str, _Hit]] = []
    for pattern, hit in hits:
        calls = set(hit.calls)
        same = [entry for entry in merged if not calls.isdisjoint(entry[1].calls)]
        merged = [entry for entry in merged if entry not in same] if same else merged
        parts = [other for _, other in same] + [hit]
        mended = max(parts, key=lambda part: part.calls[-1]).mended
        whole = _Hit(sorted(calls.union(*(part.calls for part in parts))), parts[0].what, mended)
        merged.append((same[0][0] if same else pattern, whole))
    return merged


def _got_on(turn: _Turn, hit: _Hit) -> bool:
    later = turn.calls[hit.calls[-1] + 1 :]
    return any(call.outcome == OK and {marks.GREEN, marks.COMMITTED} & {*call.marks} for call in later)


def _is_fresh(steps: Sequence[Step], positions: tuple[int, ...]) -> bool:
    """Says whether no more has happened since the last repeat than happened between two repeats."""
    last = steps[positions[-1]]

    def own_calls(start: int, end: int) -> int:
        return sum(step.kind == CALL and step.actor == last.actor for step in steps[start + 1 : end])

    since = own_calls(positions[-1], len(steps))
    if last.actor:
        # A subagent's loop is over once the session has gone on. Others that work beside it do not count.
        beside = {step.actor for step in steps if step.actor and step.at <= last.at}
        since += sum(step.kind == CALL and step.actor not in beside and step.at > last.at for step in steps)
    return since <= min(_MOST_SLACK, max(_SLACK, *(own_calls(*pair) for pair in pairwise(positions))))


def _replies(turn: _Turn, indexes: Iterable[int]) -> int:
    """Counts the replies. Parallel calls count once, as the model had seen the result of none."""
    return len({turn.calls[index].reply or -index - 1 for index in indexes})


def _changes(call: Step) -> bool:
    if call.action == RUN:
        return call.outcome == OK and marks.LOOKS not in call.marks and marks.TESTS not in call.marks
    return call.action == DELEGATE or (call.action == EDIT and call.outcome == OK)


def _named(call: Step) -> str:
    if call.command:
        return f"`{call.command}`"
    return f"{call.tool} of {_file(call.paths[0])}" if call.paths else call.tool


def _file(path: str) -> str:
    return "a file" if path == LEFT_OUT else path.replace("\\", "/").rpartition("/")[2]


def _grouped(turn: _Turn, key: Callable[[Step], Hashable]) -> Iterable[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index, call in enumerate(turn.calls):
        if value := key(call):
            groups.setdefault(value, []).append(index)
    return groups.values()


def _dense(turn: _Turn, indexes: list[int], count: int, within: int) -> Iterator[list[int]]:
    """Yields the stretches in which `count` replies lie within so many calls."""
    by_reply = {turn.calls[index].reply or -index - 1: index for index in indexes}
    indexes = sorted(by_reply.values())
    stretch: list[int] = []
    for start in range(len(indexes) - count + 1):
        window = indexes[start : start + count]
        if window[-1] - window[0] >= within:
            continue
        if stretch and window[0] > stretch[-1]:
            yield stretch
            stretch = []
        stretch += [index for index in window if not stretch or index > stretch[-1]]
    if stretch:
        yield stretch


def _succeeds_later(turn: _Turn, index: int) -> bool:
    last = turn.calls[index]
    later = turn.calls[index + 1 :]
    return last.outcome == FAILED and any(call.call == last.call and call.outcome == OK for call in later)


def _rejected_edits(turn: _Turn) -> Iterator[_Hit]:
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
        if (count := _replies(turn, streak)) >= _REJECTED_EDITS:
            last = turn.calls[streak[-1]]
            edited = _file(last.paths[last.files.index(file)])
            yield _Hit(streak, f"{count} edits of {edited} were rejected, with none accepted between", mended)


def _stuck_tests(turn: _Turn) -> Iterator[_Hit]:
    if turn.wants_red:
        return
    streak: list[int] = []
    streaks = [(streak, False)]
    edited = False
    for index, call in enumerate(turn.calls):
        edited |= call.action == EDIT and call.outcome == OK
        if streak and marks.RED in call.marks and _failure(call) == _failure(turn.calls[streak[0]]):
            streak += [index] if edited else []
            edited = False
        elif marks.RED in call.marks or marks.GREEN in call.marks:
            streaks[-1] = (streak, True)
            streak, edited = [index] if marks.RED in call.marks else [], False
            streaks.append((streak, False))
    for runs, mended in streaks:
        if len(runs) >= _RED_RUNS:
            named = _named(turn.calls[runs[-1]])
            yield _Hit(
                runs, f"the same tests failed {len(runs)} times, with an edit before each: {named}", mended
            )


def _failure(run: Step) -> int:
    """Identifies a failure by its tests, or by its whole output where a pipe cut their names off."""
    return run.failing_tests or run.result


def _repeated_calls(turn: _Turn) -> Iterator[_Hit]:
    for indexes in _grouped(turn, lambda call: (call.call, call.result)):
        if len(indexes) < _REPEATS:
            continue
        unchanged = [[indexes[0]]]
        for before, index in pairwise(indexes):
            if any(map(_changes, turn.calls[before + 1 : index])):
                unchanged.append([])
            unchanged[-1].append(index)
        for stretch in (
            stretch for part in unchanged for stretch in _dense(turn, part, _REPEATS, _REPEATS_WITHIN)
        ):
            named = _named(turn.calls[stretch[0]])
            what = f"{named} gave the same result {len(stretch)} times, with nothing changed"
            yield _Hit(_with_respellings(turn, stretch), what, _succeeds_later(turn, stretch[-1]))


def _with_respellings(turn: _Turn, stretch: list[int]) -> list[int]:
    """Extends a loop for as long as the agent asks in other words, and gets the same answer."""
    first, stretch = turn.calls[stretch[0]], list(stretch)
    for index in range(stretch[-1] + 1, len(turn.calls)):
        call = turn.calls[index]
        if index > stretch[-1] + 2 or call.action == EDIT:
            break
        if (call.tool, call.result) == (first.tool, first.result) and not _changes(call):
            stretch.append(index)
    return stretch


def _repeated_errors(turn: _Turn) -> Iterator[_Hit]:
    for indexes in _grouped(turn, lambda call: marks.RED not in call.marks and call.error):
        for stretch in _dense(turn, indexes, _ERRORS, _ERRORS_WITHIN):
            named = _named(turn.calls[stretch[-1]])
            what = f"{len(stretch)} calls failed with the same error, the last being {named}"
            yield _Hit(stretch, what, _succeeds_later(turn, stretch[-1]))


def _cycles(turn: _Turn) -> Iterator[_Hit]:
    keys = [(call.call, call.result) for call in turn.calls]
    for length in _CYCLE_LENGTHS:
        start = 0
        for end in range(length, len(keys) + 1):
            if end < len(keys) and keys[end] == keys[end - length]:
                continue
            rounds = _replies(turn, range(start, end, length)) if end - start >= _ROUNDS * length else 0
            if rounds >= _ROUNDS and len(set(keys[start : start + length])) > 1:
                named, times = _named(turn.calls[start]), (end - start) // length
                what = f"a cycle of {length} calls, from {named}, came round {times} times"
                yield _Hit(list(range(start, end)), f"{what}, with the same results")
            start = end - length + 1


def _undone_edits(turn: _Turn) -> Iterator[_Hit]:
    def change(call: Step) -> Hashable:
        accepted = call.action == EDIT and call.outcome == OK and call.before != call.after
        return accepted and call.before and call.files and (call.files, frozenset((call.before, call.after)))

    for indexes in _grouped(turn, change):
        turns = [
            now for before, now in pairwise(indexes) if turn.calls[before].after == turn.calls[now].before
        ]
        if len(turns) >= 2:
            edited = _file(turn.calls[indexes[0]].paths[0])
            yield _Hit(indexes, f"an edit of {edited} was undone and made again")


def _failing_replies(turn: _Turn) -> Iterator[_Hit]:
    worked = {call.reply for call in turn.calls if call.outcome == OK and call.reply}
    start = 0
    for end, call in enumerate([*turn.calls, None]):
        # Running a red test in several ways is how one finds out why it fails.
        if call and call.outcome == FAILED and call.reply not in worked and marks.RED not in call.marks:
            continue
        if (count := _replies(turn, range(start, end))) >= _FAILED_REPLIES:
            named = _named(turn.calls[end - 1])
            what = f"every call failed in {count} replies running, the last being {named}"
            yield _Hit(list(range(start, end)), what, mended=call is not None)
        start = end + 1


# The most telling first.
_PATTERNS: dict[str, Callable[[_Turn], Iterator[_Hit]]] = {
    "rejected_edits": _rejected_edits,
    "stuck_tests": _stuck_tests,
    "undone_edit": _undone_edits,
    "repeated_call": _repeated_calls,
    "cycle": _cycles,
    "repeated_error": _repeated_errors,
    "failing_replies": _failing_replies,
}
