"""The record `rejections`: the passing work that was rejected, of each live task and each branch with none.

It stands apart from `work`, so that a verdict changes nothing for any rule that reads a task's own reviews.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from tipstaff.errors import Skip, TipstaffError
from tipstaff.git.commits import graph
from tipstaff.model.branch_verdicts import BranchVerdict
from tipstaff.model.rejections import RejectedWork, Rejections, recorded_for
from tipstaff.model.times import EPOCH
from tipstaff.model.work import PullRequest, Task, Work
from tipstaff.records.attempts import Attempts
from tipstaff.records.branch_verdicts import branch_verdicts, contents_of, verdicts_by_branch
from tipstaff.records.branches import load_branches
from tipstaff.records.enrich_work import with_pull_reviews
from tipstaff.records.history import references
from tipstaff.records.local_evidence import PullChecks, own_results, tasks_of_branches
from tipstaff.records.pull_details import with_details
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_NOTHING = (
    "no reviews to read: use `tipstaff judge run`, set a token for the forge, or record review.* events"
)


class _Subject(Struct):
    task: Task
    """For work with no task, one that is named after it and only holds its pull request's reviews."""
    has_task: bool
    pulls: list[PullRequest] = []
    verdicts: list[BranchVerdict] = []


@Record
def load_rejections(context: Context) -> Rejections:
    work = work_or_empty(context)
    if not (work.has_review_source or branch_verdicts(context)):
        raise Skip(_NOTHING)
    found = {(True, task.id): recorded_for(work, task) for task in work.live if task.reviews}
    try:
        for rejected in _joined(context, work):
            found[rejected.task is not None, rejected.subject] = rejected
    except TipstaffError as error:
        context.note_failure("git", error)
    return Rejections(work, [it for it in found.values() if it.rejections])


def _joined(context: Context, work: Work) -> Iterator[RejectedWork]:
    """Yields the work to which a verdict or a result of `verify` may add something."""
    subjects = _Subjects(context, work)
    subjects.add_verdicts()
    subjects.add_reviews()
    rejected = [
        it for it in subjects.found.values() if it.task.reviews or any(v.rejects for v in it.verdicts)
    ]
    if not rejected:
        return
    results = own_results(context)
    judged = [verdict.commit for it in rejected for verdict in it.verdicts]
    contents = contents_of(
        context, judged + [attempt.commit for it in rejected for attempt in it.task.attempts]
    )
    for subject in rejected:
        task, verdicts = subject.task, sorted(subject.verdicts, key=lambda it: it.at)
        attempts = Attempts(work, task, verdicts, results, PullChecks(context, subject.pulls), contents)
        found = recorded_for(work, task)
        found.rejections = sorted([*found.rejections, *attempts.rejections()], key=lambda it: it.at)
        if not subject.has_task:
            found.task = None
        elif own := results.by_task.get(task.id):
            found.last_evidence_at = max(own[-1].at, found.last_evidence_at or EPOCH)
        yield found


class _Subjects:
    """Sorts verdicts and reviews by the task that they are about, or else by the branch."""

    def __init__(self, context: Context, work: Work) -> None:
        self._context, self._work = context, work
        self.found: dict[tuple[bool, str], _Subject] = {}
        self._open = {pull.number: pull for pull in work.pull_requests if pull.state == "open"}
        self._pulls: defaultdict[tuple[bool, str], list[PullRequest]] = defaultdict(list)
        for pull in self._open.values():
            self._pulls[False, _name_of(pull)].append(pull)
            if pull.task:
                self._pulls[True, pull.task].append(pull)

    def _subject(self, task_id: str | None, name: str) -> _Subject | None:
        """Finds or adds a subject. A task that is not live has none, and neither have its branches."""
        task = self._work.tasks.get(task_id or "")
        if not (task.live if task else name):
            return None
        key = (True, task.id) if task else (False, name)
        return self.found.setdefault(key, _Subject(task or Task(name, "", "open"), key[0], self._pulls[key]))

    def add_verdicts(self) -> None:
        context = self._context
        standing = [it for it in branch_verdicts(context) if not it.withdrawn]
        if not any(it.rejects for it in standing):
            return
        by_branch = verdicts_by_branch(context)
        tasks = tasks_of_branches(context, {*by_branch, *(it.branch for it in standing if it.branch)})
        for name, verdicts in by_branch.items():
            task = None if name == load_trunk(context).name else tasks.get(name) or verdicts[-1].task
            if subject := self._subject(task, name):
                subject.verdicts += verdicts
        placed = {id(it) for verdicts in by_branch.values() for it in verdicts}
        self._add_absent(
            [it for it in standing if id(it) not in placed and it.branch not in references(context)], tasks
        )

    def _add_absent(self, verdicts: list[BranchVerdict], tasks: dict[str, str]) -> None:
        """Adds the verdicts whose branch is not here, if the work goes on elsewhere or on another branch."""
        context, of_live = self._context, []
        for verdict in verdicts:
            pull = self._open.get(verdict.pull_request or 0)
            pull = pull or next(iter(self._pulls.get((False, verdict.branch), ())), None)
            task = self._work.tasks.get(verdict.task or tasks.get(verdict.branch, ""))
            if pull and verdict.pull_request in (None, pull.number):
                if subject := self._subject(pull.task or verdict.task, _name_of(pull)):
                    subject.verdicts.append(verdict)
            elif task and task.live and verdict.at > (self._work.delivered_at(task) or EPOCH):
                of_live.append((task.id, verdict))
        if not of_live:
            return
        here = contents_of(context, (verdict.commit for _, verdict in of_live))
        unmerged = graph(context.repo.common_dir, here, load_trunk(context).tips)
        going_on = {it.task for it in load_branches(context) if it.remainder and it.state != "landed"}
        for task_id, verdict in of_live:
            counts = verdict.commit not in here or (verdict.commit in unmerged and task_id in going_on)
            if counts and (subject := self._subject(task_id, "")):
                subject.verdicts.append(verdict)

    def add_reviews(self) -> None:
        """Adds the work whose reviews may have their evidence in a result of `verify`."""
        work = self._work
        waiting = [task for task in work.live if task.reviews and _lacks_evidence(task)]
        # Only a machine's rejections make a loop, and asking a forge about a pull request costs requests.
        has_machines = not all(map(work.is_person, work.agents))
        ownerless = [it for it in self._open.values() if has_machines and not it.task]
        results = own_results(self._context).all if waiting or ownerless else []
        for task in waiting if results else ():
            self._subject(task.id, "")
        tested = {it.branch for it in results} | {f"#{it.pr}" for it in results if it.pr}
        for pull in ownerless:
            name = _name_of(pull)
            is_known = (False, name) in self.found or not tested.isdisjoint((name, pull.subject))
            if is_known and (subject := self._subject(None, name)):
                subject.task = with_pull_reviews(
                    subject.task, [with_details(self._context, pull, "reviews")], False
                )


def _name_of(pull: PullRequest) -> str:
    """Names a pull request's work. A fork's branch may have the name of one of ours."""
    return pull.subject if pull.fork or not pull.branch else pull.branch


def _lacks_evidence(task: Task) -> bool:
    settled = {it.number for it in task.attempts if it.passed or not it.commit}
    return any(review.outcome == "rejected" and review.attempt not in settled for review in task.reviews)
