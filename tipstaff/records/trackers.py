"""The trackers that were read, and what their history shows."""

import os

from tipstaff.adapters.trackers.edits import TaskEdit, committed_edits, uncommitted_edits
from tipstaff.adapters.trackers.tracker import Tracker
from tipstaff.git.pulled_tree import commits_ahead
from tipstaff.git.trees import CommitTree, Index
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context, Record


def trackers(context: Context) -> dict[str, Tracker]:
    """Gives the trackers that were read whole, by source."""
    states = read_sources(context)
    return {
        s.name: s.source for s in states if isinstance(s.source, Tracker) and s.reading and s.reading.complete
    }


def trackers_in_git(context: Context) -> list[Tracker]:
    """Lists the trackers that lie in this worktree, so that its history is theirs."""
    return [tracker for tracker in trackers(context).values() if not tracker.path.startswith(("/", "../"))]


@Record
def recent_edits(context: Context) -> dict[str, list[TaskEdit]]:
    """Gives each tracker's edits that led to the files being checked, newest first."""
    return {tracker.name: _edits(context, tracker) for tracker in trackers_in_git(context)}


def _edits(context: Context, tracker: Tracker) -> list[TaskEdit]:
    repo, tree = context.repo, context.tree
    if isinstance(tree, CommitTree):
        return committed_edits(tracker, "pushed-edits", [tree.commit], merges=True)
    if repo.head is None:
        return []
    staged = isinstance(tree, Index)
    parents = [repo.head, *_being_merged(context)]
    edits = [edit for parent in parents for edit in uncommitted_edits(tracker, repo, tree, parent, staged)]
    # A commit answers only for what it brings in, so its hook reads no history.
    if staged:
        return edits
    return edits + committed_edits(tracker, "edits", [repo.head, *commits_ahead(tree)], merges=True)


def _being_merged(context: Context) -> list[str]:
    """Lists the commits that are being merged in. Until MERGE_HEAD is written, variables name them."""
    named = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    try:
        with open(os.path.join(context.repo.git_dir, "MERGE_HEAD")) as file:
            named = file.read().split()
    except FileNotFoundError:
        pass
    return [commit for name in named if (commit := context.repo.commit(name))]
