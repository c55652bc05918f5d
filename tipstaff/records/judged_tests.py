"""What the tests say of the very content that is to be judged."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from tipstaff.git.log import from_timestamp
from tipstaff.git.repo import Repo, run_git
from tipstaff.judge.branch import BranchWork, RedTests
from tipstaff.model.tested import Tested
from tipstaff.model.verification import VerifyResult, result_for
from tipstaff.model.wording import shell_words
from tipstaff.model.work import LEDGER, PullRequest
from tipstaff.records.pull_details import recorded_checks, with_details
from tipstaff.records.tested import branches_about, tested_for
from tipstaff.records.work import work_or_empty
from tipstaff.verify.results import read_results
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context


def add_tests(
    context: Context, repo: Repo, branch: BranchWork, pulls: list[PullRequest], bases: list[str], again: str
) -> None:
    """Notes whether the work is red, and what shows it to be green. `again` is the command that tests it."""
    head = branch.diff.head
    fresh = (with_details(context, it, "checks") for it in pulls)
    checked = [it for it in fresh if it.checks_passed is not None and _ran_on(context, repo, head, it)]
    result = _result(context, repo, head, bases)
    tested = None if result else _tested_in_place(context, branch)
    if result and not result.passes:
        cause = f"`{shell_words(*result.command)}` failed on these files"
        branch.red = RedTests(cause, "mend it, and then", again)
    elif tested and (tested.state, tested.by) == ("failed", "verify"):
        cause = f"`{tested.command}` failed on these files together with those that are not committed"
        branch.red = RedTests(cause, "mend it or take those away, and then", again)
    else:
        branch.red = _red_checks(checked) or _red_evidence(context, repo, branch)
    branch.checks_passed = bool(checked) and all(it.checks_passed for it in checked)
    if tested and not _has_edits(tested):
        branch.tested = tested


def _red_checks(checked: Iterable[PullRequest]) -> RedTests | None:
    pull = next((it for it in checked if not it.checks_passed), None)
    step = f"mend what failed{f' in {pull.url}' if pull and pull.url else ''}, push, and once they pass"
    return RedTests(f"the checks of {pull.subject} failed", step) if pull else None


def _red_evidence(context: Context, repo: Repo, branch: BranchWork) -> RedTests | None:
    """Finds an orchestrator's word that the task's checks failed. It names no commit, so the time tells."""
    task = work_or_empty(context).tasks.get(branch.task or "")
    recorded = [it for it in task.attempts if not it.commit] if task else []
    last = max(reversed(recorded), key=lambda it: it.at, default=None)
    if not last or last.passed or last.at < _made_at(repo, branch.diff.head):
        return None
    return RedTests(
        f"the checks of attempt {last.number} at {branch.task} failed", "mend it, commit, and then"
    )


def _result(context: Context, repo: Repo, commit: str, bases: Sequence[str]) -> VerifyResult | None:
    """Finds the last result of `verify` on this content, alone or merged with a present tip of its base."""
    settings = verify_settings(context)
    if not settings.command or not (tree := repo.tree_of(commit)):
        return None
    results = read_results(context)
    found = filter(None, (result_for(results, settings, tree, base) for base in (None, *bases)))
    return max(found, key=lambda it: it.at, default=None)


def _tested_in_place(context: Context, branch: BranchWork) -> Tested | None:
    """Gives what `branches` says of the branch, if that is at the judged commit."""
    place = branch.name or branch.worktree, branch.diff.head
    same = [it for it in branches_about(context) if (it.name, it.tip) == place]
    return tested_for(context, same)[place[0]] if same else None


def _has_edits(tested: Tested) -> bool:
    """Tells whether a tracked file is not as it was committed. The run then says little of the commit."""
    return bool(tested.worktree and run_git(tested.worktree, "status", "--porcelain", "-uno").stdout)


def _ran_on(context: Context, repo: Repo, commit: str, pull: PullRequest) -> bool:
    head = pull.head
    if pull.source == LEDGER:
        # The ledger keeps a result when a later event moves the head, and may name no head at all.
        head, at, _ = recorded_checks(context, pull)[-1]
        if not head:
            return _made_at(repo, commit) <= at
    return head in ("", commit) or repo.tree_of(head) == repo.tree_of(commit)


def _made_at(repo: Repo, commit: str) -> datetime:
    return from_timestamp(int(repo.output("log", "-1", "--format=%ct", commit)))
