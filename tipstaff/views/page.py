"""What the HTML page shows: the run, the work, and which tasks are in trouble."""

from functools import cached_property
from itertools import zip_longest

from tipstaff.engine.check import Result
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.session import Session
from tipstaff.model.work import Task, Work
from tipstaff.records.sessions import listed_sessions, with_steps
from tipstaff.records.work import work_or_empty
from tipstaff.store.audit import load_audit
from tipstaff.views.branches import BranchRow, branch_rows
from tipstaff.views.hide_fixes import is_read_by_stopped_agent
from tipstaff.views.timeline import TaskEvent, timeline
from tipstaff.views.usage import UsageRow, usage_rows

DEADLOCK = "failed_dependency_deadlock"
_TIMELINES = 100
_SESSIONS = 12


class Page:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.context = result.context
        self.now = self.context.now
        self.tells_of_work = self.context.reach != "tree"
        """`watch` reads no logs and no ledger."""
        self.violations = [finding for finding in result.findings if finding.level in VIOLATIONS]

    @cached_property
    def work(self) -> Work:
        return work_or_empty(self.context)

    @cached_property
    def owners(self) -> dict[str, str]:
        return {pull.subject: pull.task for pull in self.work.pull_requests if pull.task}

    @cached_property
    def trouble(self) -> dict[str, list[Finding]]:
        """By task. A pull request's trouble is its owner's, and a deadlock is also the failed task's."""
        by_kind: dict[str, list[tuple[str, Finding]]] = {}
        for finding in self.violations:
            names = [self.owners.get(finding.subject, finding.subject)]
            if finding.kind == DEADLOCK:
                names += finding.evidence["dependencies"]
            by_kind.setdefault(finding.kind, []).extend((n, finding) for n in names if n in self.work.tasks)
        # The kinds take turns, so that many of one do not push the others out of sight.
        found: dict[str, list[Finding]] = {}
        for turn in zip_longest(*by_kind.values()):
            for name, finding in filter(None, turn):
                found.setdefault(name, []).append(finding)
        return found

    @cached_property
    def task_anchors(self) -> dict[str, str]:
        """Of the tasks that get a timeline. Numbered, because an id may hold anything."""
        try:
            names = list(self.trouble)[:_TIMELINES] if self.tells_of_work else []
        except Exception:
            # The section of timelines says why.
            return {}
        return {name: f"task-{number}" for number, name in enumerate(names, 1)}

    @cached_property
    def sessions_in_all(self) -> int:
        return len(listed_sessions(self.context))

    @cached_property
    def sessions(self) -> list[Session]:
        """The recent ones that get a timeline, with their steps. Those in trouble come first."""
        troubled = {finding.subject: rank for rank, finding in enumerate(self.violations)}
        recent = [session for session in listed_sessions(self.context) if session.recent]
        recent.sort(key=lambda session: troubled.get(session.id, len(self.violations)))
        return with_steps(self.context, recent[:_SESSIONS])

    @cached_property
    def _session_anchors(self) -> dict[str, str]:
        try:
            sessions = self.sessions if self.tells_of_work else []
        except Exception:
            # The section of sessions says why.
            return {}
        return {session.id: f"session-{number}" for number, session in enumerate(sessions, 1)}

    def anchor_of(self, subject: str) -> str | None:
        """Finds the timeline of a task, a pull request's owner or a session, if the page has one."""
        of_task = self.task_anchors and self.task_anchors.get(self.owners.get(subject, subject))
        return of_task or self._session_anchors.get(subject)

    @cached_property
    def offers_undo(self) -> bool:
        return not is_read_by_stopped_agent(self.context)

    def usage(self, by: str) -> list[UsageRow]:
        return usage_rows(self.context, by)

    def branches(self) -> list[BranchRow]:
        return branch_rows(self.context)

    def timeline(self, task: Task) -> list[TaskEvent]:
        return timeline(self.context, task)

    def audit(self) -> list[AuditEntry]:
        return load_audit(self.context)
