"""Words a result of `verify`, or a judge's verdict, for the forge."""

from typing import Any

from tipstaff.model.posts import JUDGE_CONTEXT, VERIFY_CONTEXT, Post, PostState
from tipstaff.model.verification import VerifyResult
from tipstaff.model.wording import counted, printable, shell_words
from tipstaff.report.blocks import plain_lines
from tipstaff.report.judges import verdict_lines
from tipstaff.report.secrets import without_secrets

_RESULTS: dict[str, tuple[PostState, str]] = {
    "passed": ("success", "passed"),
    "flaky": ("success", "flaky: passed at the second try"),
    "failed": ("failure", "failed"),
    "conflict": ("failure", "has a conflict with its base"),
    "not_run": ("error", "could not run"),
}


def result_post(result: VerifyResult, commit: str) -> Post:
    state, summary = _RESULTS[result.result]
    if result.base_commit and result.base_commit != commit and result.result not in ("conflict", "not_run"):
        summary += f", merged with its base at {result.base_commit[:8]}"
    if result.notes:
        summary += f"; {counted(len(result.notes), 'note')} on changes to the tests"
    command = shell_words(*without_secrets("verify.command", list(result.command)))
    took = f" ({result.seconds:,.1f} s)" if result.seconds else ""
    details = [f"command: {command}{took}", result.reason, *(f"note: {it}" for it in result.notes)]
    lines = tuple(printable(it) for it in details if it)
    return Post(context=VERIFY_CONTEXT, commit=commit, state=state, summary=summary, details=lines)


def verdict_post(verdict: dict[str, Any], passed: bool) -> Post:
    summary = f"verdict: {verdict['outcome']}"
    if first := verdict.get("earlier_verdict"):
        summary += f"; the first on this commit was {first['outcome']}"
    return Post(
        context=JUDGE_CONTEXT,
        commit=verdict["commit"],
        state="success" if passed else "failure",
        summary=summary,
        details=tuple(line for block in verdict_lines(verdict) for line in plain_lines(block)),
    )


def no_verdict_post(commit: str) -> Post:
    """Words a run in which no judge answered. The cause is left out, since it may name a private server."""
    return Post(context=JUDGE_CONTEXT, commit=commit, state="error", summary="could not be judged")
