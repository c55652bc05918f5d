"""Which session is at work on a branch, and which one to resume for it."""

import os

from tipstaff.adapters.agents.resuming import resume_command, resumes_anywhere
from tipstaff.model.branch_facts import LastSession
from tipstaff.model.branches import Branch
from tipstaff.model.pruning import BUSY_FOR
from tipstaff.records.attribution import attribution_of
from tipstaff.records.branch_trails import BranchTrails, SessionKey, ended
from tipstaff.records.changes_since import is_edit
from tipstaff.records.tested import branches_about, trails_about
from tipstaff.workspace.context import Context

_NOBODY = LastSession()


def last_session(context: Context, branch: Branch, folder: str) -> LastSession:
    """Answers for a branch that is, or is about to be, checked out in this folder."""
    trails = trails_about(context)
    seen, deeds = trails.last_turns_on(branch), trails.deeds_on(branch)
    # A session may reach a worktree by `cd`, while its turns count for another branch.
    for session, at in {deed.session: ended(deed.step) for deed in deeds}.items():
        seen[session] = max(at, seen.get(session, at))
    if not seen:
        return _NOBODY
    latest = sorted(seen, key=seen.__getitem__, reverse=True)
    present = [it for it in latest if context.now - seen[it] <= BUSY_FOR]
    # Without a worktree, the session's checkout has gone on to another branch.
    working = [it for it in present if branch.worktree and trails.is_mid_turn(it)]
    author = next((deed.session for deed in reversed(deeds) if is_edit(context, deed)), latest[0])
    agent, name = (*working, *present, author)[0]
    return LastSession(
        agent=agent,
        id=name,
        is_present=bool(present),
        is_working=bool(working),
        resume=_resume(context, trails, author, folder) or "",
    )


def is_occupied(context: Context, folder: str) -> bool:
    """Tells whether a session has lately taken a step on the branch that this checkout has."""
    there = (it for it in branches_about(context) if it.worktree == folder)
    return any(last_session(context, it, folder).is_present for it in there)


def _resume(context: Context, trails: BranchTrails, session: SessionKey, folder: str) -> str | None:
    """Resumes a session only where it will work on the branch's files."""
    began = trails.first_folder(session)
    location = attribution_of(context).checkouts.locate(began)
    if location and location.root == folder and not location.gone:
        # Where the log has only a digest, that is the root's.
        return resume_command(*session, began if os.path.isabs(began) else folder)
    return resume_command(*session, folder) if resumes_anywhere(session[0]) else None
