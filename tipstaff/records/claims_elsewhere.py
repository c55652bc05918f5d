"""Finds the claims that were made on another branch or worktree, and that this checkout does not show."""

import os
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.trackers.edits import TaskEdit, committed_edits, uncommitted_edits
from tipstaff.adapters.trackers.tracker import Tracker
from tipstaff.errors import Skip, TipstaffError, Unavailable
from tipstaff.git.log import from_timestamp
from tipstaff.git.references import LOCAL, REMOTE, list_references
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.model.finding import Finding
from tipstaff.model.idle import CLAIMED, Sign
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Task, Work
from tipstaff.records.history import branch_heads
from tipstaff.records.task_branches import edit_sign
from tipstaff.records.tasks import task_index
from tipstaff.records.trackers import trackers_in_git
from tipstaff.records.worktrees import is_present, uncommitted_files
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk

_SYNC_BRANCHES = ("beads", "beads-sync", "beads-metadata")
"""Everybody's changes to the tracker go there, so a commit on one says nothing of any one claim."""


class ClaimElsewhere(Struct):
    task: Task
    """As it stands there."""
    place: str
    """The branch, or the worktree's folder."""
    signs: list[Sign]


class _OtherWorktree(Struct):
    repo: Repo
    head: str


def claims_elsewhere(context: Context, work: Work, before: datetime) -> list[ClaimElsewhere]:
    """Finds the claims made by that time on another branch or worktree, which this checkout does not show."""
    repo, in_git = context.repo, trackers_in_git(context)
    if not in_git or repo.head is None:
        return []
    worktrees = list(_other_worktrees(repo))
    here = [repo.head, *load_trunk(context).tips]
    tips = sorted({*branch_heads(context), *(worktree.head for worktree in worktrees)}.difference(here))
    selection = [*tips, *(f"^{commit}" for commit in here)] if tips else []
    found = []
    for tracker in in_git:
        try:
            edits = _latest_edits(tracker, selection, worktrees)
        except Skip as skip:
            context.note(_claims_unseen_note(tracker, skip))
            continue
        for edit, worktree in edits:
            if (task := _as_claimed(context, work, tracker, edit)) and (task.updated_at or EPOCH) <= before:
                found.append(_with_signs(context, task, edit, worktree, worktrees))
    return found


def _claims_unseen_note(tracker: Tracker, skip: Skip) -> Finding:
    return Finding(
        level="SKIP",
        category="sources",
        kind="branch_claims_unseen",
        subject=tracker.name,
        message=f"{skip}, so claims on other branches were not looked for",
        reproduce="tipstaff doctor --rule tipstaff.abandoned-claim",
    )


def _other_worktrees(repo: Repo) -> Iterator[_OtherWorktree]:
    if not os.path.isdir(os.path.join(repo.common_dir, "worktrees")):
        return
    for folder in repo.worktrees:
        if folder != repo.root and is_present(folder):
            try:
                other = Repo.discover(folder)
            except TipstaffError:
                continue
            if other.head:
                yield _OtherWorktree(other, other.head)


def _latest_edits(
    tracker: Tracker, selection: list[str], worktrees: list[_OtherWorktree]
) -> list[tuple[TaskEdit, _OtherWorktree | None]]:
    """Gives each task's last change of status, with the worktree where that is not committed."""
    edits: list[tuple[TaskEdit, _OtherWorktree | None]] = []
    for worktree in worktrees:
        for edit in _uncommitted_edits_in(tracker, worktree):
            # In a file that tasks share, the file's time may be another task's.
            is_stamped = edit.before.is_older_than(edit.after)
            edit.at = edit.after.updated_at if is_stamped else _modified_at(worktree.repo.path(edit.path))
            edits.append((edit, worktree))
    if selection:
        edits += [(edit, None) for edit in committed_edits(tracker, "branch-edits", selection, merges=False)]
    edits.sort(key=lambda entry: entry[0].at or EPOCH, reverse=True)
    forward = [entry for entry in edits if not entry[0].after.is_older_than(entry[0].before)]
    return list({edit.after.id: (edit, worktree) for edit, worktree in reversed(forward)}.values())


def _uncommitted_edits_in(tracker: Tracker, worktree: _OtherWorktree) -> list[TaskEdit]:
    repo = worktree.repo
    try:
        return uncommitted_edits(tracker, repo, Folder(repo.root), worktree.head, staged=False)
    except Unavailable:
        # This reports a damaged worktree, and the other claims are still judged.
        if uncommitted_files(tracker.context, repo.root) is None:
            return []
        raise


def _as_claimed(context: Context, work: Work, tracker: Tracker, edit: TaskEdit) -> Task | None:
    """Gives the task as the edit left it, if that is a claim and nothing here is newer."""
    stamp, state = edit.after, tracker.statuses[edit.after.status]
    if state not in CLAIMED:
        return None
    task = work.tasks.get(task_index(context).id_named(stamp.id) or "")
    if not task or task.source != tracker.name or task.state != "open":
        return None
    if task.title not in (stamp.title, edit.before.title):
        return None  # two branches gave one id to two tasks
    at = max(filter(None, (stamp.updated_at, edit.at)), default=EPOCH)
    if (task.state_since or EPOCH) > at:
        return None
    owner = stamp.owner or None
    return replace(
        task, state=state, status=stamp.status, owner=owner, updated_at=at, state_since=at, time_source=""
    )


def _with_signs(
    context: Context,
    task: Task,
    edit: TaskEdit,
    worktree: _OtherWorktree | None,
    worktrees: list[_OtherWorktree],
) -> ClaimElsewhere:
    """Adds what has happened on the claim's branch or in its worktree, whatever those are called."""
    repo = context.repo
    if worktree:
        place, holders = worktree.repo.root, [worktree]
        committed = int(repo.output("log", "-1", "--format=%ct", worktree.head, "--"))
        signs = [Sign(from_timestamp(committed), task.id, f"a commit in {place}")]
    else:
        copies = list_references(repo.common_dir, f"--contains={edit.commit}", LOCAL, REMOTE, dated=True)
        signs = [
            Sign(from_timestamp(copy.committed_at), task.id, f"a commit on {copy.short_name}")
            for copy in copies
            if copy.branch.rpartition("/")[2] not in _SYNC_BRANCHES
        ]
        holders = [c for c in worktrees if repo.is_ancestor(edit.commit, c.head)]
        place = copies[0].short_name if copies else holders[0].repo.root if holders else edit.commit[:8]
    for folder in (holder.repo.root for holder in holders):
        if files := uncommitted_files(context, folder):
            signs.append(edit_sign(task.id, folder, files))
    return ClaimElsewhere(task, place, signs)


def _modified_at(path: str) -> datetime | None:
    try:
        return from_timestamp(os.lstat(path).st_mtime)
    except OSError:
        return None
