"""What `prune` knows of a branch or a worktree, and the one decision on whether it stays."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from tipstaff.model.times import format_age
from tipstaff.model.wording import counted, few

BUSY_FOR = timedelta(minutes=15)
"""How long a worktree stays after a session's last step there."""
MEGABYTE = 1_000_000

State = Literal["landed", "empty", "active", "incomplete", "unknown"]
"""`active` has commits that have not landed. `incomplete` only seemed to have landed, or was taken back."""


class Candidate(Struct, frozen=True, kw_only=True):
    """A local branch with its worktree if it has one, or a worktree alone."""

    branch: str | None = None
    worktree: str | None = None
    tip: str = ""
    git_dir: str = ""
    """The worktree's entry."""
    is_deleted: bool = False
    """Whether only the entry is left. Its branch is then a candidate of its own."""
    missing_from: str | None = None
    """That branch."""
    is_named: bool = False
    """Whether a person asked for it, so that it need not have landed."""
    is_named_by_folder: bool = False
    protected: str = ""
    """Why it is never removed, such as being the trunk."""
    needed_by: tuple[str, ...] = ()
    """The local branches that would lose what they are built on."""

    @property
    def name(self) -> str:
        return self.branch or self.worktree or ""


class Standing(Struct, frozen=True):
    """How a tip stands to its base at this moment."""

    state: State
    reason: str
    kept_commits: tuple[str, ...] = ()
    """Those whose history a save may rely on."""


class Use(Struct, frozen=True):
    """Who works in a folder."""

    by: str = ""
    """Why it counts as in use now, or why that is not known."""
    last_step_at: datetime | None = None


class Contents(Struct, frozen=True, kw_only=True):
    """What would go with a candidate."""

    uncommitted: tuple[str, ...] = ()
    irreplaceable: str = ""
    """Says what it holds that no save can bring back, such as another repository."""
    saved: tuple[str, ...] = ()
    not_saved: tuple[str, ...] = ()
    saved_bytes: int = 0
    disk_bytes: int = 0


class Facts(Struct, kw_only=True):
    """Each has a default that keeps nothing, so the decision can be asked before the dear ones are read."""

    candidate: Candidate
    is_main: bool = False
    lock: str | None = None
    operation: str = ""
    out_of_reach: str = ""
    """Why its folder can neither be read nor be taken for deleted."""
    other_worktrees: tuple[str, ...] = ()
    """Those that have its branch checked out too."""
    inner_worktrees: tuple[str, ...] = ()
    needed_by: tuple[str, ...] = ()
    standing: Standing | None = None
    touched_at: datetime | None = None
    """When git last moved its branch or its HEAD."""
    use: Use = Use()
    stashes: tuple[str, ...] = ()
    contents: Contents | None = None


class Limits(Struct, frozen=True):
    now: datetime
    idle_after: timedelta
    most_bytes: int


class PruneRow(Struct, kw_only=True):
    branch: str | None
    worktree: str | None
    status: Literal["planned", "done", "kept"]
    reason: str
    state: State | None = None
    saved: tuple[str, ...] = ()
    not_saved: tuple[str, ...] = ()
    saved_bytes: int = 0
    freed_bytes: int = 0
    saved_id: str | None = None
    remote_command: str | None = None
    failed: bool = False
    """Whether something could not be read or written."""


def why_kept(facts: Facts, limits: Limits) -> str:
    """Gives the first reason to keep a candidate, or nothing if it may go."""
    return (
        facts.candidate.protected
        or _held_by_git(facts)
        or _unfinished(facts)
        or facts.use.by
        or _holds_work(facts, limits)
        or _not_idle(facts, limits)
    )


def why_removed(facts: Facts, limits: Limits) -> str:
    if facts.candidate.is_deleted:
        return "its folder was deleted, and git still lists it"
    standing, last = facts.standing, _last_sign(facts)
    if standing and standing.state == "landed":
        return standing.reason
    if standing and standing.state == "empty" and last and not facts.candidate.is_named:
        return f"it never had work, and has been idle for {format_age(limits.now - last)}"
    return f"it was named; {standing.reason}" if standing else "it was named"


def size_text(size: int) -> str:
    """Writes a number of bytes as `12 kB` or `1.4 GB`."""
    for unit, scale in (("GB", 1000 * MEGABYTE), ("MB", MEGABYTE), ("kB", 1000)):
        if size >= scale:
            return f"{size / scale:,.{int(size < 10 * scale)}f} {unit}"
    return f"{size} B"


def too_large(limits: Limits, size: int | None = None) -> str:
    amount = f"{size_text(size)} to save is" if size else "what is to be saved is"
    return f"{amount} too large: prune.max_saved_megabytes is {limits.most_bytes / MEGABYTE:g}"


def _held_by_git(facts: Facts) -> str:
    if facts.is_main:
        return "it is checked out in the main worktree"
    if facts.lock is not None:
        return f"its worktree is locked: {facts.lock}" if facts.lock else "its worktree is locked"
    if facts.operation:
        return f"a git {facts.operation} is under way"
    if facts.other_worktrees:
        return f"it is also checked out in {few(facts.other_worktrees)}"
    return facts.out_of_reach


def _unfinished(facts: Facts) -> str:
    standing = facts.standing
    if not standing or facts.candidate.is_named or facts.candidate.is_deleted:
        return ""
    return "" if standing.state in ("landed", "empty") else standing.reason


def _holds_work(facts: Facts, limits: Limits) -> str:
    contents = facts.contents or Contents()
    if facts.inner_worktrees:
        return f"the worktree {few(facts.inner_worktrees)} lies inside it, and stays"
    if facts.stashes:
        return f"{counted(len(facts.stashes), 'stash was', 'stashes were')} made there: {few(facts.stashes)}"
    if facts.needed_by:
        return f"other branches need it: {few(facts.needed_by)}"
    if contents.irreplaceable:
        return contents.irreplaceable
    if contents.uncommitted:
        return f"it has uncommitted work: {few(contents.uncommitted)}"
    return too_large(limits, contents.saved_bytes) if contents.saved_bytes > limits.most_bytes else ""


def _not_idle(facts: Facts, limits: Limits) -> str:
    if facts.candidate.is_named or facts.candidate.is_deleted:
        return ""
    # Only its contents can show that it has no work.
    if not (facts.contents and facts.standing and facts.standing.state == "empty"):
        return ""
    if not facts.touched_at:
        return "it has no work, but how long it has been idle is unknown"
    if limits.now - (_last_sign(facts) or limits.now) < limits.idle_after:
        return f"it has no work yet, and has been idle for less than {format_age(limits.idle_after)}"
    return ""


def _last_sign(facts: Facts) -> datetime | None:
    return max(filter(None, (facts.touched_at, facts.use.last_step_at)), default=None)
