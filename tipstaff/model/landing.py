"""How each open pull request stands to its task and to the task's others. The rules and `act` must agree."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tipstaff.model.branches import Landing
from tipstaff.model.wording import counted, few
from tipstaff.model.work import PullRequest, Task, Work

_HELD_UP = ("failed", "blocked", "waiting")
_PART = r"(?i)\b(?:part|pt|step|phase|stage)\W{0,2}(\d+|[ivx]+|one|two|three)\b|\b(\d+) ?(?:/|of) ?\d+\b"
_TRY = r"(?i)\b(?:attempt|(?:re)?try)\W{0,2}\d+ ?(?:/|of) ?\d+"


class Relation(Struct, frozen=True):
    """How one pull request stands to another that could take its place."""

    kind: Literal["contained", "rival", "other", "unknown", "unseen"]
    """`unseen` where a ledger tells of both, and this clone has the branch of neither."""
    files: tuple[str, ...] = ()
    """In which rivals conflict."""
    reason: str = ""
    """Why it is unknown."""
    is_below: bool = False
    """Whether the other has its very commits."""


class Comparison(Struct, frozen=True):
    """The record `comparisons` has one by number, for each open pull request that a task owns.

    There is none where only a ledger tells of the task's pull requests, and this clone has none of them.
    """

    landing: Landing | None = None
    """On its base. None if this clone does not have its branch."""
    others: dict[int, Relation] = {}


class Standing(Struct):
    pull: PullRequest
    task: Task
    merged_sibling: PullRequest | None
    """The task's pull request that superseded it, and merged."""
    orphaned: bool
    unlanded: bool
    """Whether nobody is landing it, and it holds the only copy of the work."""
    kept: PullRequest | None = None
    """The pull request that supersedes it, open or merged."""
    relation: Relation | None = None
    """To the one that is kept, or else to the one in `doubted`."""
    doubted: PullRequest | None = None
    """One that might supersede it, if they could be compared."""
    landing: Landing | None = None

    @property
    def landed(self) -> bool:
        return self.landing is not None and self.landing.state == "landed"

    @property
    def proof(self) -> str:
        """Says what the commits show of it and the one that is kept. Empty where there are none to go by."""
        if not (self.kept and self.relation) or self.relation.kind == "unseen":
            return ""
        if self.relation.kind == "contained":
            return f"all of its change is in {self.kept.subject}"
        return f"{self.kept.subject} redoes its work, and conflicts with it in {few(self.relation.files)}"

    @property
    def why_closing_loses_work(self) -> str:
        """Says why closing it could lose work. Empty if it could not."""
        landing = self.landing
        if self.landed or self.task.state == "cancelled":
            return ""
        if self.unlanded and not self.orphaned:
            return "it holds work that has not landed"
        if self.kept:
            return ""
        if self.doubted and self.relation:
            return f"it could not be compared with {self.doubted.subject}: {self.relation.reason}"
        if landing and landing.state == "unknown":
            return f"it could not be compared with {self.pull.base}: {landing.reason}"
        if landing and landing.holds_work:
            return f"it holds {counted(len(landing.remainder), 'commit')} not landed on {self.pull.base}"
        return ""

    @property
    def evidence(self) -> dict[str, Any]:
        pull, task, landing = self.pull, self.task, self.landing
        found: dict[str, Any] = {"task": task.id, "title": task.title, "state": task.state}
        found |= {"number": pull.number, "branch": pull.branch, "base": pull.base, "url": pull.url}
        return found | {
            "landing": landing.state if landing else "unseen",
            "landed_as": landing.landed_as or None if landing else None,
            "commits": list(landing.remainder or landing.commits) if landing else [],
            "files": list(landing.files) if landing else [],
            "relation": self.relation.kind if self.relation else None,
            "conflicts": list(self.relation.files) if self.relation else [],
        }


def pulls_by_task(work: Work) -> dict[str, list[PullRequest]]:
    """Gives the open and the merged pull requests of each task that has an open one."""
    owned: dict[str, list[PullRequest]] = {
        pull.task: [] for pull in work.pull_requests_that_are("open") if pull.task
    }
    for pull in work.pull_requests:
        if pull.task in owned and pull.state != "closed":
            owned[pull.task].append(pull)
    return owned


