"""Takes the candidates of `prune` one by one: reads the facts, asks the decision, saves and removes."""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from typing import Protocol

from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.git.commits import existing_commits, git_output, graph
from tipstaff.git.log import from_timestamp
from tipstaff.git.references import LOCAL, list_references
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.git.repo import Repo
from tipstaff.git.worktree_entries import WorktreeEntries, WorktreeEntry, ask_entry
from tipstaff.model.pruning import (
    Candidate,
    Contents,
    Facts,
    Limits,
    PruneRow,
    Standing,
    Use,
    too_large,
    why_kept,
    why_removed,
)
from tipstaff.model.saved import SavedWork
from tipstaff.model.wording import few
from tipstaff.tidy.git_objects import needed_objects
from tipstaff.tidy.git_records import git_records
from tipstaff.tidy.holdings import Holdings
from tipstaff.tidy.prune import irreplaceable
from tipstaff.tidy.prune.folder_survey import entry_stamp, survey
from tipstaff.tidy.prune.missing_worktrees import MissingWorktrees
from tipstaff.tidy.prune.removal import Changed, Removal, cause_of, remove
from tipstaff.tidy.prune.stashes_made import Stashes
from tipstaff.tidy.saving import ToSave, save, whole_worktree
from tipstaff.tidy.walking import walk

_CHANGED = "it changed while prune was running"
_NOT_SAVED = {"no_space": "the disk is full", "unreadable": "it cannot be read"}


class Landings(Protocol):
    def of(self, candidate: Candidate) -> Standing: ...

    def remote_command(self, branch: str) -> str | None: ...


