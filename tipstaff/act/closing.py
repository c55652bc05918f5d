"""The checks that keep a pull request open, whatever a finding says and whichever rule it comes from."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from tipstaff.act.action import Withheld
from tipstaff.act.targets import Snapshot, View
from tipstaff.act.trunk import trunk_copies
from tipstaff.errors import Unavailable
from tipstaff.git.last_check import would_add
from tipstaff.model.landing import Comparison, Standing, classify, pulls_by_task
from tipstaff.model.work import PullRequest, Task
from tipstaff.records.pull_commits import PullLocation, branches_to_fetch, locate_pulls
from tipstaff.records.pull_comparisons import compare_pulls
from tipstaff.workspace.context import Context

_Commits = tuple[dict[int, PullLocation], dict[int, Comparison]]


class CloseChecks:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._context = context
        self._snapshot = snapshot
        self._work = snapshot.work
        self._agents = {name.lower() for name in context.policy["agents.fleet"]}
        self._planned: _Commits | Withheld | None = None

    @cached_property
    def _groups(self) -> dict[str, list[PullRequest]]:
        return pulls_by_task(self._work)

    @cached_property
    def _stacked(self) -> dict[str, list[PullRequest]]:
        """Groups the open pull requests by the branch that they are for."""
        stacked: dict[str, list[PullRequest]] = {}
        for pull in self._work.pull_requests_that_are("open"):
            stacked.setdefault(pull.base, []).append(pull)
        return stacked

    def require_closable(self, pull: PullRequest, view: View) -> None:
        known = self._snapshot.pulls[pull.subject]
        if pull.reopened_at:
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
        task = self._work.tasks[known.task] if known.task else Task(pull.subject, pull.source, "open")
        if task.state != "cancelled":
            self._require_no_loss(replace(pull, task=known.task, base=known.base), task, view)

    def _require_no_loss(self, pull: PullRequest, task: Task, view: View) -> None:
        owned = self._groups.get(pull.task or "", [])
        pulls = [pull, *(it for it in owned if it.number != pull.number)]
        is_plan = pull.task and view is self._snapshot
        places, comparisons = self._commits_for_the_plan() if is_plan else self._read_commits([pulls])
        standings = classify(self._work, task, pulls, comparisons)
        standing = next(it for it in standings if it.pull.number == pull.number)
        if standing.why_closing_loses_work:
            raise Withheld(standing.why_closing_loses_work)
        if not standing.landed:
            self._require_a_successor(standing, view)
            self._require_a_green_one(standing, standings, view)
        _require_nothing_to_merge(standing, places)

    def _commits_for_the_plan(self) -> _Commits:
        """Reads the commits of every task at once. A failure is kept too, for each try may wait long."""
        if self._planned is None:
            try:
                self._planned = self._read_commits(list(self._groups.values()))
            except Withheld as withheld:
                self._planned = withheld
        if isinstance(self._planned, Withheld):
            raise self._planned
        return self._planned

    def _read_commits(self, groups: list[list[PullRequest]]) -> _Commits:
        """Fetches these pull requests, and compares each with the others of its group."""
        context, pulls = self._context, [pull for group in groups for pull in group]
        if failure := fetch_branches(context, pulls):
            raise Withheld(failure)
        places = locate_pulls(context, pulls)
        return places, compare_pulls(context, groups, places)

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


def fetch_branches(context: Context, pulls: Sequence[PullRequest]) -> str:
    """Fetches the branches of those that no forge serves. Gives why it could not, or nothing."""
    try:
        trunk_copies(context).fetch(branches_to_fetch(context, pulls))
    except Unavailable as error:
        return f"the branches of pull requests could not be fetched: {error.message}"
    return ""


def _require_nothing_to_merge(standing: Standing, places: dict[int, PullLocation]) -> None:
    """Makes the last check. Of the standing, it takes only which pull request is kept."""
    pull, kept, place = standing.pull, standing.kept, places[standing.pull.number]
    if not (place.head or place.obstacle):
        return
    successor = kept if kept and kept.state == "open" else None
    name = successor.subject if successor else pull.base
    try:
        if successor:
            adds = would_add(place.git_dir, _head(place), _head(places[successor.number]), place.base)
        elif place.stale:
            raise Unavailable(place.stale)
        else:
            adds = would_add(place.git_dir, _head(place), place.base)
    except Unavailable as error:
        raise Withheld(f"it could not be merged into {name} as a last check: {error.message}") from None
    if adds:
        raise Withheld(f"merging it would still change {name}")


def _head(place: PullLocation) -> str:
    if place.head is None:
        raise Unavailable(place.obstacle or "this clone lacks its branch")
    return place.head.commit


def _copies(standing: Standing, standings: list[Standing]) -> Iterator[PullRequest]:
    """Yields the other tries at the same work, newest first."""
    kept = standing.kept or standing.pull
    for other in standings:
        if other is not standing and (other.kept or other.pull).number == kept.number:
            yield other.pull
