"""How each open pull request stands to its task. Three rules must agree on it."""

from typing import Any

from msgspec import Struct

from tipstaff.model.work import PullRequest, Task, Work

_HELD_UP = ("failed", "blocked", "waiting")


class Standing(Struct):
    pull: PullRequest
    task: Task
    merged_sibling: PullRequest | None
    """The task's last pull request that merged into the same base."""
    orphaned: bool
    unlanded: bool
    """Whether nobody is landing it, and it holds the only copy of the work."""

    @property
    def evidence(self) -> dict[str, Any]:
        pull, task = self.pull, self.task
        about_task = {"task": task.id, "title": task.title, "state": task.state}
        return about_task | {"number": pull.number, "branch": pull.branch, "base": pull.base, "url": pull.url}


def standings(work: Work) -> list[Standing]:
    """Of the open pull requests that have an owner, oldest first."""
    pulls = sorted(work.pull_requests_that_are("open"), key=lambda pull: (pull.opened_at, pull.number))
    merged = {(pull.task, pull.base): pull for pull in work.pull_requests if pull.state == "merged"}
    return [
        _standing(work, pull, work.tasks[pull.task], merged.get((pull.task, pull.base)))
        for pull in pulls
        if pull.task
    ]


def _standing(work: Work, pull: PullRequest, task: Task, merged: PullRequest | None) -> Standing:
    # Agents often mark a tracker's task done as they open its pull request.
    done_early = (
        task.state == "completed"
        and not work.vouched(task.source).done_means_landed
        and not task.published_at
    )
    orphaned = merged is not None or (task.state in ("completed", "cancelled") and not done_early)
    stop = work.stops.get(task.id)
    held_up = (stop.details.get("state") if stop else task.state) in _HELD_UP
    return Standing(pull, task, merged, orphaned, done_early or (held_up and not task.published_at))
