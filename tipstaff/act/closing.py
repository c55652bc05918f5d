"""When a pull request stays open, whatever a finding says."""

from functools import cached_property

from tipstaff.act.action import Withheld
from tipstaff.act.changes import View
from tipstaff.act.snapshot import Snapshot
from tipstaff.model.landing import Standing, standings
from tipstaff.model.work import PullRequest
from tipstaff.workspace.context import Context


class Closing:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._agents = {name.lower() for name in context.policy["agents.fleet"]}

    @cached_property
    def _standings(self) -> dict[str, Standing]:
        return {standing.pull.subject: standing for standing in standings(self._snapshot.work)}

    @cached_property
    def _stacked(self) -> dict[str, PullRequest]:
        return {pull.base: pull for pull in self._snapshot.work.pull_requests if pull.state == "open"}

    def require_closable(self, pull: PullRequest, view: View) -> None:
        if pull.reopened_at or self._snapshot.pulls[pull.subject].reopened_at:
            raise Withheld("it has been reopened before")
        standing = self._standings.get(pull.subject)
        if standing and standing.unlanded and not standing.orphaned:
            raise Withheld("it holds work that has not landed")
        if pull.author is not None and pull.author.lower() not in self._agents:
            raise Withheld(f"its author {pull.author} is not listed as an agent under agents.fleet")
        if pull.approved:
            raise Withheld("it is approved")
        above = self._stacked.get(pull.branch)
        if above and above.number != pull.number and self._snapshot.pulls[above.subject].state == "open":
            raise Withheld(f"{above.subject} is stacked on it")
        if standing:
            self._require_a_successor(pull, standing, view)

    def _require_a_successor(self, pull: PullRequest, standing: Standing, view: View) -> None:
        owned = () if standing.orphaned else self._snapshot.pulls_by_task[standing.task.id]
        duplicates = [it for it in owned if it.state == "open" and it.base == standing.pull.base]
        duplicates.sort(key=lambda it: (it.opened_at, it.number), reverse=True)
        kept = standing.merged_sibling or next(iter(duplicates), None)
        if kept and kept.number != pull.number:
            successor = view.pull(kept.subject, kept.source)
            if successor is None or successor.state == "closed":
                raise Withheld(f"{kept.subject}, which would supersede it, has been closed")
            if pull.pushed_at and pull.pushed_at > successor.opened_at:
                raise Withheld(f"it was pushed to after {kept.subject} was opened")
        if pull.checks_passed and len(duplicates) > 1:
            others = (view.pull(it.subject, it.source) for it in duplicates if it.number != pull.number)
            if not any(other and other.state != "closed" and other.checks_passed for other in others):
                raise Withheld("it is the only one of the duplicates with passing checks")
