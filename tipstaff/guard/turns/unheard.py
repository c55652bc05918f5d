"""Works out how a turn began that no hook announced, from its log, the files' times and the reflog."""

import os
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.git.reflog_entries import ReflogEntry, reflog_entries
from tipstaff.guard.turns.snapshots import snapshot_of
from tipstaff.guard.turns.state import Snapshot, TurnState
from tipstaff.model.session import DELEGATE, EDIT, FAILED, LEFT_OUT, OK, OTHER, PENDING, RUN, Step
from tipstaff.sessions import marks
from tipstaff.verify.content import Content
from tipstaff.verify.tree_id import GONE, tree_id

_CLOCK_SECONDS = 2
"""How far the time of a file or of a commit may lag behind that of the log."""
_NO_WRITERS = {marks.LOOKS, marks.ASKS, marks.ONLY_TESTS}


class UnheardWork(Struct, frozen=True):
    since: float
    """When the turn began. What is older was there before, unless an edit names it."""
    calls: tuple[Step, ...] = ()
    lag: float = _CLOCK_SECONDS
    """How much older a file may look that a command wrote."""

    @property
    def edited(self) -> set[str]:
        named = (os.path.join(it.folder, path) for it in self.calls if it.action == EDIT for path in it.paths)
        return {os.path.realpath(it) for it in named if not it.endswith(LEFT_OUT)}


def place_in_log(step: Step) -> tuple[float, int]:
    return step.at.timestamp(), step.number


def unheard_work(steps: list[Step], state: TurnState, *, has_ended: bool) -> UnheardWork | None:
    """Finds the turn's calls that could have changed files, and that no ending has answered for."""
    outcomes = (OK, FAILED, PENDING) if has_ended else (OK, FAILED)
    calls = [
        it for it in steps if it.outcome in outcomes and _may_write(it) and place_in_log(it) > state.answered
    ]
    return UnheardWork(max(steps[0].at.timestamp(), state.ended_at), tuple(calls)) if calls else None


def _may_write(call: Step) -> bool:
    if call.action == EDIT:
        return call.outcome != FAILED
    return call.action in (RUN, DELEGATE, OTHER) and _NO_WRITERS.isdisjoint(call.marks)


def start_of(work: UnheardWork, now: Content) -> Snapshot:
    """Gives the commit that the turn began at, with those of today's changes that are older than the turn."""
    repo, edited = now.repo, work.edited
    named = {path for path in map(repo.relative, edited) if path and not repo.ignores(path)}
    moves = reflog_entries(repo.git_dir, "HEAD")
    commits = sum(marks.COMMITS in it.marks and it.outcome == OK for it in work.calls)
    count = _moves_before(moves, work.since, commits or int(bool(named) and named.isdisjoint(now.work)))
    head = moves[count - 1].commit if count < len(moves) else now.head
    differing = set(now.work)
    if head and now.head and head != now.head:
        differing |= repo.changed_paths(head, now.head)
    times = {path: changed_at(repo.path(path)) for path in differing}
    own = differing & named
    if not named or any(it.action != EDIT for it in work.calls):
        own |= {path for path in differing if times[path] >= work.since}
    if not own and any(it.action == RUN for it in work.calls):
        own = {path for path in differing if times[path] >= work.since - work.lag}
    older = {path: now.work.get(path) or now.committed_files.get(path, GONE) for path in differing - own}
    changes = {os.fsencode(path): entry for path, entry in older.items()}
    tree = tree_id(repo, head, older)
    return replace(snapshot_of(now), tree=tree, head=head, changes=changes, head_moves=count)


def _moves_before(moves: list[ReflogEntry], since: float, commits: int) -> int:
    """Counts the moves of HEAD before the turn. The reflog has whole seconds, so the log's commits decide."""
    count = sum(it.at <= since for it in moves) or len(moves)
    while count > max(1, len(moves) - commits):
        if moves[count - 1].at < since - _CLOCK_SECONDS or not moves[count - 1].message.startswith("commit"):
            break
        count -= 1
    return count


def changed_at(path: str) -> float:
    """Gives when a file was last written, or for one that is gone, its folder."""
    with suppress(OSError):
        return os.lstat(path).st_ctime
    return changed_at(os.path.dirname(path))
