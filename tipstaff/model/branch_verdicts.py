"""Verdicts on the work of a branch, a pull request or a task, as opposed to those on a file."""

from datetime import datetime

from msgspec import Struct

REVIEW_OUTCOMES = {"pass": "approved", "revise": "rejected", "fail": "rejected"}
"""What each outcome of a verdict is as a review's. Both `revise` and `fail` send the work back."""


class BranchVerdict(Struct, kw_only=True, gc=False):
    at: datetime
    outcome: str
    judge: str
    judge_model: str = ""
    gate: str = "code"
    """The gate that was asked for, even if a word of the diff raised it."""
    attempt: str = ""
    commit: str = ""
    base: str = ""
    """The commit that the judged diff starts from."""
    branch: str = ""
    pull_request: int | None = None
    task: str = ""
    reason: str = ""
    """Which scores gave the outcome."""
    critique: str = ""
    """A model's words about work that is not trusted. Show them only as a quotation."""
    checks_passed: bool | None = None
    """Whether anything showed the work green when it was judged. False if it was judged although red."""
    withdrawn: bool = False
    last_resort: bool = False
    earlier: tuple[str, ...] = ()
    """The outcomes of the earlier verdicts on the same files, withdrawn ones too, oldest first."""

    @property
    def rejects(self) -> bool:
        return REVIEW_OUTCOMES[self.outcome] == "rejected"

    @property
    def origin(self) -> str:
        """Says who gave it and on which commit, and names the first verdict if this is a later one."""
        commit = f" on {self.commit[:7]}" if self.commit else ""
        again = (
            f" (verdict {len(self.earlier) + 1} on it; the first was {self.earlier[0]})"
            if self.earlier
            else ""
        )
        return f"from {self.judge} at the {self.gate} gate{commit}{again}"


class LastVerdict(Struct):
    """The verdict that speaks for a branch."""

    verdict: BranchVerdict
    is_current: bool
    """Whether the branch's last commit holds the files that were judged."""

    @property
    def origin(self) -> str:
        return self.verdict.origin + ("" if self.is_current else ", an older commit")
