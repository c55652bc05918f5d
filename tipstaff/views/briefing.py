"""What someone who starts work on this branch should know."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.engine.check import check
from tipstaff.errors import Skip, TipstaffError, worst_exit
from tipstaff.git.trees import CommitTree
from tipstaff.guard.stops import GuardAnswer, guard
from tipstaff.knowledge.episodes import calling_session, current_episode, episodes_of
from tipstaff.knowledge.ledger import first_listings, read_ledger
from tipstaff.model.branch_verdicts import LastVerdict
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.knowledge import CANDIDATES, Candidate, id_in_name
from tipstaff.model.tested import Tested
from tipstaff.model.work import Task
from tipstaff.records.branch_verdicts import last_verdicts
from tipstaff.records.tasks import task_index
from tipstaff.records.tested import tested_here
from tipstaff.records.work import work_or_empty
from tipstaff.views.curated import Selection, select_curated
from tipstaff.views.review_queue import QueueStatus, queue_status
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import find_trunk

T = TypeVar("T")


class Briefing(Struct, kw_only=True):
    branch: str | None
    episode: str | None
    task: Task | None
    answer: GuardAnswer
    tested: Tested | None
    verdict: LastVerdict | None
    curated: Selection
    findings: list[Finding]
    """About this branch, its task and pull requests, and this worktree's git hooks."""
    other_findings: int
    errors: list[Finding]
    """What could not be read or checked."""
    candidates: list[Candidate]
    queue_status: QueueStatus

    @property
    def exit_code(self) -> int:
        return worst_exit(error.exit_code for error in self.errors)


def briefing_of(context: Context, agent: str = "") -> Briefing:
    repo = context.repo
    work = work_or_empty(context)
    task = work.tasks.get(task_index(context).of_checkout(repo.root, repo.branch) or "")
    subjects = {repo.branch or repo.root, task.id if task else None}
    subjects |= {
        pull.subject
        for pull in work.pull_requests
        if (task and pull.task == task.id) or (pull.branch == repo.branch and not pull.fork)
    }
    answer = _answer(context, task)
    tested, verdict = _unless_unreadable(context, tested_here), _unless_unreadable(context, _verdict_here)
    findings = check(context).findings
    if answer.blocked:
        # An agent that was stopped must not be handed the command that lifts the stop.
        findings = [replace(f, fix="", reproduce="", evidence={}) for f in findings]
    violations = [finding for finding in findings if finding.level in VIOLATIONS and not finding.waiver]
    own = [
        finding for finding in violations if finding.subject in subjects or finding.kind == "hook_not_reached"
    ]
    status = queue_status(context)
    trunk = find_trunk(context).newest(repo)
    fork = repo.ask("merge-base", trunk, "HEAD") if trunk else None
    episode = current_episode(episodes_of(read_ledger(repo.root).lines), agent or calling_session())
    return Briefing(
        branch=repo.branch,
        episode=episode.session if episode else None,
        task=task,
        answer=answer,
        tested=tested,
        verdict=verdict,
        curated=select_curated(context, fork),
        findings=own,
        other_findings=len(violations) - len(own),
        errors=[finding for finding in findings if finding.level == "ERROR"],
        candidates=_of_this_branch(context, status.queue.candidates, fork),
        queue_status=status,
    )


def _unless_unreadable(context: Context, read: Callable[[Context], T]) -> T | None:
    """Notes a failure among the briefing's errors, so that the rest of it is still given."""
    try:
        return read(context)
    except TipstaffError as error:
        if not any(note.message == error.message for note in context.notes):
            context.note_failure("git", error)
        return None


def _verdict_here(context: Context) -> LastVerdict | None:
    repo, verdicts = context.repo, last_verdicts(context)
    if repo.branch:
        return verdicts.get(repo.branch)
    on_head = (LastVerdict(it.verdict, True) for it in verdicts.values() if it.verdict.commit == repo.head)
    return verdicts.get(repo.root) or next(on_head, None)


def _answer(context: Context, task: Task | None) -> GuardAnswer:
    """Asks the guard, which also sees a stop that this worktree's copy of a tracker does not show."""
    try:
        return guard(context, None)
    except TipstaffError as error:
        context.note_failure("guard", error)
    except Skip:
        pass
    if task and task.state == "stopped":
        return GuardAnswer(task.id, stopped=True, reason=f"the task {task.id} is stopped")
    return GuardAnswer()


def _of_this_branch(context: Context, candidates: list[Candidate], fork: str | None) -> list[Candidate]:
    """Keeps those that the branch did not inherit, or that were derived on it. The trunk keeps all."""
    repo = context.repo
    if not candidates or repo.branch == find_trunk(context).name:
        return candidates
    inherited = set(CommitTree(repo, fork).files(CANDIDATES)) if fork else set()
    listings = first_listings(read_ledger(repo.root).lines)
    derived_here = {id_in_name(name) for name, line in listings.items() if line.text("branch") == repo.branch}
    return [c for c in candidates if c.path not in inherited or id_in_name(c.path) in derived_here]
