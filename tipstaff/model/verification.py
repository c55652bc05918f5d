"""Results of the trunk's test command, and the content that each speaks for."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

VERIFY_RESULT = "verify.result"
Outcome = Literal["passed", "failed", "flaky", "conflict", "not_run"]


class VerifySettings(Struct, frozen=True):
    """The policy's section `verify`, as the trunk has it."""

    command: tuple[str, ...]
    setup: tuple[str, ...]
    timeout_minutes: float
    """For the set-up, and for each try of the command."""
    on_stop: bool

    @property
    def longest_seconds(self) -> float:
        """Gives the time that one run may take: the set-up and two tries."""
        return self.timeout_minutes * 60 * (2 + bool(self.setup))


class TestedWork(Struct, frozen=True, kw_only=True):
    """Whose work some content is."""

    __test__ = False

    branch: str | None = None
    commit: str | None = None
    """The branch's tip, or in a checkout its HEAD."""
    pr: int | None = None
    base_commit: str | None = None
    """The base's commit, if the work was merged with it for the run."""
    branch_tree: str | None = None
    """The work's own tree, before that merge."""
    merged_with: tuple[str, ...] = ()
    """The other branches that were merged in before it. The result is then not this branch's own."""
    notes: tuple[str, ...] = ()
    """How the work weakens the tests: those that it deletes, and the scripts that it changes."""


class VerifyResult(TestedWork, frozen=True, kw_only=True):
    """Only `passed`, `flaky` and `failed` are stored, since the others say nothing of the content."""

    result: Outcome
    tree: str | None
    """Git's id for the tested files, untracked ones included. A conflict has none."""
    command: tuple[str, ...]
    setup: tuple[str, ...] = ()
    at: datetime
    seconds: float = 0
    tree_with_outputs: str | None = None
    """The same together with the files that the tests left, as `git add -A` would then commit it."""
    uncommitted: bool = False
    """Whether the tested files differed from `commit`."""
    beside_ignored: bool = False
    """Whether the tests also saw files that a fresh checkout lacks: ignored ones, or earlier outputs."""
    reason: str = ""
    """Why it did not pass. It holds nothing that the tests printed."""
    reused: bool = False

    @property
    def passes(self) -> bool:
        return self.result in ("passed", "flaky")

    def ran(self, settings: VerifySettings) -> bool:
        return (self.command, self.setup) == (settings.command, settings.setup)

    def speaks_for(self, tree: str, base_commit: str | None = None) -> bool:
        """Tells whether it tested this content, as it is or merged with that very commit of its base."""
        is_merge = bool(base_commit) and self.base_commit == base_commit and not self.merged_with
        return tree in (self.tree, self.tree_with_outputs) or (is_merge and tree == self.branch_tree)


def result_for(
    results: Iterable[VerifyResult], settings: VerifySettings, tree: str, base_commit: str | None = None
) -> VerifyResult | None:
    """Picks the latest result of the present command for this content. The results are oldest first."""
    found = [it for it in results if it.speaks_for(tree, base_commit) and it.ran(settings)]
    return found[-1] if found else None
