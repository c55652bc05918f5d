"""Brings a branch, or a detached `HEAD`, back to the saved tip, unless it has newer work."""

from tipstaff.formats.files import is_at_or_below
from tipstaff.git.references import LOCAL
from tipstaff.git.reflog_entries import ReflogEntry, reflog_entries
from tipstaff.git.repo import Repo
from tipstaff.git.worktree_entries import WorktreeEntries, WorktreeEntry
from tipstaff.model.wording import few
from tipstaff.tidy.git_records import return_reflog
from tipstaff.tidy.restore.checkout import Checkout
from tipstaff.tidy.restore.disk import Disks
from tipstaff.tidy.restore.git import Git
from tipstaff.tidy.restore.outcome import Restored
from tipstaff.tidy.restore.reasons import may_move_the_branch, removed_the_branch
from tipstaff.tidy.restore.references import holders, point_at, return_settings

_RESETS = ("reset: moving to ", "branch: Reset to ")


class BranchRestorer:
    """Notes what it does in `done`, which also gives it the save and the branch's name."""

    def __init__(self, repo: Repo, done: Restored, disks: Disks) -> None:
        self._repo, self._done, self._disks = repo, done, disks
        self._git, self._entries = Git(repo.root), WorktreeEntries(repo)
        self._work, self._name = done.work, done.branch
        self._reference = LOCAL + self._name if self._name else "HEAD"

    def holder(self) -> WorktreeEntry | None:
        """Finds the worktree that has the branch, or that a rebase will move it from."""
        having = [
            it for it in self._entries.read() if self._name and self._name in (it.branch, *it.will_move)
        ]
        return max(having, key=lambda it: it.is_there, default=None)

    def make(self) -> None:
        """Makes the branch if there is none of that name."""
        if not (name := self._name) or self._git.commit(self._reference):
            return
        names = self._git.ask("for-each-ref", "--format=%(refname:lstrip=2)", LOCAL).splitlines()
        holder = self.holder()
        if clashing := [it for it in names if is_at_or_below(it, name) or is_at_or_below(name, it)]:
            self._leave(f"the branch {clashing[0]} is in the way of its name")
        elif holder and holder.is_there and not Git(holder.folder).staged():
            self._leave(f"it is being started anew in {holder.folder}")
        else:
            # These come first, since a second run takes a branch that exists as finished.
            if name == self._work.branch:
                return_settings(self._git, name, self._work.branch_settings)
            reflog = f"{self._repo.common_dir}/logs/{self._reference}"
            return_reflog(self._repo, reflog, self._work.records.branch_reflog)
            point_at(self._git, self._work, self._reference, "")
            self._done.tip = "made"

    def suits_a_new_worktree(self, *, only_at_tip: bool) -> bool:
        """Tells whether the branch is free, and is still the saved one or has grown from it."""
        holder, present = self.holder(), self._git.commit(self._reference)
        if not (self._name and present) or (holder and (holder.is_there or holder.lock is not None)):
            return False
        if only_at_tip or present == self._work.tip:
            return present == self._work.tip
        return self._repo.is_ancestor(self._work.tip, present) or self._was_only_reset(None, present)

    def move(self, *, may_move: bool) -> None:
        """Takes back a reset, along with the files of the worktree that has the branch."""
        done, tip = self._done, self._work.tip
        if done.tip == "left":
            return
        detached = next(
            (it for it in self._entries.read() if it.folder == done.worktree and not it.branch), None
        )
        holder = self.holder() if self._name else detached
        if not (self._name or holder):
            if not holders(self._git, tip):
                self._leave("no branch or worktree holds it")
            return
        git = Git(holder.folder) if holder and holder.is_there else self._git
        if (present := git.commit(self._reference)) == tip:
            done.tip = "made" if done.tip == "made" else "in_place"
            if self._name != self._work.branch and detached and not holder:
                self._attach(detached)
        elif self._name != self._work.branch:
            self._leave("another branch has that name")
        elif self._repo.is_ancestor(tip, present) and not (may_move and self._hides_files(holder, present)):
            done.tip = "contained"
        elif may_move:
            if why := self._obstacle(holder, present) or self._move_files(holder):
                self._leave(why)
            else:
                point_at(git, self._work, self._reference, present)
                done.tip, done.moved_from = "moved", present

    def _leave(self, why: str) -> None:
        self._done.tip, self._done.why_tip_is_left = "left", why

    def _attach(self, worktree: WorktreeEntry) -> None:
        """Puts a worktree that an earlier run had to leave detached on the branch's new name."""
        git = Git(worktree.folder)
        if not worktree.operation and git.commit("HEAD") == self._work.tip:
            git.change("symbolic-ref", "HEAD", self._reference)
            self._done.is_detached = False

    def _obstacle(self, holder: WorktreeEntry | None, present: str) -> str:
        if not self._was_only_reset(holder, present):
            return "it has moved on, or was made anew"
        if holder and not holder.is_there:
            return f"it is checked out in {holder.folder}, which cannot be opened"
        if holder and holder.operation:
            return f"a {holder.operation} is under way in {holder.folder}"
        return ""

    def _move_files(self, holder: WorktreeEntry | None) -> str:
        """Gives the reason if they have to stay."""
        if holder and (obstacles := Checkout(self._disks[holder.folder], self._work).move_to(self._work.tip)):
            return f"moving it would overwrite {few(sorted(obstacles))} in {holder.folder}"
        return ""

    def _hides_files(self, holder: WorktreeEntry | None, present: str) -> bool:
        """Tells whether the wipe was a reset forwards, which put other versions in place of saved files."""
        was_at_tip, since = self._moves_since(holder)
        if not (
            was_at_tip and since and may_move_the_branch(self._work) and self._was_only_reset(holder, present)
        ):
            return False
        old, new = self._git.committed(self._work.tip), self._git.committed(present)
        return any(old.get(path) != new.get(path) for path in self._work.paths)

    def _moves_since(self, holder: WorktreeEntry | None) -> tuple[bool, list[ReflogEntry]]:
        """Tells whether the reflog still shows the saved tip, and gives its entries after that."""
        git_dir = holder.git_dir if holder and not self._name else self._repo.common_dir
        entries = reflog_entries(git_dir, self._reference)
        at_tip = [number for number, it in enumerate(entries) if it.commit == self._work.tip]
        return bool(at_tip), entries[at_tip[-1] + 1 :] if at_tip else entries

    def _was_only_reset(self, holder: WorktreeEntry | None, present: str) -> bool:
        """Tells whether going back to the saved tip undoes no one's work, and leaves no commit unheld."""
        was_at_tip, since = self._moves_since(holder)
        if removed_the_branch(self._work) or not all(it.message.startswith(_RESETS) for it in since):
            return False
        if self._repo.is_ancestor(present, self._work.tip):
            return True
        if not holders(self._git, present) - {self._reference}:
            return False
        if was_at_tip and since:
            return True
        # The reflog has expired, but a commit from before the save cannot be newer work.
        made_at = int(self._git.ask("log", "-1", "--format=%ct", present, "--") or 0)
        return may_move_the_branch(self._work) and made_at <= self._work.at.timestamp()
