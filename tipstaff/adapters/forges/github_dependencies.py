"""GitHub's issue dependencies: which issues block an open one."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from tipstaff.adapters.forges.port import Failures
from tipstaff.adapters.forges.shapes import Issue, Number
from tipstaff.model.work import Task
from tipstaff.system.http.listing import for_each


class Blocker(Struct):
    number: Number
    id: int | None = None
    repository_url: str = ""


def add_blockers(
    issues: list[Issue],
    tasks: list[Task],
    repository: str,
    blockers_of: Callable[[int], Iterator[Blocker]],
    at_once: int,
) -> Failures:
    """`tasks` are those of the issues, in order. Only an issue that counts a blocker costs a request."""
    own_ids = {issue.id for issue in issues} - {None}

    def is_here(blocker: Blocker) -> bool:
        """One in another repository cannot be judged. The id tells even once this one was renamed."""
        home = blocker.repository_url.lower()
        return blocker.id in own_ids or not home or home.endswith(f"/repos/{repository.lower()}")

    def add(pair: tuple[Issue, Task]) -> None:
        issue, task = pair
        task.depends_on = tuple(
            f"#{blocker.number}" for blocker in blockers_of(issue.number) if is_here(blocker)
        )

    blocked = [pair for pair in zip(issues, tasks, strict=True) if _is_blocked(pair[0])]
    return for_each("issue dependencies", blocked, add, at_once) if blocked else []


def _is_blocked(issue: Issue) -> bool:
    """Only the total counts a blocker that was closed, perhaps as not planned."""
    summary = issue.issue_dependencies_summary
    return (
        issue.state == "open" and summary is not None and bool(summary.total_blocked_by or summary.blocked_by)
    )
