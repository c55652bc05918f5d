"""Which verdicts are about the work that each branch holds now.

A verdict names a branch, but a branch may since have been renamed, landed, or made anew under the same name.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from tipstaff.git.commits import commit_fields, existing_commits, graph
from tipstaff.git.log import from_timestamp
from tipstaff.git.reflog_entries import ReflogEntry
from tipstaff.judge.places import with_places
from tipstaff.judge.settings import normalized
from tipstaff.model.branch_verdicts import REVIEW_OUTCOMES, BranchVerdict, LastVerdict
from tipstaff.model.branches import Branch
from tipstaff.model.events import Event, time_of
from tipstaff.model.judge import is_replacement
from tipstaff.records.branches import load_branches
from tipstaff.records.history import references
from tipstaff.records.judges import verdict_events
from tipstaff.records.lineage import lineage_of
from tipstaff.records.stored_results import stored_results
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_GITS_ROUNDING = timedelta(seconds=1)
_STEPS_BACK = r"reset: moving to (?:HEAD|@)[~^]"


class CommitContent(NamedTuple):
    tree: str
    made_at: datetime


@Record
def branch_verdicts(context: Context) -> list[BranchVerdict]:
    """Lists the ledger's verdicts that are not merely about a file, oldest first."""
    found = []
    standing: defaultdict[tuple[str, str], list[BranchVerdict]] = defaultdict(list)
    for event in with_places(context.repo, verdict_events(context)):
        key = event["attempt"], normalized(event["gate_type"])
        if is_replacement(event):
            for earlier in standing.pop(key, ()):
                earlier.withdrawn = True
        is_on_work = event.get("commit") or event.get("branch") or event.get("task")
        if is_on_work and event["outcome"].lower() in REVIEW_OUTCOMES:
            found.append(_from_event(event, key[1]))
            standing[key].append(found[-1])
    _add_commits_by_time(context, [it for it in found if not it.commit])
    _add_earlier_outcomes(context, [it for it in found if it.commit])
    return found


def _add_earlier_outcomes(context: Context, verdicts: list[BranchVerdict]) -> None:
    contents = contents_of(context, (it.commit for it in verdicts))
    outcomes: defaultdict[str, list[str]] = defaultdict(list)
    for verdict in verdicts:
        earlier = outcomes[content_of(contents, verdict.commit)]
        verdict.earlier = tuple(earlier)
        earlier.append(verdict.outcome)


def _add_commits_by_time(context: Context, verdicts: list[BranchVerdict]) -> None:
    """Gives a verdict that names only a branch, or a task that has one, the tip that this had at the time."""
    if not verdicts:
        return
    unlanded = [it for it in load_branches(context) if it.remainder and it.state != "landed"]
    first_tested = {it.commit: it.at for it in reversed(stored_results(context))}
    for verdict in verdicts:
        own = [
            it
            for it in unlanded
            if (it.name == verdict.branch if verdict.branch else it.task == verdict.task)
        ]
        log = lineage_of(context, own[0]).reflog if len(own) == 1 else []
        # The first entry is where the branch was cut, before it had any work.
        tips = [it for it in log[1:] if it.at <= verdict.at.timestamp()]
        # Git keeps whole seconds. In the verdict's own, a commit that was first tested afterwards came later.
        while tips[1:] and tips[-1].at == int(verdict.at.timestamp()):
            if first_tested.get(tips[-1].commit, verdict.at) <= verdict.at:
                break
            tips.pop()
        if tips:
            verdict.branch, verdict.commit = own[0].name, tips[-1].commit


def _from_event(event: Event, gate: str) -> BranchVerdict:
    def text(name: str) -> str:
        return value if isinstance(value := event.get(name), str) else ""

    number = event.get("pull_request")
    was_green = event.get("checks_passed") is True or bool(text("passed_by"))
    return BranchVerdict(
        at=time_of(event),
        outcome=event["outcome"].lower(),
        judge=event["judge"],
        judge_model=event["judge_model"],
        gate="code" if event.get("raised") else gate,
        attempt=event["attempt"],
        commit=text("commit"),
        base=text("base"),
        branch=text("branch"),
        pull_request=number if type(number) is int else None,
        task=text("task"),
        reason=text("reason"),
        critique=text("critique"),
        last_resort=bool(event.get("last_resort")),
        checks_passed=False if event.get("despite") else was_green or None,
    )


