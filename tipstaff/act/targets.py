"""Reads and changes targets, through the source that owns each and the policy's commands."""

import copy
import os
from collections.abc import Callable
from functools import cache

from tipstaff.act.action import Withheld
from tipstaff.act.changes import STATE_AFTER, Change, progress
from tipstaff.act.commands import run_command
from tipstaff.act.snapshot import Snapshot
from tipstaff.act.tracker_copies import TrackerCopies
from tipstaff.adapters.source import (
    FleetControl,
    LimitsStops,
    OwnStatuses,
    PullRequestControl,
    TaskCompletion,
    TaskControl,
)
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.formats.text import comparable
from tipstaff.git.repo import Repo
from tipstaff.model.audit import AuditEntry
from tipstaff.model.wording import with_fix
from tipstaff.model.work import Agent, Project, PullRequest, Task
from tipstaff.records.sources import detect_source, read_sources
from tipstaff.store.audit import was_done_here
from tipstaff.store.opening import store_url
from tipstaff.workspace.context import Context

_OF_COMPLETION = ("complete_task", "reopen_task")


class Targets:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._context = context
        self._snapshot = snapshot
        self._sources = {state.name: state.source for state in read_sources(context) if state.source}
        self.names = sorted(self._sources)
        self.copies = TrackerCopies(context)
        self._read_pull: Callable[[str, str], PullRequest | None] = self._fetch_pull

    def where_it_was_done(self, entry: AuditEntry) -> "Targets":
        """Each worktree has its own copy of a tracker, and an action changed only one of them."""
        context, name = self._context, entry.source
        is_shared = name in self._sources and self._snapshot.work.vouched(name).shared_by_worktrees
        if is_shared or entry.facts.unseen or entry.facts.checkout in ("", comparable(context.repo.root)):
            return self
        # Only a worktree of this clone will do: an imported entry might name any folder.
        root = next((it for it in context.repo.worktrees if was_done_here(entry, [it])), None)
        if root is None or not os.path.isdir(root):
            return self
        there = Context(
            Repo.discover(root), lambda: context.registry, context.reach, configuration=context.configuration
        )
        there.policy = context.policy
        if (source := detect_source(there, name)) is None:
            return self
        targets = copy.copy(self)
        targets._sources = self._sources | {name: source}
        return targets

    def for_one_decision(self) -> "Targets":
        """Gives a view that reads each pull request once, since a read costs a forge six requests."""
        view = copy.copy(self)
        view._read_pull = cache(self._fetch_pull)
        return view

    def holding(self, change: Change, entry: AuditEntry) -> "Targets":
        """The copy in which this change is still to be made."""
        there = self.where_it_was_done(entry)
        if there is not self and progress(there, change, entry) != "due" and self._is_due_here(change, entry):
            return self
        return there

    def _source(self, name: str) -> object:
        if name not in self._sources:
            raise Unavailable(f"the source {name} is not there to be asked", fix="tipstaff sources")
        return self._sources[name]

    def is_unseen(self, change: Change, entry: AuditEntry) -> bool:
        """Whether this change is made in the audit record alone, and not in its source."""
        return entry.facts.unseen or self.is_read_only(change)

    def is_read_only(self, change: Change) -> bool:
        """Whether the source cannot make this change itself, as with a forge's issues."""
        source = self._sources.get(change.source)
        if source is None:
            return False
        if change.verb in _OF_COMPLETION:
            return not (isinstance(source, TaskControl) and isinstance(source, TaskCompletion))
        if change.verb.endswith("_task"):
            return not isinstance(source, TaskControl)
        return not isinstance(source, PullRequestControl if change.verb.endswith("_pr") else FleetControl)

    def would_block_a_pull(self, change: Change) -> bool:
        return change.verb.endswith("_task") and change.source in self.copies.not_to_edit

    def require_a_way(self, change: Change, entry: AuditEntry) -> None:
        source, is_unseen = self._sources.get(change.source), self.is_unseen(change, entry)
        # The guard obeys a stop that is in the audit record alone.
        if self.has_command(change.verb) or (is_unseen and change.verb in ("stop_task", "start_task")):
            return
        if self.would_block_a_pull(change) and not entry.undo:
            raise Withheld(
                f"an edit to {change.source} here would reach nobody, and keep this checkout from pulling;"
                f" do it yourself, or name a command under act.commands.{change.verb}"
            )
        if is_unseen:
            raise Withheld(f"{change.source} cannot do it; name a command under act.commands.{change.verb}")
        if change.verb in STATE_AFTER and isinstance(source, OwnStatuses):
            try:
                source.status_for(STATE_AFTER[change.verb])
            except TipstaffError as error:
                raise Withheld(with_fix(error.message, error.fix), refused=True) from None

    def reach_of(self, changes: list[Change], entry: AuditEntry) -> str:
        """Says how far these stops and holds go, unless every worker that they are for hears of them."""
        limits = []
        if not store_url() and any(change.verb in ("stop_task", "hold_agent") for change in changes):
            limits.append(
                "without a shared store, a stop or a hold reaches only the guards in this clone and its"
                " worktrees; for other clones, set TIPSTAFF_STORE in each"
            )
        has_known_branch = entry.facts.branches or self._context.policy["sources.forge.branch_pattern"]
        if (entry.action, entry.source) == ("stop_task", "forge") and not has_known_branch:
            limits.append(
                f"{entry.target} has no open pull request, so its stop reaches only a branch with a name"
                f" such as issue-{entry.target[1:]}; for other names, set sources.forge.branch_pattern"
            )
        return ". ".join(limits)

    def why_not_stop(self, task: Task) -> str:
        source = self._sources.get(task.source)
        return source.why_not_stop(task) if isinstance(source, LimitsStops) else ""

    def has_command(self, verb: str) -> bool:
        return bool(self._context.policy["act.commands"].get(verb))

    def task(self, task_id: str, source: str) -> Task | None:
        if isinstance(control := self._source(source), TaskControl):
            return control.fetch_task(task_id)
        return self._snapshot.task(task_id, source)

    def agent(self, agent_id: str, source: str) -> Agent | None:
        if isinstance(control := self._source(source), FleetControl):
            return control.fetch_agent(agent_id)
        return self._snapshot.agent(agent_id, source)

    def project(self, project_id: str, source: str) -> Project | None:
        if isinstance(control := self._source(source), FleetControl):
            return control.fetch_project(project_id)
        return self._snapshot.project(project_id, source)

    def pull(self, subject: str, source: str) -> PullRequest | None:
        return self._read_pull(subject, source)

    def _fetch_pull(self, subject: str, source: str) -> PullRequest | None:
        if isinstance(control := self._source(source), PullRequestControl):
            return control.fetch_pull_request(int(subject[1:]))
        return self._snapshot.pull(subject, source)

    def carry_out(self, change: Change, entry: AuditEntry) -> bool:
        """False if the target was no longer as expected, and nothing was changed."""
        if self.is_unseen(change, entry):
            if self.has_command(change.verb):
                run_command(self._context, change.verb, change.target, entry)
            return True
        targets = self.holding(change, entry)
        # `close_pr` and `reopen_pr` look at the state themselves.
        looks_itself = change.verb.endswith("_pr") and not self.has_command(change.verb)
        if not looks_itself and progress(targets, change, entry) != "due":
            return False
        if not self.has_command(change.verb):
            changed = targets.tell_source(change, entry)
        else:
            run_command(self._context, change.verb, change.target, entry)
            changed = True
            if progress(targets, change, entry) == "due":
                targets.tell_source(change, entry)
        # The change that this one reverses may have been merged into our own copy since.
        if targets is not self and self._is_due_here(change, entry):
            self.tell_source(change, entry)
        return changed

    def _is_due_here(self, change: Change, entry: AuditEntry) -> bool:
        return change.source in self._sources and progress(self, change, entry) == "due"

    def tell_source(self, change: Change, entry: AuditEntry) -> bool:
        source, verb, target = self._source(change.source), change.verb, change.target
        tag = entry.facts.tag
        if verb.endswith("_task") and isinstance(source, TaskControl):
            task = source.fetch_task(target)
            return task is not None and _change_task(source, task, change, f"{tag}: {entry.reason}")
        if verb.endswith("_pr") and isinstance(source, PullRequestControl):
            change_pull = source.close_pr if verb == "close_pr" else source.reopen_pr
            return change_pull(int(target[1:]), _comment(entry))
        if verb.endswith(("_agent", "_project")) and isinstance(source, FleetControl):
            return bool(getattr(source, verb)(target, tag))
        raise Unavailable(f"{change.source} cannot {verb}", fix=f"name a command under act.commands.{verb}")


def _change_task(source: TaskControl, task: Task, change: Change, reason: str) -> bool:
    if change.verb == "stop_task":
        return task.live and source.stop_task(task, reason)
    if change.verb == "start_task":
        return task.state == "stopped" and source.start_task(task, change.state, change.status, reason)
    if not isinstance(source, TaskCompletion):
        return False
    if change.verb == "complete_task":
        return task.live and source.complete_task(task, reason)
    return task.state == "completed" and source.reopen_task(task, change.state, change.status, reason)


def _comment(entry: AuditEntry) -> str:
    if entry.action == "reopen_pr":
        return f"Reopened by tipstaff: {entry.reason}."
    return (
        f"Closed by tipstaff ({entry.kind}): this pull request {entry.reason}.\n\n"
        f"Its branch is untouched. If it is reopened, here or with: tipstaff act undo {entry.id}\n"
        "it will not be closed again."
    )
