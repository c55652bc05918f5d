"""When a pull request stays open, whatever a finding says and whichever rule it comes from."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from tipstaff.act.action import Withheld
from tipstaff.act.changes import View
from tipstaff.act.snapshot import Snapshot
from tipstaff.model.landing import Standing, weigh
from tipstaff.model.work import PullRequest, Task
from tipstaff.records.comparisons import compare, load_comparisons
from tipstaff.workspace.context import Context


class Closing:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._context = context
        self._snapshot = snapshot
        self._work = snapshot.work
        self._agents = {name.lower() for name in context.policy["agents.fleet"]}

    @cached_property
    def _stacked(self) -> dict[str, list[PullRequest]]:
        """By the branch that they are for."""
        stacked: dict[str, list[PullRequest]] = {}
        for pull in self._work.pull_requests_that_are("open"):
            stacked.setdefault(pull.base, []).append(pull)
        return stacked

    def require_closable(self, pull: PullRequest, view: View) -> None:
        known = self._snapshot.pulls[pull.subject]
        if pull.reopened_at or known.reopened_at:
            raise Withheld("it has been reopened before")
        if pull.author is not None and pull.author.lower() not in self._agents:
            raise Withheld(f"its author {pull.author} is not listed as an agent under agents.fleet")
        if pull.approved:
            raise Withheld("it is approved")
        if pull.auto_merge:
            raise Withheld("it is set to merge automatically")
        for above in self._stacked.get(pull.branch, ()):
            if above.number != pull.number and self._snapshot.pulls[above.subject].state == "open":
                raise Withheld(f"{above.subject} is stacked on it")
        if (pull.head, pull.base or known.base) != (known.head, known.base):
            raise Withheld("it has changed since it was read")
        standings = self._standings(replace(pull, task=known.task, base=known.base), view)
        standing = next(it for it in standings if it.pull.number == pull.number)
        if standing.at_stake:
            raise Withheld(standing.at_stake)
        if not (standing.landed or standing.task.state == "cancelled"):
            self._require_a_successor(standing, view)
            self._require_a_green_one(standing, standings, view)

    def _standings(self, pull: PullRequest, view: View) -> list[Standing]:
        """Of its task's pull requests. Just before a close, their commits are compared again."""
        owned = self._snapshot.pulls_by_task[pull.task] if pull.task else []
        pulls = [pull, *(it for it in owned if it.number != pull.number and it.state != "closed")]
        is_as_read = pull.task and view is self._snapshot
        comparisons = load_comparisons(self._context) if is_as_read else compare(self._context, [pulls])
        task = self._work.tasks[pull.task] if pull.task else Task(pull.subject, pull.source, "open")
        return weigh(self._work, task, pulls, comparisons)

    def _require_a_successor(self, standing: Standing, view: View) -> None:
        pull, kept = standing.pull, standing.kept
        if kept is None or (standing.orphaned and not (standing.landing or standing.merged_sibling)):
            return
        now = view.pull(kept.subject, kept.source)
        if now is None or now.state == "closed":
            raise Withheld(f"{kept.subject}, which would supersede it, has been closed")
        if (now.head, now.base or kept.base) != (kept.head, kept.base):
            raise Withheld(f"{kept.subject}, which would supersede it, has changed since it was read")
        if pull.pushed_at and pull.pushed_at > now.opened_at:
            raise Withheld(f"it was pushed to after {kept.subject} was opened")

    def _require_a_green_one(self, standing: Standing, standings: list[Standing], view: View) -> None:
        is_published = standing.orphaned and standing.task.published_at and not standing.landing
        if not standing.pull.checks_passed or standing.merged_sibling or is_published:
            return
        copies = list(_copies(standing, standings))
        others = (view.pull(copy.subject, copy.source) for copy in copies)
        if not any(other and other.state != "closed" and other.checks_passed for other in others):
            raise Withheld(
                "it is the only one of the duplicates with passing checks"
                if copies
                else "its checks pass, and no other pull request holds its work"
            )


def _copies(standing: Standing, standings: list[Standing]) -> Iterator[PullRequest]:
    """The other tries at the same work, newest first."""
    kept = standing.kept or standing.pull
    for other in standings:
        if other is not standing and (other.kept or other.pull).number == kept.number:
            yield other.pull
