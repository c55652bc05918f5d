"""What must hold of any finding that is acted on: it was read whole, and is still true."""

from datetime import datetime

from tipstaff.act.action import Withheld
from tipstaff.act.targets import Snapshot, View
from tipstaff.act.tracker_copies import TrackerCopies
from tipstaff.act.trunk import trunk_copies
from tipstaff.act.trusted_config import untrusted_rules
from tipstaff.engine.check import Result
from tipstaff.formats.files import is_at_or_below
from tipstaff.model.finding import Finding, Intervention
from tipstaff.model.wording import few
from tipstaff.model.work import IN_FLIGHT, LEDGER, Task, Vouches
from tipstaff.workspace.trunk import CONFIGURATION


class Preconditions:
    """`tasks` are those that an action rests on: the finding's, and the target's."""

    def __init__(self, result: Result, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._work = snapshot.work
        self._context = result.context
        self._now = result.context.now
        self._fresh_start = result.context.policy.minutes("judgement.stuck_minutes")
        self._untrusted = untrusted_rules(result.context)
        self._crashed = {finding.rule for finding in result.findings if finding.level == "ERROR"}
        self._unread = self._work.partial | {n.subject for n in result.context.notes if n.level == "ERROR"}
        specs = [spec for name, spec in result.context.registry.sources.items() if name in self._unread]
        self._unread_logs = {spec.name for spec in specs if spec.holds != "work"}
        self._unread_trackers = {spec.name for spec in specs if spec.reach == "tree"}

    def require_whole(self, finding: Finding, tasks: list[Task], source: str) -> None:
        """Withholds unless a trusted rule ran to its end, on all that is known. No tasks means all."""
        if finding.rule in self._untrusted:
            raise Withheld(
                f"{finding.rule} is not trusted to act; read it, then: tipstaff trust", refused=True
            )
        if finding.rule in self._crashed:
            raise Withheld(f"{finding.rule} did not run to its end")
        drawn_from = {source}.union(*map(self._sources_of, tasks)) if tasks else self._unread
        if unread := sorted(self._unread & drawn_from):
            raise Withheld(f"{few(unread)} could not be read in full")

    def _sources_of(self, task: Task) -> set[str]:
        """Names the sources that might know something of this task."""
        pulls = self._snapshot.pulls_by_task.get(task.id, [])
        dependencies = self._dependencies(task)
        # What the ledger knows is laid over every source's tasks.
        sources = {LEDGER, task.source} | {pull.source for pull in pulls} | {it.source for it in dependencies}
        if len(dependencies) < len(set(task.depends_on) - self._work.other_ids):
            sources |= self._unread - self._unread_logs
        if not task.published_at and (task.state in IN_FLIGHT or task.spend or pulls):
            # Its work may have been published where we could not look.
            sources |= self._unread - self._unread_logs - self._unread_trackers
        return sources | self._unread_logs if any(entry.from_logs for entry in task.spend) else sources

    def _dependencies(self, task: Task) -> list[Task]:
        return [self._work.tasks[name] for name in set(task.depends_on) if name in self._work.tasks]

    def require_not_overruled(self, step: Intervention, tasks: list[Task]) -> None:
        """Withholds if a person has just reversed this very step, and nothing has happened since."""
        since = self._work.reversals.get((step.verb, step.target))
        if not since or self._now - since > self._fresh_start:
            return
        if not any(self._has_news(task, since) for task in tasks):
            raise Withheld("a person has just reversed it")

    def _has_news(self, task: Task, since: datetime) -> bool:
        times = [task.state_since, *(lost.state_since for lost in self._work.dead_ends(task))]
        times += [entry.at for entry in task.spend] + [attempt.at for attempt in task.attempts]
        times += [review.decided_at or review.requested_at for review in task.reviews]
        times += [pull.merged_at or pull.opened_at for pull in self._snapshot.pulls_by_task.get(task.id, ())]
        return any(at > since for at in times if at)

    def _with_dead_ends(self, tasks: list[Task]) -> list[Task]:
        """Gives these tasks, and the lost ones that they wait for."""
        return [*tasks, *(lost for task in tasks for lost in self._work.dead_ends(task))]

    def require_undisputed(self, tasks: list[Task], copies: TrackerCopies) -> None:
        for known in self._with_dead_ends(tasks):
            if (own := self._snapshot.task(known.id, known.source)) and (dispute := copies.dispute(own)):
                raise Withheld(dispute)

    def require_unchanged(self, tasks: list[Task], view: View) -> None:
        """Withholds unless the tasks, and the configuration on the remote, are as the rule saw them."""
        tasks = self._with_dead_ends(tasks)
        if view is not self._snapshot:
            paths = (*CONFIGURATION, *(task.path for task in tasks if task.path))
            pushed = trunk_copies(self._context).pushed_since()
            if changed := sorted(it for it in pushed if any(is_at_or_below(it, path) for path in paths)):
                raise Withheld(f"{few(changed)} has changed on the remote since it was read")
        for known in tasks:
            before, now = self._snapshot.task(known.id, known.source), view.task(known.id, known.source)
            if not before or not now or _has_moved(before, now, self._work.vouched(known.source)):
                raise Withheld(f"{known.id} has changed since it was read")


def _has_moved(before: Task, now: Task, vouches: Vouches) -> bool:
    """Tells whether the task has changed. Spend is no change, or a burning one would never be stopped."""
    if before.state != now.state:
        return True
    if vouches.state_times and before.state_since not in (None, now.state_since):
        return True
    fields = ("owner", "published_at", "attempts", "reviews")
    return before.live and any(getattr(before, field) != getattr(now, field) for field in fields)
