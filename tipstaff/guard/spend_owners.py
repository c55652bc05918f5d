"""Says which of a session's new turns were spent on another branch than the one that it is on now."""

from collections.abc import Iterator

from msgspec import Struct

from tipstaff.adapters.agents.turns import TurnBatch
from tipstaff.formats.text import comparable
from tipstaff.guard.ledger_view import local_context
from tipstaff.workspace.context import Context


class SpendTarget(Struct, frozen=True):
    """What spend is put down to."""

    branch: str = ""
    task: str = ""


class SpendOwners(Struct, kw_only=True):
    context: Context
    """That of the worktree in which the session works now."""
    folder: str
    target: SpendTarget
    has_stayed: bool
    """Whether the guard has seen the session stay on the target since the last count."""
    tasks_by_name: dict[str, str | None]
    """Kept between calls, so that the trackers are read once for each name."""

    def elsewhere(self, batch: TurnBatch, logged_at: int | None) -> Iterator[tuple[TurnBatch, SpendTarget]]:
        """Give the parts that `usage` counts for other work.

        `logged_at` is when the log named its branch, if it does so only once.
        """
        origin = batch.origin
        names_target = origin.branch == self.target.branch
        is_on_branch = names_target if logged_at is None else self.has_stayed
        if is_on_branch and origin.folder in ("", self.folder, self.context.repo.root):
            return
        # Most turns are spent where the session still is, and this reads the reflogs and the trackers.
        from tipstaff.records.attribution import Attribution

        attribution = Attribution(local_context(self.context), self.tasks_by_name)
        if not attribution.checkouts.holds(origin.folder):
            # A session is counted in one repository, which must not learn the names of another's branches.
            if not (self.has_stayed or names_target):
                yield batch, SpendTarget()
            return
        for piece, owner in attribution.owners(batch, (), logged_at):
            # In a worktree that has no task of its own, a subagent does its parent's work.
            helps = origin.in_subagent and names_target and (owner.task or "") in ("", self.target.task)
            if not helps and owner.branch not in (None, self.target.branch, self.context.repo.root):
                branch = "" if owner.detached else comparable(owner.branch or "")
                yield piece, SpendTarget(branch, owner.task or "")
