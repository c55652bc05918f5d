"""Where each branch's copies stand, and in which checkout a command can work on it."""

import os
import re
from collections.abc import Sequence
from functools import cache, cached_property

from msgspec.structs import replace

from tipstaff.adapters.forges.detection import forge_host
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.commits import graph
from tipstaff.git.conflicts.ancestry import Ancestry
from tipstaff.git.ignored_files import ignored_paths, in_the_way, overwritten_on_the_way
from tipstaff.git.operations import unfinished_operation
from tipstaff.git.references import LOCAL, REMOTE
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.git.repo import run_git
from tipstaff.model.branch_commands import Copies, Drift, Workplace, switch_in
from tipstaff.model.branch_facts import BaseState, WorktreeState
from tipstaff.model.branches import Branch
from tipstaff.model.merged_work import BranchAt
from tipstaff.model.wording import command, few, shell_words
from tipstaff.model.work import PullHost
from tipstaff.records.branch_sessions import is_occupied
from tipstaff.records.branches import every_landing
from tipstaff.records.history import references
from tipstaff.records.merge_candidates import branch_at
from tipstaff.records.uncommittable import unfit_to_commit
from tipstaff.records.worktrees import is_present, uncommitted_files
from tipstaff.workspace.context import Context, Record


class BranchPlaces:
    def __init__(self, context: Context) -> None:
        self._context, self._repo = context, context.repo
        self.main_folder = next(iter(self._repo.worktrees))
        self._holders = {name: folder for folder, name in self._repo.worktrees.items() if name}
        self._base = cache(self._base)  # type: ignore[method-assign]
        self._loose = cache(self._loose)  # type: ignore[method-assign]
        self._overwritten = cache(overwritten_on_the_way)
        self._unpushed = cache(self._unpushed)  # type: ignore[method-assign]

    @cached_property
    def host(self) -> PullHost | None:
        """Gives the forge on which work lands, if a remote leads there."""
        host = forge_host(self._context) if self._repo.remotes else None
        return host if host and host.remote else None

    @cached_property
    def remote(self) -> str:
        return self.host.remote if self.host else self._repo.main_remote or ""

    def copies(self, branches: Sequence[Branch]) -> dict[str, Copies]:
        found = {it.name: self._copies(it.name, it.tip if it.detached else "") for it in branches}
        both = (it.name for it in branches if it.state != "landed")
        differing = {
            name: it for name in both if (it := found[name]).local and it.pushed not in ("", it.local)
        }
        if differing:
            key = quick_digest(ascii((differing, self._repo.shallow_commits())).encode())
            drifts = self._context.cache.memo(
                "drifts", key, dict[str, Drift], lambda: self._drifts(differing)
            )
            found |= {name: replace(found[name], drift=drift) for name, drift in drifts.items()}
        return found

    def _copies(self, name: str, detached_at: str = "") -> Copies:
        commits = {it.remote: it.commit for it in references(self._context).get(name, ())}
        pushed = commits.get(self.remote, "") if self.remote else ""
        return Copies(commits.get("", detached_at), pushed, self.remote)

    def _drifts(self, differing: dict[str, Copies]) -> dict[str, Drift]:
        ancestry = Ancestry(
            self._repo.common_dir, (c for it in differing.values() for c in (it.local, it.pushed))
        )
        begun = {
            (name, tip.commit)
            for (name, tip), it in every_landing(self._context).items()
            if it.landing.commits
        }
        drifts: dict[str, Drift] = {}
        for name, it in differing.items():
            shared = ancestry.merge_bases(it.local, it.pushed)
            if it.pushed in shared:
                drifts[name] = "ahead"
            elif it.local in shared:
                drifts[name] = "behind"
            else:
                # A branch that was reset to its base has no new version of the remote's commits.
                is_rewritten = (name, it.local) in begun and self.once_had(name, it.pushed)
                drifts[name] = "rewritten" if is_rewritten else "diverged"
        return drifts

    def once_had(self, name: str, commit: str) -> bool:
        return any(it.commit.startswith(commit) for it in reflog_entries(self._repo.common_dir, LOCAL + name))

    def workplace(self, name: str, worktree: str | None, *, may_switch: bool = True) -> Workplace:
        """Gives the branch's own worktree, else the main checkout if that is free, else a new worktree."""
        if worktree:
            return Workplace(worktree)
        is_local = bool(self._copies(name).local)
        start = f"{REMOTE}{self.remote}/{name}"
        # Git counts a worktree that was deleted by hand as still having its branch.
        is_held = name in self._holders
        if may_switch and self._is_main_free:
            git = switch_in(self.main_folder) + " --ignore-other-worktrees" * is_held
            switch = command(git, name) if is_local else f"{git} --track {shell_words('-c', name, start)}"
            return Workplace(self.main_folder, (switch,))
        folder = f"{self.main_folder}-{re.sub(r'[^A-Za-z0-9_.]+', '-', name)[:80]}"
        while os.path.lexists(folder):
            folder += "-2"
        adding = "git worktree add" + " --force" * is_held
        if is_local:
            return Workplace(folder, (command(adding, folder, name),), is_new=True)
        return Workplace(folder, (f"{adding} --track {shell_words('-b', name, folder, start)}",), is_new=True)

    def other_checkout(self, branch: Branch) -> str:
        """Prefers the base's, then the main one. Git lists its own folder for that if it was kept apart."""
        others = (it for it in self._repo.worktrees if it != branch.worktree)
        folders = (self._holders.get(branch.base), self.main_folder, *others)
        return next((it for it in folders if it and is_present(it)), self.main_folder)

    @cached_property
    def _is_main_free(self) -> bool:
        """Tells whether a switch there would disturb nobody's files, and no session."""
        folder = self.main_folder
        # The commits of a detached HEAD would be left on no branch.
        if not (is_present(folder) and self._repo.worktrees[folder]) or unfinished_operation(folder):
            return False
        return uncommitted_files(self._context, folder) == [] and not is_occupied(self._context, folder)

    def worktree_state(self, branch: Branch) -> WorktreeState:
        if not (folder := branch.worktree):
            return WorktreeState()
        return WorktreeState(
            is_main=folder == self.main_folder,
            is_current=is_at_or_below(self._repo.root, folder),
            is_locked=folder in self._locked,
            operation=unfinished_operation(folder),
            inner_worktrees=self._inner_worktrees(folder) if branch.dirty else (),
            unfit_to_commit=unfit_to_commit(folder, branch.uncommitted),
        )

    @cached_property
    def _locked(self) -> set[str]:
        return set(self._repo.locked_worktrees)

    def _inner_worktrees(self, folder: str) -> tuple[str, ...]:
        inner = [it[len(folder) + 1 :] for it in self._repo.worktrees if it.startswith(f"{folder}/")]
        question = ("ls-files", "-z", "--others", "--exclude-standard", "--", *inner)
        listed = os.fsdecode(run_git(folder, *question).stdout).split("\0") if inner else []
        return tuple(it for it in inner if f"{it}/" in listed)

    def base_state(self, branch: Branch, may_land: bool) -> BaseState:
        """Describes a branch's base. Its checkout is looked into only if the branch may land there."""
        state = self._base(branch.base, branch.base_tip)
        if branch.state == "landed" and not branch.local:
            return replace(
                state, lacks_push=not self._unpushed(branch.base).isdisjoint((branch.landed_as, branch.tip))
            )
        if may_land and not (self.host or state.place.is_new):
            return replace(state, obstacle=self._obstacle(branch, state.place.folder))
        return state

    def _base(self, name: str, commit: str) -> BaseState:
        at = branch_at(self._context, name, commit) if commit else BranchAt(name, commit)
        return BaseState(at=at, place=self.workplace(name, at.worktree))

    def _unpushed(self, base: str) -> set[str]:
        it = self._copies(base)
        if it.local in ("", it.pushed):
            return set()
        return set(graph(self._repo.common_dir, [it.local], filter(None, [it.pushed])))

    def _obstacle(self, branch: Branch, folder: str) -> str:
        if operation := unfinished_operation(folder):
            return f"git {operation} has stopped half way in the checkout of {branch.base}"
        files = in_the_way(folder, self._loose(folder), branch.files)
        files += self._overwritten(folder, branch.base_tip)
        return f"the merge would overwrite {few(files)} in the checkout of {branch.base}" if files else ""

    def _loose(self, folder: str) -> set[str]:
        return {*ignored_paths(folder), *(uncommitted_files(self._context, folder) or ())}


@Record
def branch_places(context: Context) -> BranchPlaces:
    return BranchPlaces(context)
