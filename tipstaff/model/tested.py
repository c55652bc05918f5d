"""What is known of a branch's tests, from `tipstaff verify` or from an agent's own run."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

TestState = Literal["passed", "failed", "stale", "never"]
Tester = Literal["verify", "agent"]


class Tested(Struct, frozen=True, kw_only=True):
    """The record `tested` has one for the trunk and for each branch that is still about, by name."""

    __test__ = False

    branch: str
    state: TestState = "never"
    """`stale` if the files or the command have changed since the last run."""
    by: Tester | None = None
    at: datetime | None = None
    result: Literal["passed", "flaky", "failed"] | None = None
    """What the run gave, even if it is stale by now."""
    command: str = ""
    """Of an agent's command, only the harmless words."""
    summary: str = ""
    """The counts of an agent's red run, or why `verify` did not pass."""
    notes: tuple[str, ...] = ()
    """How the work weakens the tests, or why the answer may be too little."""
    agent: str | None = None
    session: str | None = None
    call: int | None = None
    """The run's number among the calls of its log."""
    worktree: str | None = None

    @property
    def verdict(self) -> str:
        """Gives the state in a word or two, such as `passed`, `passed (flaky)` or `failed (agent)`."""
        return verdict_of(self.state, self.by, self.is_flaky)

    @property
    def is_flaky(self) -> bool:
        return (self.state, self.result) == ("passed", "flaky")

    @property
    def run(self) -> str:
        """Names the run, as in "claude's own run of `pytest`"."""
        if self.by == "verify":
            return "tipstaff verify"
        return f"{self.agent}'s own run" + (f" of `{self.command}`" if self.command else "")

    @property
    def account(self) -> str:
        """Says what is known in one clause, which begins with the state."""
        if self.state == "never":
            said = "never tested"
        elif self.state == "stale":
            said = f"stale: {self.run} {'failed' if self.result == 'failed' else 'passed'} before a change"
        elif self.result == "flaky":
            said = f"passed in {self.run}, but only at the second try (flaky)"
        else:
            said = f"{self.state} in {self.run}" + (f" ({self.summary})" if self.summary else "")
        return "; ".join((said, *self.notes))


def verdict_of(state: TestState, by: Tester | None, is_flaky: bool) -> str:
    return f"{state} (agent)" if by == "agent" else f"{state} (flaky)" if is_flaky else state


class LeftFailing(Struct, frozen=True, kw_only=True):
    """The record `left_failing` lists these: branches whose agents have finished with the tests red."""

    tested: Tested
    agent: str | None
    """The last to work there. None if only the branch's name or commits show that it is an agent's."""
    session: str | None
    is_checked_out_here: bool
    has_verify_command: bool
    is_denied: bool = False
    """Whether a recent session said that the tests pass after this very run."""