class Pruner:
    """Without `apply` it writes nothing, and goes on as if those that it planned had been removed."""

    def __init__(
        self,
        repo: Repo,
        limits: Limits,
        landings: Landings,
        use_of: Callable[[str], Use],
        is_bookkeeping: Callable[[str, bool], bool],
        *,
        apply: bool,
    ) -> None:
        self._repo, self._limits, self._apply = repo, limits, apply
        self._landings, self._use_of, self._is_bookkeeping = landings, use_of, is_bookkeeping
        self._entries = WorktreeEntries(repo)
        self._read_entries = self._entries.read if apply else cache(self._entries.read)
        self._missing = MissingWorktrees(repo, self._entries.main_folder)
        self._stashes = Stashes(repo.common_dir)
        self._gone: set[str | None] = set()
        """Branches, entries and folders."""

    def prune(self, candidate: Candidate) -> PruneRow:
        row = PruneRow(branch=candidate.branch, worktree=candidate.worktree, status="kept", reason="")
        try:
            self._prune(candidate, row)
        except Changed:
            row.reason = _CHANGED
        except (Unavailable, OSError) as error:
            row.reason, row.failed = cause_of(error), True
        if row.status != "kept":
            self._gone |= {candidate.branch, candidate.git_dir, candidate.worktree}
        return row

    def _prune(self, candidate: Candidate, row: PruneRow) -> None:
        # The stamps come before the facts, so that any change after a fact was read shows.
        stamp = entry_stamp(candidate.git_dir) if os.path.isdir(candidate.git_dir) else ""
        facts, logged = self._facts(candidate)
        row.state = facts.standing.state if facts.standing else None
        if not (reason := why_kept(facts, self._limits)) and candidate.worktree:
            facts.use = self._use_of(candidate.worktree)
        if reason := reason or why_kept(facts, self._limits):
            row.reason = reason
            return
        kept = facts.standing.kept_commits if facts.standing else ()
        wanted = ToSave(
            reason="prune",
            branch=candidate.branch or (candidate.missing_from if candidate.tip else None),
            tip=candidate.tip,
            other_commits=self._only_in_reflogs(logged, [candidate.tip, *kept]),
            kept_commits=kept,
            records=git_records(self._repo, candidate.branch, candidate.git_dir),
        )
        wanted, contents, folder_stamp = self._contents(candidate, wanted)
        facts.contents = contents
        if reason := why_kept(facts, self._limits):
            row.reason = reason
            return
        remote_command = self._landings.remote_command(candidate.branch) if candidate.branch else None
        row.reason = why_removed(facts, self._limits)
        if self._apply:
            self._save_and_remove(candidate, wanted, row, stamp, folder_stamp)
        row.status, row.remote_command = "done" if self._apply else "planned", remote_command
        row.saved, row.not_saved, row.saved_bytes = contents.saved, contents.not_saved, contents.saved_bytes
        row.freed_bytes = max(0, contents.disk_bytes - contents.saved_bytes)

    def _facts(self, candidate: Candidate) -> tuple[Facts, set[str]]:
        """Reads what git records now. It also gives the commits in the reflogs that would go."""
        branch, folder, common_dir = candidate.branch, candidate.worktree, self._repo.common_dir
        entries = [it for it in self._read_entries() if it.git_dir not in self._gone]
        own = next((it for it in entries if it.git_dir == candidate.git_dir), None)
        if (self._apply and self._tip_now(candidate) != candidate.tip) or not _is_as_listed(own, candidate):
            raise Changed
        of_branch = reflog_entries(common_dir, LOCAL + branch) if branch else []
        of_head = reflog_entries(own.git_dir, "HEAD") if own else []
        logged = (*of_branch, *of_head)
        facts = Facts(
            candidate=candidate,
            standing=self._landings.of(candidate),
            needed_by=tuple(it for it in candidate.needed_by if it not in self._gone),
            touched_at=from_timestamp(max(it.at for it in logged)) if logged else None,
        )
        if own:
            facts.is_main, facts.lock, facts.operation = own.is_main, own.lock, own.operation
            facts.inner_worktrees = tuple(
                it.folder
                for it in entries
                if it.folder.startswith(f"{folder}/") and os.path.lexists(it.folder)
            )
            if own.lock is None and not (own.is_main or own.is_there):
                facts.out_of_reach = self._missing.doubt(own, candidate.is_named_by_folder)
        others = [it for it in entries if branch and it is not own]
        facts.other_worktrees = tuple(it.folder for it in others if it.branch == branch)
        facts.operation = next((it.operation for it in others if branch in it.will_move), facts.operation)
        if not candidate.is_deleted:
            facts.stashes = self._stashes.made_in(branch, candidate.tip, of_branch, of_head)
        return facts, {it.commit for it in logged}

    def _tip_now(self, candidate: Candidate) -> str:
        if not candidate.branch:
            return ask_entry(candidate.git_dir, "rev-parse", "-q", "--verify", "HEAD") or ""
        found = list_references(self._repo.common_dir, LOCAL + candidate.branch)
        return next((it.commit for it in found if it.branch == candidate.branch), "")

    def _only_in_reflogs(self, logged: set[str], held: list[str]) -> list[str]:
        """Picks the newest of the commits that nothing else leads to."""
        git_dir, held = self._repo.common_dir, list(filter(None, held))
        if not (logged := logged.difference(held)):
            return []
        outside = graph(git_dir, existing_commits(git_dir, logged), held)
        if not (newest := outside.keys() - {it for parents in outside.values() for it in parents}):
            return []
        question = ("rev-list", "--stdin", "--not", "--branches", "--tags", "--remotes")
        return sorted(newest.intersection(git_output(git_dir, *question, lines=newest).decode().split()))

    def _contents(self, candidate: Candidate, wanted: ToSave) -> tuple[ToSave, Contents, str]:
        """Adds the files to what is to be saved. It also sums them up, and gives the folder's stamp."""
        folder, git_dir, common_dir = candidate.worktree, candidate.git_dir, self._repo.common_dir
        contents, stamp = Contents(), ""
        if folder and (lost := irreplaceable.in_entry(git_dir)):
            return wanted, Contents(irreplaceable=lost), ""
        if folder and candidate.is_deleted:
            with tempfile.TemporaryDirectory(prefix="tipstaff-") as nothing:
                index = Holdings(Repo(nothing, git_dir, common_dir), ()).index
            wanted = replace(wanted, worktree=folder, index=index)
            contents = Contents(saved=tuple(sorted({it.path for it in index})))
        elif folder:
            # After a real removal nothing is there, and whatever is put there later must be seen.
            inner = [it for it in self._gone if it and it.startswith(f"{folder}/") and not self._apply]
            found = survey(folder, inner)
            if found.obstacle:
                return wanted, Contents(irreplaceable=found.obstacle), ""
            holdings = Holdings(Repo(folder, git_dir, common_dir), inner)
            lost, work = irreplaceable.in_folder(holdings, found.repositories), self._work_in(holdings)
            if lost or work:
                return wanted, Contents(irreplaceable=lost, uncommitted=work), ""
            wanted, stamp = whole_worktree(wanted, holdings), found.stamp
            # A checkout inside a folder that tools rebuild is saved too, since it may have been worked in.
            checkouts = (f"{it}/" for it in irreplaceable.ignored_among(holdings, found.repositories))
            wanted = replace(wanted, ignored=sorted({*wanted.ignored, *checkouts}))
            files = walk(folder, [*wanted.paths, *wanted.ignored], inner)
            listed = sorted(it for it in (*wanted.paths, *wanted.ignored) if it.rstrip("/") in files.found)
            contents = Contents(
                irreplaceable=f"{few(files.unreadable)} cannot be read" if files.unreadable else "",
                saved=tuple(listed),
                not_saved=tuple(sorted(f"{it}/" for it in files.rebuilt)),
                saved_bytes=files.size,
                disk_bytes=found.disk_bytes,
            )
        staged = (it.object for it in wanted.index if it.has_content)
        starts = [*filter(None, [wanted.tip]), *wanted.other_commits, *staged]
        size = sum(it.size for it in needed_objects(self._repo, starts, wanted.kept_commits))
        return wanted, replace(contents, saved_bytes=contents.saved_bytes + size), stamp

    def _work_in(self, holdings: Holdings) -> tuple[str, ...]:
        changed = set(holdings.changed)
        return tuple(it for it in holdings.uncommitted if not self._is_bookkeeping(it, it in changed))

    def _save_and_remove(
        self, candidate: Candidate, wanted: ToSave, row: PruneRow, stamp: str, folder_stamp: str
    ) -> None:
        work = None
        # An entry that was on a branch, with nothing staged, holds nothing that the branch does not.
        if not candidate.missing_from or wanted.index or wanted.other_commits:
            work = self._saved(wanted)
        removal = Removal(
            branch=os.fsencode(candidate.branch or ""),
            tip=candidate.tip,
            has_settings=bool(candidate.branch and work and work.branch_settings),
            folder=os.fsencode(candidate.worktree or ""),
            folder_stamp=folder_stamp,
            git_dir=os.fsencode(candidate.git_dir),
            entry_stamp=stamp,
            saved_id=work.id if work else None,
        )
        if left := remove(self._repo, removal, lambda: self._is_still_free(candidate)):
            row.reason, row.failed = f"{row.reason}; the next run clears what is left: {left}", True
        row.saved_id = removal.saved_id

    def _saved(self, wanted: ToSave) -> SavedWork:
        work = save(self._repo, wanted, most_bytes=self._limits.most_bytes)
        if work.missed:
            cause = _NOT_SAVED.get(work.missed[0].cause) or too_large(self._limits)
            raise Unavailable(f"{few(it.path for it in work.missed)} could not be saved: {cause}")
        return work

    def _is_still_free(self, candidate: Candidate) -> bool:
        others = (it for it in self._entries.read() if it.git_dir != candidate.git_dir)
        return not candidate.branch or all(
            candidate.branch not in (it.branch, *it.will_move) for it in others
        )


def _is_as_listed(entry: WorktreeEntry | None, candidate: Candidate) -> bool:
    if not entry:
        return not candidate.git_dir
    if entry.folder != candidate.worktree or (candidate.is_deleted and entry.is_there):
        return False
    return bool(candidate.protected) or entry.branch == (candidate.branch or candidate.missing_from)
