"""Decides what becomes of a turn that has changed a worktree's files. Nothing here reads or writes."""

import re
from enum import Enum, auto

from msgspec import Struct

from tipstaff.formats.digests import digest_as_integer
from tipstaff.model.verification import Outcome
from tipstaff.sessions.run_summaries import verdict_of

MOST_SENDS = 2


class Failures(Struct, frozen=True):
    """What a failed run's output shows of which tests failed. It holds none of the output's text."""

    names: frozenset[int] = frozenset()
    """A digest of each test's name."""
    count: int = 0
    """0 if the output does not show it."""

    @classmethod
    def in_output(cls, output: str) -> "Failures":
        verdict = verdict_of(output, is_one_run=True)
        names = frozenset(map(digest_as_integer, verdict.names if verdict else ()))
        counted = sum(map(int, re.findall(r"(\d+) (?:fail|error)", verdict.counts if verdict else "")))
        return cls(names, counted or len(names) or len(re.findall(r"(?m)^.*\bFAIL(?:ED)?\b", output)))

    def exceed(self, before: "Failures") -> bool:
        """Says whether the outputs show that more is broken than before."""
        # Where tests were named and none is now, the suite no longer even loads.
        has_other_names = not self.names <= before.names or (bool(before.names) and not self.names)
        return has_other_names or self.count > before.count > 0


class Baseline(Struct, frozen=True):
    """How the tests fared on the files as they were before the agent's work."""

    is_red: bool | None
    """None if that could not be found out."""
    failures: Failures | None = None
    """None for a recorded result, whose output is not kept."""
    lacked_files: bool = False
    """Whether they ran without the checkout's ignored files, which alone may have made them red."""


class Facts(Struct, frozen=True, kw_only=True):
    sends: int = 0
    is_as_sent_back: bool = False
    """Whether the files are just those for which the turn was last sent back."""
    outcome: Outcome | None = None
    """None until the files have a result."""
    failures: Failures = Failures()
    baseline: Baseline | None = None
    """None until it has been looked for."""


class Move(Enum):
    TEST = auto()
    TEST_BASELINE = auto()
    PASS = auto()
    EXCUSE = auto()
    SEND_BACK = auto()
    GIVE_UP = auto()
    TELL_NOT_RUN = auto()


def next_move(facts: Facts) -> Move:
    """Gives the answer, or else the run whose result it depends on."""
    if facts.outcome in ("passed", "flaky"):
        return Move.PASS
    if facts.is_as_sent_back:
        return Move.GIVE_UP
    if facts.outcome is None:
        return Move.TEST
    if facts.outcome != "failed":
        return Move.TELL_NOT_RUN
    if facts.baseline is None:
        return Move.TEST_BASELINE
    if was_as_red(facts.baseline, facts.failures):
        return Move.EXCUSE
    return Move.SEND_BACK if facts.sends < MOST_SENDS else Move.GIVE_UP


def was_as_red(baseline: Baseline, now: Failures) -> bool:
    before = baseline.failures
    if not baseline.is_red or (before and now.exceed(before)):
        return False
    return not baseline.lacked_files or bool(now.names)
