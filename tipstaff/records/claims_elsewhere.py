"""Claims that were made on another branch or in another worktree, and that this checkout does not show."""

import os
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.trackers._edits import Edit, committed_edits, uncommitted_edits
from tipstaff.adapters.trackers._tracker import Tracker
from tipstaff.errors import Skip, TipstaffError, Unavailable
from tipstaff.git.log import moment
from tipstaff.git.references import LOCAL, REMOTE, list_references
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.model.finding import Finding
from tipstaff.model.idle import CLAIMED, Sign
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Task, Work
from tipstaff.records.history import trunk_tips
from tipstaff.records.join import task_index
from tipstaff.records.task_branches import task_branches
from tipstaff.records.trackers import trackers_in_git
from tipstaff.records.worktrees import is_present, last_edit, uncommitted_files
from tipstaff.workspace.context import Context

_SYNC_BRANCHES = ("beads", "beads-sync", "beads-metadata")
"""Everybody's changes to the tracker go there, so a commit on one says nothing of any one claim."""


class ClaimElsewhere(Struct):
    task: Task
    """As it stands there."""
    place: str
    """The branch, or the worktree's folder."""
    signs: list[Sign]


class _Checkout(Struct):
    repo: Repo
    branch: str | None
    head: str


def claims_elsewhere(context: Context, work: Work, before: datetime) -> list[ClaimElsewhere]:
    """Those that were made by that time. Looking for a claim's signs of life costs calls to git."""
    repo, trackers = context.repo, trackers_in_git(context)
    if not trackers or repo.head is None:
        return []
    checkouts = list(_other_checkouts(repo))
    here = [repo.head, *trunk_tips(context)[1]]
    tips = sorted({*task_branches(context).tips, *(checkout.head for checkout in checkouts)}.difference(here))
    selection = [*tips, *(f"^{commit}" for commit in here)] if tips else []
    found = []
    for tracker in trackers:
        try:
            edits = _latest_edits(tracker, selection, checkouts)
        except Skip as skip:
            context.note(_unseen(tracker, skip))
            continue
        for edit, checkout in edits:
            if (task := _as_claimed(context, work, tracker, edit)) and (task.updated_at or EPOCH) <= before:
                found.append(_claim(context, task, edit, checkout, checkouts))
    return found


def _unseen(tracker: Tracker, skip: Skip) -> Finding:
    return Finding(
        level="SKIP",
        category="sources",
        kind="branch_claims_unseen",
        subject=tracker.name,
        message=f"{skip}, so claims on other branches were not looked for",
        reproduce="tipstaff doctor --rule tipstaff.abandoned-claim",
    )


def _other_checkouts(repo: Repo) -> Iterator[_Checkout]:
    has_others = os.path.isdir(os.path.join(repo.common_dir, "worktrees"))
    for folder, branch in repo.worktrees.items() if has_others else ():
        if folder != repo.root and is_present(folder):
            try:
                other = Repo.discover(folder)
            except TipstaffError:
                continue
            if other.head:
                yield _Checkout(other, branch, other.head)


def _latest_edits(
    tracker: Tracker, selection: list[str], checkouts: list[_Checkout]
) -> list[tuple[Edit, _Checkout | None]]:
    """For each task, its last change of status, with the worktree where that is not committed."""
    edits: list[tuple[Edit, _Checkout | None]] = []
    for checkout in checkouts:
        for edit in _edits_in(tracker, checkout):
            # In a file that tasks share, the file's time may be another task's.
            is_stamped = edit.before.is_older_than(edit.after)
            edit.at = edit.after.updated_at if is_stamped else _written(checkout.repo.path(edit.path))
            edits.append((edit, checkout))
    if selection:
        edits += [(edit, None) for edit in committed_edits(tracker, "branch-edits", selection, merges=False)]
    edits.sort(key=lambda entry: entry[0].at or EPOCH, reverse=True)
    forward = [entry for entry in edits if not entry[0].after.is_older_than(entry[0].before)]
    return list({edit.after.id: (edit, checkout) for edit, checkout in reversed(forward)}.values())


def _edits_in(tracker: Tracker, checkout: _Checkout) -> list[Edit]:
    repo = checkout.repo
    try:
        return uncommitted_edits(tracker, repo, Folder(repo.root), checkout.head, staged=False)
    except Unavailable:
        # This reports a damaged worktree, and the other claims are still judged.
        if uncommitted_files(tracker.context, repo.root) is None:
            return []
        raise


def _as_claimed(context: Context, work: Work, tracker: Tracker, edit: Edit) -> Task | None:
    """The task as the edit left it, if that is a claim and nothing here is newer."""
    stamp, state = edit.after, tracker.statuses[edit.after.status]
    mention = task_index(context).named(stamp.id) if state in CLAIMED else None
    task = work.tasks.get(mention.tasks[0]) if mention and mention.tasks else None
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


def _claim(
    context: Context, task: Task, edit: Edit, checkout: _Checkout | None, checkouts: list[_Checkout]
) -> ClaimElsewhere:
    """Whatever happens on the claim's branch or in its worktree shows life, whatever those are called."""
    repo = context.repo
    if checkout:
        place, holders = checkout.repo.root, [checkout]
        committed = int(repo.output("log", "-1", "--format=%ct", checkout.head, "--"))
        signs = [Sign(moment(committed), task.id, f"a commit in {place}")]
    else:
        copies = list_references(repo.common_dir, f"--contains={edit.commit}", LOCAL, REMOTE, dated=True)
        signs = [
            Sign(moment(copy.committed_at), task.id, f"a commit on {copy.short_name}")
            for copy in copies
            if copy.branch.rpartition("/")[2] not in _SYNC_BRANCHES
        ]
        holders = [c for c in checkouts if repo.is_ancestor(edit.commit, c.head)]
        place = copies[0].short_name if copies else holders[0].repo.root if holders else edit.commit[:8]
    for folder in (holder.repo.root for holder in holders):
        if files := uncommitted_files(context, folder):
            seconds, path = last_edit(folder, files)
            signs.append(Sign(moment(seconds), task.id, f"an edit to {path} in {folder}"))
    return ClaimElsewhere(task, place, signs)


def _written(path: str) -> datetime | None:
    try:
        return moment(os.lstat(path).st_mtime)
    except OSError:
        return None
