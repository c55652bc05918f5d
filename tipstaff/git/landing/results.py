"""What the search through history is asked and what it answers, in a form that can be kept."""

from msgspec import Struct

from tipstaff.git.commits import Parents, Version
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Landing


class CarriedCommit(Struct, array_like=True, frozen=True, gc=False):
    """A commit that reached the base inside another branch."""

    commit: str
    carrier: str
    """The commit up to which that branch has landed."""
    arrival: str
    reverted_by: str


class SearchRequest(Struct, array_like=True, frozen=True, gc=False):
    tip: Tip
    carried: tuple[CarriedCommit, ...] = ()


class LandedEdit(Struct, array_like=True, frozen=True, gc=False):
    """An edit that the base holds."""

    path: str
    """The file's present name."""
    old: Version
    new: Version
    is_follow_up: bool = False


class SearchResult(Struct, array_like=True, gc=False):
    """A landing, with what it rests on, which tells what later commits of the base may change it."""

    landing: Landing
    points: tuple[tuple[str, str], ...] = ()
    """Each commit up to which it has landed, with its arrival; oldest first, and even if taken back."""
    watched: frozenset[str] = frozenset()
    """A commit that changes one of these files may change the answer."""
    landed: tuple[LandedEdit, ...] = ()
    """So may one that takes back one of these edits."""
    is_stable: bool = True
    """False if any commit may."""


def requests_for_carried(answers: dict[Tip, SearchResult], outside: Parents) -> dict[Tip, SearchRequest]:
    """Gives a second request for each tip with unlanded commits that another branch took along."""
    carriers: dict[str, CarriedCommit] = {}
    for answer in sorted(answers.values(), key=_standing_and_earliest):
        for point, arrival in answer.points:
            pending = [point]
            while pending:
                if (commit := pending.pop()) in outside and commit not in carriers:
                    carriers[commit] = CarriedCommit(commit, point, arrival, answer.landing.reverted_by)
                    pending += outside[commit]
    requests = {}
    for tip, answer in answers.items():
        is_open = answer.landing.state == "unlanded" and not answer.landing.reverted_by
        taken = [it for it in answer.landing.remainder if it in carriers] if is_open else []
        below = {parent for commit in taken for parent in outside[commit]}
        if carried := tuple(carriers[it] for it in taken if it not in below):
            requests[tip] = SearchRequest(tip, carried)
    return requests


def _standing_and_earliest(answer: SearchResult) -> tuple[object, ...]:
    landed_at = answer.landing.landed_at
    return bool(answer.landing.reverted_by), landed_at.timestamp() if landed_at else 0, answer.points
