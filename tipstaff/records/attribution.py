"""Which branch and task a batch of logged turns belongs to."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from tipstaff.adapters.agents.source import checkouts_of
from tipstaff.adapters.agents.turns import TurnBatch
from tipstaff.git.branch_activity import BranchActivity
from tipstaff.git.checkouts import CheckoutLocation, is_a_path, is_detached, is_worktree_place
from tipstaff.model.times import SECOND
from tipstaff.records.tasks import task_index
from tipstaff.sessions.task_claims import TaskClaim
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import find_trunk

_SUBAGENTS_BRANCH = "worktree-agent-"


class Owner(Struct, frozen=True):
    branch: str | None = None
    task: str | None = None
    detached: str | None = None
    """The detached worktree that holds the work, if there is one."""


traces_of = Record(lambda context: BranchActivity(context.repo, lambda: find_trunk(context)))


class Attribution:
    def __init__(self, context: Context, tasks_by_name: dict[str, str | None] | None = None) -> None:
        """`tasks_by_name` has the tasks that branches and folders are known to name, and is added to."""
        self._context = context
        self.checkouts = checkouts_of(context)
        self._traces = traces_of(context)
        self._tasks_by_name = {} if tasks_by_name is None else tasks_by_name

    def ours(self, batches: Sequence[TurnBatch]) -> list[TurnBatch]:
        """Those in a checkout of this repository, and those in a removed folder that git vouches for."""
        outside = {batch.origin.folder for batch in batches if not self.checkouts.holds(batch.origin.folder)}
        gone = {folder for folder in outside if _is_gone(folder)}
        commits = self._traces.known_commits({it.origin.commit for it in batches if it.origin.folder in gone})
        vouched = {
            (it.origin.session, it.origin.folder)
            for it in batches
            if it.origin.folder in gone and (it.origin.commit in commits or self._had_a_worktree(it))
        }
        return [
            it
            for it in batches
            if it.origin.folder not in outside or (it.origin.session, it.origin.folder) in vouched
        ]

    def _had_a_worktree(self, batch: TurnBatch) -> bool:
        """A branch that the main checkout was on was in no worktree then, so the log is of a namesake."""
        branch, (first, last) = batch.origin.branch, _seconds(batch)
        in_main = self.checkouts.branch_at(self.checkouts.main_root, first) == branch
        return not in_main and self._traces.was_worked_on(branch, first, last)

    def owners(
        self, batch: TurnBatch, claims: Sequence[TaskClaim], logged_until: int | None
    ) -> Iterator[tuple[TurnBatch, Owner]]:
        """In pieces, where a switch or a claim parts it. A logged branch may hold only for a time."""
        location = self.checkouts.locate(batch.origin.folder)
        history = self.checkouts.history(location.root) if location else []
        switches = [at * SECOND for at, _ in history[1:] if at * SECOND > (logged_until or 0)]
        if logged_until is None and location and location.is_main and batch.origin.branch:
            switches = []
        for piece in batch.split([*switches, *(at + (not taken) for at, _, taken in claims)]):
            is_stale = logged_until is not None and any(at <= piece.first_at for at in switches)
            owner = self._owner(piece, location, "" if is_stale else piece.origin.branch)
            if claims and not owner.task:
                owner = Owner(owner.branch, self.claimed(claims, piece.first_at), owner.detached)
            yield piece, owner

    def _owner(self, piece: TurnBatch, location: CheckoutLocation | None, logged: str) -> Owner:
        logged = "" if is_detached(logged) else logged
        if location is None:
            branch = logged or self._detached_branch(piece, "")
            return Owner(branch or None, self._task(branch, *piece.origin.folder.split(os.sep)[:-3:-1]))
        if location.removed_worktree:
            return self._in_removed_worktree(piece, location, logged)
        root, at = location.root, piece.first_at // SECOND
        folders = [os.path.basename(path) for path in location.gone]
        if location.is_main:
            branch = logged or self.checkouts.branch_at(root, at)
            branch = "" if is_detached(branch) else branch
            return Owner(branch or None, self._task(*folders, branch, os.path.basename(root)))
        # In a worktree the logged branch may be that of the session's parent, or of a sibling.
        history = self.checkouts.history(root)
        later = [name for since, name in history if since > at and not is_detached(name)]
        is_own = any(name == logged for _, name in history) and logged
        branch = logged if is_own else self.checkouts.branch_at(root, at)
        detached = None
        if is_detached(branch):
            detached = None if later else root
            branch = later[0] if later else self._detached_branch(piece, self.checkouts.head(root))
        is_anothers = any(it == logged for path, it in self.checkouts.branches.items() if path != root)
        parents = logged if piece.origin.in_subagent or _is_subagents(branch) or not is_anothers else ""
        task = self._task(*folders, branch, os.path.basename(root), history[-1][1], parents)
        return Owner(branch or detached, task, detached)

    def _in_removed_worktree(self, piece: TurnBatch, location: CheckoutLocation, logged: str) -> Owner:
        name = os.path.basename(location.removed_worktree)
        outer = self.checkouts.branch_at(location.root, piece.first_at // SECOND)
        branch = logged
        if logged in ("", outer, self._traces.trunk) or _is_subagents(f"worktree-{name}"):
            tips = self._traces.tips
            named = [it for it in tips if name in (it.removeprefix("worktree-"), it.rpartition("/")[2])]
            # A subagent's branch goes once its work is the parent's, or if it changed nothing.
            merged_back = logged if _is_subagents(f"worktree-{name}") else self._detached_branch(piece, "")
            branch = named[0] if len(named) == 1 else merged_back
        return Owner(branch or None, self._task(*map(os.path.basename, location.gone), branch, logged))

    def _detached_branch(self, piece: TurnBatch, head: str) -> str:
        """The branch that the work went onto, or else the one that it started from."""
        traces, start = self._traces, piece.origin.commit
        holders = traces.holders(head) if head and head != start else []
        if len(holders) == 1 and holders[0] != traces.trunk:
            return holders[0]
        if not is_detached(start or head) or not (start or head):
            return ""
        made = "" if head else traces.made_from(start, *_seconds(piece))
        checked_out = self.checkouts.branch_at(self.checkouts.main_root, piece.first_at // SECOND)
        return made or traces.started_on(start or head, checked_out)

    def _task(self, *names: str) -> str | None:
        """The task that the first of these branches and folders names."""
        for name in names:
            if name not in self._tasks_by_name:
                self._tasks_by_name[name] = task_index(self._context).of_branch(name) if name else None
            if task := self._tasks_by_name[name]:
                return task
        return None

    def claimed(self, claims: Sequence[TaskClaim], at: int) -> str | None:
        """The task that the session took last, of those that it still held at this time."""
        held: list[str] = []
        for when, word, taken in claims:
            if when + (not taken) <= at and (task := self._named(word)):
                held = [other for other in held if other != task] + [task] * taken
        return held[-1] if held else None

    def _named(self, word: str) -> str | None:
        """A tracker's own command takes an id without its prefix, such as `12` for `BACK-12`."""
        mention = task_index(self._context).named(word)
        tasks = mention.tasks if mention else self._by_ending.get(word.lower().removeprefix("task-"), ())
        return tasks[0] if len(tasks) == 1 else None

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for task in task_index(self._context).tasks:
            found.setdefault(task.lower().replace("/", "-").rpartition("-")[2], []).append(task)
        return found


attribution_of = Record(Attribution)


def _is_subagents(branch: str) -> bool:
    return branch.startswith(_SUBAGENTS_BRANCH)


def _seconds(batch: TurnBatch) -> tuple[int, int]:
    return batch.first_at // SECOND, batch.last_at // SECOND


def _is_gone(folder: str) -> bool:
    """Not if only a part of some other repository was deleted. A home folder may be a repository too."""
    if not is_a_path(folder) or os.path.exists(folder):
        return False
    above = folder
    while not os.path.exists(above):
        folder, above = above, os.path.dirname(above)
    return is_worktree_place(folder) or not os.path.lexists(os.path.join(above, ".git"))
