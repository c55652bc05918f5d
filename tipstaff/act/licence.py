"""Whether a finding can be acted on: it was read whole, and still holds."""

from tipstaff.act.action import Withheld
from tipstaff.act.authority import untrusted_rules
from tipstaff.act.changes import View
from tipstaff.act.snapshot import Snapshot
from tipstaff.engine.check import Result
from tipstaff.model.finding import FLEET, Finding
from tipstaff.model.wording import few
from tipstaff.model.work import LEDGER, Task, Vouches

_SOURCES_OF_PUBLICATIONS = {"forge", "git"}
_TOKEN_LOGS = {"claude", "codex"}


class Licences:
    def __init__(self, result: Result, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._work = snapshot.work
        self._untrusted = untrusted_rules(result.context)
        self._crashed = {finding.rule for finding in result.findings if finding.level == "ERROR"}
        self._unread = self._work.partial | {n.subject for n in result.context.notes if n.level == "ERROR"}

    def require_whole(self, finding: Finding, target: str, source: str) -> None:
        if finding.rule in self._untrusted:
            raise Withheld(
                f"{finding.rule} is not trusted to act; read it, then: tipstaff trust", refused=True
            )
        if finding.rule in self._crashed:
            raise Withheld(f"{finding.rule} did not run to its end")
        drawn_from = self._unread if target == FLEET else self._sources_of(finding) | {source}
        if unread := sorted(self._unread & drawn_from):
            raise Withheld(f"{few(unread)} could not be read in full")

    def _task_of(self, finding: Finding) -> Task | None:
        return self._work.tasks.get(str(finding.evidence.get("task", finding.subject)))

    def _sources_of(self, finding: Finding) -> set[str]:
        if (task := self._task_of(finding)) is None:
            return self._unread
        pulls = self._snapshot.pulls_by_task.get(task.id, [])
        sources = {LEDGER, task.source} | {pull.source for pull in pulls}
        sources |= {parent.source for parent in self._dependencies(finding)}
        if finding.evidence.get("published") is False:
            sources |= _SOURCES_OF_PUBLICATIONS
        return sources | _TOKEN_LOGS if any(entry.from_logs for entry in task.spend) else sources

    def _dependencies(self, finding: Finding) -> list[Task]:
        named = finding.evidence.get("dependencies")
        ids = map(str, named) if isinstance(named, list) else ()
        return [self._work.tasks[task_id] for task_id in ids if task_id in self._work.tasks]

    def require_unchanged(self, finding: Finding, view: View) -> None:
        """The finding's task, and those that it waits for, are as the rule saw them."""
        task = self._task_of(finding)
        for known in [task, *self._dependencies(finding)] if task else ():
            before, now = self._snapshot.task(known.id, known.source), view.task(known.id, known.source)
            if not before or not now or _has_moved(before, now, self._work.vouched(known.source)):
                raise Withheld(f"{known.id} has changed since it was read")


def _has_moved(before: Task, now: Task, vouches: Vouches) -> bool:
    """More spend is no change: a task that is burning tokens would never be stopped."""
    if before.state != now.state:
        return True
    if vouches.state_times and before.state_since not in (None, now.state_since):
        return True
    fields = ("owner", "published_at", "attempts", "reviews")
    return before.live and any(getattr(before, field) != getattr(now, field) for field in fields)
