"""Whether a branch still has the files that an agent's run tested, by git's records and the files' times.

A log does not say what the files held. So a commit keeps a run only where something shows that it brought
nothing new: its files are older than the run, or the agent made it and had changed nothing since.
"""

import os
from collections.abc import Sequence
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.git.commits import commit_fields, file_changes
from tipstaff.git.references import LOCAL
from tipstaff.git.reflog_entries import ReflogEntry
from tipstaff.model.branches import Branch
from tipstaff.model.session import EDIT, LEFT_OUT, OK
from tipstaff.records.branch_trails import Deed, ended
from tipstaff.records.late_logs import SetUp
from tipstaff.records.lineage import lineage_of
from tipstaff.records.sources import tracker_folders
from tipstaff.records.worktrees import is_present, last_edit, uncommitted_files
from tipstaff.sessions import marks
from tipstaff.sessions.trails import changes_files
from tipstaff.workspace.context import Context, Record

_LONGEST_COMMIT = 60
"""Seconds at which a commit may be dated after the call that made it. Not every log times its calls."""
_KEPT_DIFFERENCES = 2000

_differences = Record(lambda context: context.cache.load("differences", dict[str, list[str]]) or {})


def is_edit(context: Context, deed: Deed) -> bool:
    """Says whether a step changed the work. A tracker's files are none of it."""
    if not changes_files(deed.step):
        return False
    paths, folders = _paths(deed), tracker_folders(context)
    return not (paths and all(path.startswith(folders) for path in paths))


def still_holds(context: Context, branch: Branch, deeds: Sequence[Deed], position: int) -> bool:
    """Says whether the branch is as it was at the run that has this position among its deeds."""
    run, later = deeds[position], deeds[position:]
    if any(is_edit(context, deed) for deed in later):
        return False
    end = ended(run.step)
    until = end.timestamp() + (not end.microsecond)
    folder = branch.worktree or ""
    if folder:
        changed = uncommitted_files(context, folder) if is_present(folder) else None
        if changed is None or _written_after(folder, changed, until, run.set_up):
            return False
    start, moves = _moves_since(context, branch, int(run.step.at.timestamp()), run.set_up)
    # The times of the files tell of the run only in the checkout that it was in.
    timed_in = folder if folder == run.root else ""
    if moves:
        return _only_committed(context, branch, start, moves, later, timed_in, until)
    settled = start.at if start else 0
    pending = [it for it in deeds[:position] if it.step.at.timestamp() > settled + 1 and is_edit(context, it)]
    return _has_edits_still(context, branch, pending, timed_in, until, run.set_up)


def _written_after(folder: str, paths: Sequence[str], until: float, set_up: SetUp) -> list[float]:
    """Gives the times of those files that are newer than a run, and not just as new as the repository."""
    return [at for path in paths if (at := last_edit(folder, [path])[0]) > until and not set_up.holds(at)]


def _moves_since(
    context: Context, branch: Branch, since: int, set_up: SetUp
) -> tuple[ReflogEntry | None, list[ReflogEntry]]:
    """Gives where the branch stood before this second, if that is known, and each move from then on."""
    entries = lineage_of(context, branch).reflog
    is_fetched = entries and entries[0].at > since and _came_with_commits(branch, entries[0])
    if not entries or entries[-1].commit != branch.tip or is_fetched:
        # It moved elsewhere, so only the commits' own dates tell.
        dated = [(it.id, int(it.at.timestamp())) for it in reversed(branch.commits)]
        if not dated:
            dated = [
                (branch.tip, int(it[0])) for it in commit_fields(context.repo.common_dir, [branch.tip], "%ct")
            ]
        entries = [ReflogEntry(branch.fork, 0, "")] if branch.fork and branch.commits else []
        entries += [ReflogEntry(commit, at, "commit") for commit, at in dated]
    if set_up.precedes(it.at for it in entries):
        # All its history is later than the log says that the run was, so the log's file must tell.
        since = int(set_up.until) + (_last_moved_at(context, branch) <= set_up.until)
    start: ReflogEntry | None = None
    moves: list[ReflogEntry] = []
    for entry in entries:
        if not moves and (entry.at < since or entry.message.startswith("branch: Created")):
            start = entry
        elif entry.commit != (moves[-1].commit if moves else start and start.commit):
            moves.append(entry)
    return start, moves


