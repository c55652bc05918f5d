"""When a pull request stays open, whatever a finding says."""

from functools import cached_property

from tipstaff.act.action import Withheld
from tipstaff.act.changes import View
from tipstaff.act.snapshot import Snapshot
from tipstaff.model.finding import Finding
from tipstaff.model.landing import standings
from tipstaff.model.policy import Policy
from tipstaff.model.work import PullRequest


class Closing:
    def __init__(self, snapshot: Snapshot, policy: Policy) -> None:
        self._snapshot = snapshot
        self._agents = {name.lower() for name in policy["agents.fleet"]}

    @cached_property
    def _unlanded(self) -> set[str]:
        return {it.pull.subject for it in standings(self._snapshot.work) if it.unlanded and not it.orphaned}

    @cached_property
    def _stacked(self) -> dict[str, PullRequest]:
        return {pull.base: pull for pull in self._snapshot.work.pull_requests if pull.state == "open"}

    def require_closable(self, pull: PullRequest, finding: Finding, view: View) -> None:
        if pull.reopened_at or self._snapshot.pulls[pull.subject].reopened_at:
            raise Withheld("it has been reopened before")
        if pull.subject in self._unlanded:
            raise Withheld("it holds work that has not landed")
        if pull.author is not None and pull.author.lower() not in self._agents:
            raise Withheld(f"its author {pull.author} is not listed as an agent under agents.fleet")
        if pull.approved:
            raise Withheld("it is approved")
        above = self._stacked.get(pull.branch)
        if above and above.number != pull.number and self._snapshot.pulls[above.subject].state == "open":
            raise Withheld(f"{above.subject} is stacked on it")
        if (number := finding.evidence.get("superseded_by")) is not None:
            successor = self._read(view, number)
            if successor is None or successor.state == "closed":
                raise Withheld(f"#{number}, which would supersede it, has been closed")
            if pull.pushed_at and pull.pushed_at > successor.opened_at:
                raise Withheld(f"it was pushed to after #{number} was opened")
        if pull.checks_passed and (numbers := finding.evidence.get("duplicates")):
            others = (self._read(view, number) for number in reversed(numbers) if number != pull.number)
            if not any(other and other.state != "closed" and other.checks_passed for other in others):
                raise Withheld("it is the only one of the duplicates with passing checks")

    def _read(self, view: View, number: object) -> PullRequest | None:
        known = self._snapshot.pulls.get(f"#{number}")
        return view.pull(known.subject, known.source) if known else None