def competitors(pull: PullRequest, pulls: Sequence[PullRequest]) -> list[PullRequest]:
    """Picks the pull requests that could take its place: the merged and the newer ones for its base."""
    return [
        other
        for other in pulls
        if other.base == pull.base
        and (other.state == "merged" or _age(other) > _age(pull))
        and other.branch not in pull.former_bases
        and pull.branch not in other.former_bases
    ]


def standings(work: Work, comparisons: Mapping[int, Comparison] | None = None) -> list[Standing]:
    """Classifies the open pull requests that have an owner, oldest first.

    Without `comparisons`, no commits are consulted.
    """
    groups = pulls_by_task(work).items()
    found = (
        it for task, pulls in groups for it in classify(work, work.tasks[task], pulls, comparisons or {})
    )
    return sorted(found, key=lambda standing: _age(standing.pull))


def classify(
    work: Work, task: Task, pulls: Sequence[PullRequest], comparisons: Mapping[int, Comparison]
) -> list[Standing]:
    """Gives the standing of each open one among a task's pull requests, newest first."""
    # Only one that stays can supersede: two that each hold the next's work may not hold the first's.
    staying = sorted((pull for pull in pulls if pull.state == "merged"), key=_age, reverse=True)
    found = []
    for pull in sorted((pull for pull in pulls if pull.state == "open"), key=_age, reverse=True):
        standing = _standing(work, task, pull, competitors(pull, staying), comparisons.get(pull.number))
        found.append(standing)
        if not standing.kept:
            staying.append(pull)
    return found


def _standing(
    work: Work, task: Task, pull: PullRequest, others: list[PullRequest], comparison: Comparison | None
) -> Standing:
    comparison = comparison or Comparison()
    standing = Standing(pull, task, None, False, False, landing=comparison.landing)
    for other in others:
        relation = comparison.others.get(other.number) or Relation("unseen")
        if _is_new_work(task, pull, other, relation):
            continue
        if relation.kind in ("contained", "rival", "unseen"):
            standing.kept, standing.relation, standing.doubted = other, relation, None
            standing.merged_sibling = other if other.state == "merged" else None
            break
        if relation.kind == "unknown" and not standing.doubted:
            standing.doubted, standing.relation = other, relation
    is_spent = standing.landed or standing.merged_sibling is not None
    holds_work = standing.landing is not None and standing.landing.holds_work
    is_unpublished = not is_spent and (holds_work or not task.published_at)
    # Agents often mark a tracker's task done as they open its pull request, or as its first part merges.
    done_early = (
        task.state == "completed" and is_unpublished and not work.vouched(task.source).done_means_landed
    )
    stop = work.stops.get(task.id)
    held_up = (stop.details.get("state") if stop else task.state) in _HELD_UP
    standing.orphaned = is_spent or (task.state in ("completed", "cancelled") and not done_early)
    standing.unlanded = done_early or (held_up and is_unpublished)
    return standing


def _is_new_work(task: Task, pull: PullRequest, other: PullRequest, relation: Relation) -> bool:
    """Tells whether titles or history set the two apart. They only ever keep a pull request open."""
    merged_at = other.merged_at
    # A task that has not moved since the merge was not reopened. An issue keeps no time for that.
    moved_at = pull.opened_at if task.state_since in (None, task.created_at) else task.state_since
    if task.live and merged_at and moved_at and merged_at < min(pull.opened_at, moved_at):
        return relation.kind != "contained"
    may_be_a_part = relation.is_below or relation.kind != "contained"
    return may_be_a_part and _parts(pull.title) != _parts(other.title)


def _parts(title: str) -> list[str]:
    """Lists the numbers that a title gives its part: two for "Phase 2, step 1"."""
    return [(found[1] or found[2]).lower() for found in re.finditer(_PART, re.sub(_TRY, "", title))]


def _age(pull: PullRequest) -> tuple[datetime, int]:
    return pull.opened_at, pull.number
