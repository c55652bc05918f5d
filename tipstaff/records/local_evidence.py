"""The results of `verify`, the checks of pull requests, and the task that a result or a verdict is for."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from tipstaff.errors import TipstaffError
from tipstaff.model.branch_verdicts import BranchVerdict
from tipstaff.model.verification import VerifyResult
from tipstaff.model.work import LEDGER, PullRequest
from tipstaff.records.branch_verdicts import branch_verdicts, verdicts_by_branch
from tipstaff.records.branches import load_branches
from tipstaff.records.lineage import lineage_of
from tipstaff.records.pull_details import RecordedCheck, recorded_checks
from tipstaff.records.sources import read_sources
from tipstaff.records.stored_results import stored_results
from tipstaff.records.tasks import task_index
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context, Record


class Results:
    """The results that are about one branch's own work. One of several branches merged together is not."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.all = [it for it in stored_results(context) if not it.merged_with]

    @cached_property
    def _by_content(self) -> dict[str | None, list[VerifyResult]]:
        found = defaultdict(list)
        for it in self.all:
            for key in {it.tree, it.tree_with_outputs, it.branch_tree, None if it.uncommitted else it.commit}:
                found[key].append(it)
        return found

    def on(self, content: str, at: datetime) -> VerifyResult | None:
        """Gives what was known of a tree or a commit at that time, or else what was found out since."""
        results = self._by_content.get(content, [])
        known = [it for it in results if it.at <= at] or results
        return known[-1] if known else None

    @cached_property
    def by_task(self) -> dict[str, list[VerifyResult]]:
        if not self.all:
            return {}
        tasks = tasks_of_branches(self._context, {it.branch for it in self.all if it.branch})
        owners = {pull.number: pull.task for pull in work_or_empty(self._context).pull_requests}
        found = defaultdict(list)
        for it in self.all:
            if task := tasks.get(it.branch or "") or owners.get(it.pr or 0):
                found[task].append(it)
        return dict(found)


own_results = Record(Results)


def verdicts_by_task(context: Context) -> dict[str, list[BranchVerdict]]:
    """Gives the verdicts that name each task or are on a branch of it, even those that no longer count."""
    if not (verdicts := branch_verdicts(context)):
        return {}
    by_branch = verdicts_by_branch(context)
    now_on = {id(it): name for name, own in by_branch.items() for it in own}
    tasks = tasks_of_branches(context, {*by_branch, *(it.branch for it in verdicts)})
    owners = {pull.number: pull.task for pull in work_or_empty(context).pull_requests}
    found = defaultdict(list)
    for it in verdicts:
        if task := tasks.get(now_on.get(id(it), it.branch)) or owners.get(it.pull_request or 0) or it.task:
            found[task].append(it)
    return dict(found)


def tasks_of_branches(context: Context, names: Iterable[str]) -> dict[str, str]:
    """Gives the task of each of these branches that has one, even if the branch is gone or renamed."""
    index = task_index(context)
    if not index.tasks:
        return {}
    branches = load_branches(context)
    pulls = [it for it in work_or_empty(context).pull_requests if it.state == "open" and not it.fork]
    known = {it.branch: it.task for it in pulls if it.task} | {it.name: it.task for it in branches if it.task}
    present = {it.name for it in branches}
    for branch in (it for it in branches if it.name in known):
        known |= {
            name: known[branch.name]
            for name in lineage_of(context, branch).former_names
            if name not in present
        }
    return {name: task for name in names if (task := known.get(name) or index.of_branch(name))}


class PullChecks:
    """The checks of the commits that one piece of work has had in its pull requests."""

    def __init__(self, context: Context, pulls: list[PullRequest]) -> None:
        self._context, self._pulls = context, pulls
        self._known: dict[str, bool | None] = {
            attempt.commit: True for pull in pulls for attempt in pull.attempts if attempt.passed
        }

    def of(self, commit: str, since: datetime, until: datetime) -> bool | None:
        """Gives None if it had no checks. A ledger may name no commit, and then the time tells which."""
        if not commit:
            return None
        if commit not in self._known:
            self._known[commit] = self._from_forge(commit)
        recorded = [
            passed
            for head, at, passed in self._recorded
            if head == commit or (not head and since <= at <= until)
        ]
        return recorded[-1] if recorded and self._known[commit] is None else self._known[commit]

    def _from_forge(self, commit: str) -> bool | None:
        sources = {pull.source for pull in self._pulls}
        for state in read_sources(self._context):
            if state.name in sources and (checks := getattr(state.source, "checks", None)):
                try:
                    return checks(commit)  # type: ignore[no-any-return]
                except TipstaffError as error:
                    self._context.note_failure(state.name, error)
                    self._pulls = [pull for pull in self._pulls if pull.source != state.name]
        return None

    @cached_property
    def _recorded(self) -> list[RecordedCheck]:
        own = (pull for pull in self._pulls if pull.source == LEDGER)
        return [check for pull in own for check in recorded_checks(self._context, pull)]