def _came_with_commits(branch: Branch, first: ReflogEntry) -> bool:
    """Says whether a reflog begins with work from elsewhere, as it does after a clone."""
    return first.message.startswith("clone: ") or any(it.id == first.commit for it in branch.commits)


def _last_moved_at(context: Context, branch: Branch) -> float:
    """Gives the time of the reflog's file, which is finer than those in it. 0 if there is none."""
    with suppress(OSError, ValueError):
        return os.stat(os.path.join(context.repo.common_dir, "logs", LOCAL + branch.name)).st_mtime
    return 0


def _only_committed(
    context: Context,
    branch: Branch,
    start: ReflogEntry | None,
    moves: list[ReflogEntry],
    later: Sequence[Deed],
    timed_in: str,
    until: float,
) -> bool:
    """Says whether the moves brought only what had been tested. `later` begins with the run."""
    commits = [it.step for it in later if marks.COMMITS in it.step.marks and it.step.outcome == OK]
    # A run that is red fails its call, though a commit after it went through.
    commits += [it.step for it in later[:1] if marks.COMMITTED in it.step.marks and it.step.outcome != OK]
    unexplained = []
    for move in moves:
        makers = [
            it for it in commits if it.at.timestamp() - 1 < move.at <= ended(it).timestamp() + _LONGEST_COMMIT
        ]
        if makers and move.message.startswith("commit"):
            commits.remove(makers[0])
        elif move.at > later[0].step.at.timestamp():
            unexplained.append(move)
    if not timed_in and not unexplained:
        return True
    files = _difference(context, start.commit, branch.tip) if start else None
    if files is None:
        return not unexplained
    if not timed_in:
        return not files
    # Files that came with the repository were tested only if they were committed after the log was written.
    set_up = later[0].set_up
    is_later = moves[0].at >= int(set_up.until) and _last_moved_at(context, branch) > set_up.until
    times = _written_after(timed_in, files, until, set_up if is_later else SetUp())
    # A file that is newer than the last move was written by a switch, which hides when it was edited.
    return not times or (not unexplained and min(times) > moves[-1].at + 1)


def _difference(context: Context, before: str, after: str) -> list[str] | None:
    """Lists the files, apart from a tracker's, in which two commits differ. None if one of them is gone."""
    known, key = _differences(context), f"{before} {after}"
    if key not in known:
        try:
            known[key] = list(file_changes(context.repo.common_dir, [(after, before)]).get(after, ()))
        except Unavailable:
            return None
        context.cache.save("differences", dict(list(known.items())[-_KEPT_DIFFERENCES:]))
    return [path for path in known[key] if not path.startswith(tracker_folders(context))]


def _has_edits_still(
    context: Context, branch: Branch, edits: list[Deed], timed_in: str, until: float, set_up: SetUp
) -> bool:
    """Says whether edits that were not committed are still there, and not stashed, undone or left behind."""
    paths = sorted({path for deed in edits for path in _paths(deed)})
    if not paths or not timed_in:
        return {*paths} <= {*branch.files}
    # What was written before the branch last moved is in its commits.
    return not _written_after(timed_in, paths, max(until, _last_moved_at(context, branch)), set_up)


def _paths(deed: Deed) -> list[str]:
    """Gives an edit's files from the top of their checkout."""
    step = deed.step
    if step.action != EDIT or not deed.root:
        return []
    folder = step.folder if os.path.isabs(step.folder) else deed.root
    whole = [os.path.normpath(os.path.join(folder, path)) for path in step.paths if path != LEFT_OUT]
    below = f"{deed.root}/"
    return [
        (path if path.startswith(below) else os.path.realpath(path)).removeprefix(below) for path in whole
    ]
