"""The facts on which a branch's next step rests."""

from msgspec import Struct

from tipstaff.model.branch_commands import Copies, Workplace
from tipstaff.model.branches import Branch
from tipstaff.model.merged_work import BranchAt
from tipstaff.model.merges import BaseMerge
from tipstaff.model.pull_steps import PullStep
from tipstaff.model.tested import Tested
from tipstaff.model.work import PullHost, PullRequest


class LastSession(Struct, frozen=True, kw_only=True):
    """What the agents' logs say of who works on a branch."""

    agent: str = ""
    id: str = ""
    is_present: bool = False
    """Whether it took a step there in the last 15 minutes."""
    is_working: bool = False
    """Whether it is also in the middle of a turn."""
    resume: str = ""
    """Resumes the session that did the work, in the branch's workplace."""


class WorktreeState(Struct, frozen=True, kw_only=True):
    is_main: bool = False
    is_current: bool = False
    is_locked: bool = False
    operation: str = ""
    """The command of git that has stopped half way there, such as `rebase`."""
    inner_worktrees: tuple[str, ...] = ()
    """Those inside it that git does not ignore."""
    unfit_to_commit: tuple[str, ...] = ()
    """Its untracked credentials, rebuilt folders and repositories."""


class BaseState(Struct, frozen=True, kw_only=True):
    at: BranchAt
    place: Workplace
    obstacle: str = ""
    """Why this branch cannot be merged in that place now."""
    lacks_push: bool = False
    """Whether this branch has landed only on the local copy."""


class BranchFacts(Struct, frozen=True, kw_only=True):
    """All that the decision rests on."""

    branch: Branch
    copies: Copies
    place: Workplace
    rebase_place: Workplace
    """Never the main checkout, unless it has the branch already: a rebase may stop half way."""
    overwritten: tuple[str, ...] = ()
    """The ignored files in its worktree that a rebase, or a merge of the remote's copy, may replace."""
    base: BaseState
    other_checkout: str
    """Its base's, or else the main one, or else any but its own."""
    merge: BaseMerge
    tested: Tested
    worktree: WorktreeState = WorktreeState()
    session: LastSession = LastSession()
    stash: str = ""
    """The newest one that was made on it, as `stash@{0}`."""
    is_idle: bool = False
    is_shallow: bool = False
    carries_others: bool = False
    has_verify_command: bool = False
    is_merge_tested: bool = False
    """Whether `verify` passed on the very files that its base will have after the merge."""
    host: PullHost | None = None
    were_pulls_read: bool = False
    pull: PullStep | None = None
    """Of its open pull request."""
    is_newer_than_pull: bool = False
    ended_pull: PullRequest | None = None
    """A merged or closed one whose head is its tip."""
    missed_its_base: bool = False
    """Whether that was merged into a branch which had landed already."""