def contents_of(context: Context, commits: Iterable[str]) -> dict[str, CommitContent]:
    """Reads those of these commits that the repository has. Their ids come from the ledger, unchecked."""
    if not (ids := {it for it in commits if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", it)}):
        return {}
    git_dir = context.repo.common_dir
    rows = commit_fields(git_dir, existing_commits(git_dir, ids), "%H", "%T", "%ct")
    return {commit: CommitContent(tree, from_timestamp(int(at or 0))) for commit, tree, at in rows}


def content_of(contents: Mapping[str, CommitContent], commit: str) -> str:
    """Gives a commit's tree. A commit that this clone lacks stands for its own content."""
    return contents[commit].tree if commit in contents else commit


@Record
def verdicts_by_branch(context: Context) -> dict[str, list[BranchVerdict]]:
    """Gives the standing verdicts on each branch's unlanded work, oldest first. The trunk is a branch too."""
    standing = [it for it in branch_verdicts(context) if not it.withdrawn and (it.commit or it.branch)]
    if not standing:
        return {}
    branches = load_branches(context)
    finder = _BranchFinder(
        context, [it for it in branches if it.remainder and it.state != "landed"], standing
    )
    bases = {load_trunk(context).name, *(it.name for it in branches if _has_no_known_start(it))}
    found: defaultdict[str, list[BranchVerdict]] = defaultdict(list)
    for verdict in standing:
        if name := verdict.branch if verdict.branch in bases else finder.branch_of(verdict):
            found[name].append(verdict)
    for name in bases.intersection(found):
        found[name or ""] = _on_latest_change(context, found[name or ""])
    return {name: verdicts for name, verdicts in found.items() if verdicts}


def _has_no_known_start(branch: Branch) -> bool:
    """Tells whether its own commits cannot be told from the rest: it is long-lived, or history is lacking."""
    return branch.base == branch.name or (branch.state == "unknown" and not branch.remainder)


def _on_latest_change(context: Context, verdicts: list[BranchVerdict]) -> list[BranchVerdict]:
    """Picks the tries at the change that was judged last on a branch on which work lands, such as the trunk.

    Its commits are separate changes, unless they were judged from the same start. The last one is history
    once the branch has moved on, and has nothing of it left to push.
    """
    last, copies = verdicts[-1], references(context).get(verdicts[-1].branch, [])
    tips, remote = {it.commit for it in copies}, {it.commit for it in copies if it.remote}
    if last.commit not in tips and not (
        remote and last.commit in graph(context.repo.common_dir, tips, remote)
    ):
        return []
    return [it for it in verdicts if it.commit == last.commit or (it.base and it.base == last.base)]


def _fresh_starts(log: list[ReflogEntry], unmerged: Mapping[str, CommitContent]) -> list[int]:
    """Lists the places in a reflog at which the branch held no work of its own, and began anew.

    To step back and commit again is to amend. So is a reset to the base after which the same files come back.
    """
    trees = [unmerged[it.commit].tree if it.commit in unmerged else None for it in log]
    starts, left = [], None
    for place, (entry, tree) in enumerate(zip(log, trees, strict=True)):
        has_moved = not place or entry.commit != log[place - 1].commit
        if tree:
            left = tree
        elif has_moved and not re.match(_STEPS_BACK, entry.message) and not (left and left in trees[place:]):
            starts.append(place)
    return starts


class _BranchFinder:
    def __init__(self, context: Context, branches: list[Branch], verdicts: list[BranchVerdict]) -> None:
        self._branches = {it.name: it for it in branches}
        # Of branches that are stacked, the lowest made the commit.
        tallest_first = sorted(branches, key=lambda it: (-len(it.remainder), not it.detached))
        self._holders = {commit.id: it.name for it in tallest_first for commit in it.remainder}
        self._remainders = {it.name: {commit.id for commit in it.remainder} for it in branches}
        judged = {it.branch for it in verdicts}
        self._renamed: defaultdict[str, list[str]] = defaultdict(list)
        wanted = []
        for branch in branches:
            former = judged.intersection(lineage_of(context, branch).former_names)
            for name in former:
                self._renamed[name].append(branch.name)
            if former or branch.name in judged:
                wanted.append(branch)
        self._tips: dict[str, set[str]] = {}
        self._began: dict[str, datetime] = {}
        for base_tip in {it.base_tip for it in wanted}:
            self._read_reflogs(context, [it for it in wanted if it.base_tip == base_tip], base_tip)

    def _read_reflogs(self, context: Context, branches: list[Branch], base_tip: str) -> None:
        """Notes when each branch last held no work of its own, and which commits it has had since."""
        git_dir, reflogs = (
            context.repo.common_dir,
            {it.name: lineage_of(context, it).reflog for it in branches},
        )
        tips = existing_commits(git_dir, {entry.commit for log in reflogs.values() for entry in log})
        unmerged = graph(git_dir, tips, filter(None, [base_tip]))
        contents = contents_of(context, unmerged.keys() & tips)
        for branch in branches:
            log = reflogs[branch.name]
            empty = _fresh_starts(log, contents)
            self._tips[branch.name] = {it.commit for it in log[empty[-1] if empty else 0 :]} & unmerged.keys()
            first_written = min(it.authored_at for it in branch.remainder)
            self._began[branch.name] = max([first_written, *(from_timestamp(log[n].at) for n in empty)])

    def branch_of(self, verdict: BranchVerdict) -> str | None:
        if verdict.branch in self._branches and self._has_had(verdict.branch, verdict):
            return verdict.branch
        renamed = (name for name in self._renamed.get(verdict.branch, ()) if self._has_had(name, verdict))
        return next(renamed, None) or self._holders.get(verdict.commit) or self._by_time(verdict)

    def _has_had(self, name: str, verdict: BranchVerdict) -> bool:
        """Tells whether the judged commit is on the branch, or was until it was amended or rebased."""
        if verdict.commit in self._remainders[name]:
            return True
        return verdict.commit in self._tips[name] and not self._has_landed(self._branches[name], verdict)

    def _by_time(self, verdict: BranchVerdict) -> str | None:
        """Places a verdict on a commit that this clone never had on the branch, as after a forced push."""
        branch = self._branches.get(verdict.branch)
        is_later = branch and verdict.at >= self._began[branch.name] + _GITS_ROUNDING * bool(verdict.commit)
        return branch.name if branch and is_later and not self._has_landed(branch, verdict) else None

    @staticmethod
    def _has_landed(branch: Branch, verdict: BranchVerdict) -> bool:
        """Tells whether a verdict that is not on the remainder is on the part before it."""
        if branch.landed_at and not branch.reverted_by and verdict.at < branch.landed_at + _GITS_ROUNDING:
            return True
        return any(commit.id == verdict.commit for commit in branch.commits)


@Record
def last_verdicts(context: Context) -> dict[str, LastVerdict]:
    """Gives the verdict that speaks for each branch. A detached worktree goes by its folder."""
    if not (by_branch := verdicts_by_branch(context)):
        return {}
    tips = {it.name: it.tip for it in load_branches(context)}
    tips |= {name: copies[0].commit for name, copies in references(context).items() if name not in tips}
    judged = (it.commit for verdicts in by_branch.values() for it in verdicts)
    contents = contents_of(context, [*judged, *(tips[name] for name in by_branch)])
    content = partial(content_of, contents)
    found = {}
    for name, verdicts in by_branch.items():
        current = [it for it in verdicts if content(it.commit) == content(tips[name])]
        on_one = current or [it for it in verdicts if content(it.commit) == content(verdicts[-1].commit)]
        # A pass at one gate does not answer a rejection at another.
        last_words = {it.gate: it for it in on_one}.values()
        found[name] = LastVerdict(max(last_words, key=lambda it: (it.rejects, it.at)), bool(current))
    return found
