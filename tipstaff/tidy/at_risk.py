"""Works out what a command line would discard, and what a session leaves the only copy of. It only reads."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct, field
from msgspec.structs import replace

from tipstaff.errors import BadInput, Unavailable
from tipstaff.git.checkouts import first_line
from tipstaff.git.references import LOCAL
from tipstaff.git.repo import Repo
from tipstaff.model.saved import END_OF_SESSION, Stash
from tipstaff.sessions.arguments import TEXT, is_known
from tipstaff.sessions.git_wipes import (
    Abort,
    BranchLoss,
    Clean,
    Departure,
    InSubmodules,
    Overwrite,
    StashLoss,
    WorktreeLoss,
)
from tipstaff.sessions.wipes import Wipe, Wipes, wipes_in
from tipstaff.tidy.at_risk_commits import References, TrunkOf, stashes_named
from tipstaff.tidy.at_risk_files import LostFiles, cleaned, may_overwrite, overwritten, resolved
from tipstaff.tidy.at_risk_folders import Disk
from tipstaff.tidy.git_records import git_records
from tipstaff.tidy.holdings import Holdings
from tipstaff.tidy.saving import ToSave, whole_worktree

_IN_PROGRESS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")


class Risks(Struct):
    saves: list[tuple[Repo, ToSave]] = []
    """One for each worktree or branch, with the repository in whose store it belongs."""
    problems: list[str] = []
    """Why something could not be looked at."""


def at_risk_of_command(command: str, folder: str, trunk_of: TrunkOf, deadline: float | None = None) -> Risks:
    """Gives what to save before a line runs in a folder. `deadline` is by `time.monotonic`."""
    disk = Disk()
    wipes = wipes_in(command.replace("\0", ""), folder, disk)
    return _Assessor(wipes, disk, trunk_of, deadline).assess()


def at_risk_at_end(repo: Repo, trunk_of: TrunkOf, reason: str = END_OF_SESSION) -> ToSave | None:
    """Gives what a worktree holds the only copy of. Raises `Unavailable` if git cannot tell.

    Ignored files count only in a linked worktree: an agent's clean-up removes that, but no main checkout.
    """
    holdings, references = Holdings(repo), References(repo, trunk_of)
    ignored = holdings.ignored if repo.git_dir != repo.common_dir else []
    files = LostFiles({*holdings.uncommitted}, {*ignored}, {*holdings.index})
    if not (files.holds_work(repo.root) or (holdings.head and references.is_only_here(holdings.head))):
        return None
    wanted = ToSave(
        reason=reason,
        branch=repo.branch,
        tip=holdings.head,
        worktree=repo.root,
        paths=holdings.uncommitted,
        ignored=ignored,
        index=holdings.index,
        kept_commits=references.kept_commits([holdings.head], may_go=repo.branch),
    )
    return _with_records(wanted, repo) if repo.git_dir != repo.common_dir else wanted


def _with_records(wanted: ToSave, repo: Repo) -> ToSave:
    """Adds the reflogs and settings that go with a branch or a worktree. The work is saved even without."""
    with suppress(OSError, Unavailable):
        git_dir = repo.git_dir if wanted.worktree else ""
        return replace(wanted, records=git_records(repo, wanted.branch, git_dir))
    return wanted


class _Draft(Struct):
    """The save of one worktree, or of one branch that is in none."""

    repo: Repo
    branch: str | None
    tip: str
    worktree: str | None = None
    reasons: list[str] = []
    """Those of the wipes that discard something. Without any, there is nothing to save."""
    files: LostFiles = field(default_factory=LostFiles)
    stashes: list[Stash] = []
    removed_by: str = ""


class _Tip(Struct):
    """A commit that a wipe takes a branch or a detached HEAD away from."""

    repo: Repo
    branch: str | None
    commit: str
    reason: str
    is_in_worktree: bool
    target: str = ""


class _Assessor:
    def __init__(self, wipes: Wipes, disk: Disk, trunk_of: TrunkOf, deadline: float | None) -> None:
        self._wipes, self._disk, self._trunk_of, self._deadline = wipes, disk, trunk_of, deadline
        self._drafts: dict[tuple[str, str], _Draft] = {}
        self._references: dict[str, References] = {}
        self._tips: list[_Tip] = []
        self._problems: dict[str, None] = {}

    def assess(self) -> Risks:
        for wipe in self._wipes.found:
            with self._noting_failure():
                for repo, folder in self._places_of(wipe):
                    with self._noting_failure():
                        self._look_at(wipe, repo, folder)
        # Only now is it known which branches are left to hold a commit.
        for common_dir, references in self._references.items():
            with self._noting_failure():
                self._add_stranded(references, [it for it in self._tips if it.repo.common_dir == common_dir])
        saves = []
        for draft in self._drafts.values():
            with self._noting_failure():
                saves += [(draft.repo, self._to_save(draft))] if draft.reasons else []
        return Risks(saves, list(self._problems))

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (BadInput, Unavailable) as error:
            self._problems[error.message] = None
        except OSError as error:
            self._problems[f"{error.filename or 'a file'} cannot be read: {error.strerror}"] = None

    def _check_time(self) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise Unavailable("there was no time to look at all that the command may discard")

    def _places_of(self, wipe: Wipe) -> Iterator[tuple[Repo, str]]:
        """Gives each worktree that a wipe may run in, with its folder there, which is empty if not known."""
        loss = wipe.loss
        if isinstance(loss, WorktreeLoss) and loss.is_by_rm:
            yield from ((it, "") for it in self._disk.linked_worktrees_at(wipe.folder, loss.path))
        elif is_known(wipe.folder):
            # From a bare repository, any of its worktrees leads to its branches and to the others.
            repo = self._disk.repo_of(wipe.folder)
            if not repo and isinstance(loss, BranchLoss | StashLoss | WorktreeLoss):
                repo = next(self._disk.worktrees_around(wipe.folder), None)
            if repo:
                yield repo, os.path.realpath(wipe.folder)
        else:
            yield from ((it, "") for it in self._disk.worktrees_around(wipe.folder.removesuffix(TEXT)))

    def _look_at(self, wipe: Wipe, repo: Repo, folder: str) -> None:
        self._check_time()
        reason = wipe.reason
        match loss := wipe.loss:
            case Overwrite() if may_overwrite(loss, repo):
                self._add_files(repo, reason, overwritten(loss, folder, self._disk.holdings(repo)))
            case Clean():
                self._add_files(repo, reason, cleaned(loss, folder, self._disk.holdings(repo)))
            case BranchLoss():
                self._add_branches(repo, reason, loss)
            case Departure() if not repo.branch:
                self._add_branches(repo, reason, BranchLoss("HEAD", loss.target))
            case Abort():
                self._add_resolutions(repo, reason)
            case StashLoss() if stashes := stashes_named(repo, loss.name):
                draft = self._draft_of(repo, reason)
                draft.stashes = max(draft.stashes, stashes, key=len)
            case WorktreeLoss():
                for it in [repo] if loss.is_by_rm else self._disk.worktrees_named(repo, folder, loss.path):
                    self._add_worktree(it, reason)
            case InSubmodules() if not loss.unless_set or self._disk.recurses_into_submodules(repo):
                for it in filter(None, map(self._disk.repo_of, self._disk.submodules(repo.root))):
                    self._look_at(Wipe(reason, it.root, loss.loss), it, it.root)

    def _draft_of(self, repo: Repo, reason: str = "") -> _Draft:
        key = (repo.common_dir, repo.branch or repo.root)
        draft = self._drafts.setdefault(key, _Draft(repo, repo.branch, repo.head or ""))
        if draft.worktree not in (None, repo.root):  # By force, two worktrees can have one branch.
            draft = self._drafts.setdefault((repo.git_dir, repo.root), _Draft(repo, repo.branch, draft.tip))
        draft.repo, draft.worktree = repo, repo.root
        draft.reasons += [reason] if reason else []
        return draft

    def _add_files(self, repo: Repo, reason: str, lost: LostFiles) -> None:
        if lost.holds_work(repo.root):
            files = self._draft_of(repo, reason).files
            files.paths |= lost.paths
            files.ignored |= lost.ignored
            files.index |= lost.index
        for inner in filter(None, map(self._disk.repo_of, lost.worktrees)):
            self._add_worktree(inner, reason)

    def _add_worktree(self, repo: Repo, reason: str) -> None:
        self._check_time()
        holdings = self._disk.holdings(repo)
        self._draft_of(repo).removed_by = reason
        lost = LostFiles({*holdings.uncommitted}, {*holdings.ignored}, {*holdings.index})
        self._add_files(repo, reason, replace(lost, worktrees=[repo.path(it) for it in holdings.worktrees]))
        if not repo.branch:
            self._add_branches(repo, reason, BranchLoss("HEAD"))

    def _add_resolutions(self, repo: Repo, reason: str) -> None:
        if not any(os.path.exists(os.path.join(repo.git_dir, it)) for it in _IN_PROGRESS):
            return
        # Git notes what it made of the merge itself. Files that still hold just that are nobody's work.
        if repo.ask("diff", "--quiet", "--no-ext-diff", "--no-textconv", "AUTO_MERGE", "--") is None:
            loss = Overwrite(edits=True, staged=True)
            self._add_files(repo, reason, overwritten(loss, repo.root, self._disk.holdings(repo)))
        start = first_line(repo.git_dir, "sequencer", "head")
        if reason.endswith("--abort") and (start or not repo.branch):
            self._add_branches(repo, reason, BranchLoss("HEAD", start))

    def _references_of(self, repo: Repo) -> References:
        found = References(repo, self._trunk_of, pushes=self._wipes.pushes, fetches=self._wipes.fetches)
        return self._references.setdefault(repo.common_dir, found)

    def _add_branches(self, repo: Repo, reason: str, loss: BranchLoss) -> None:
        references, target = self._references_of(repo), ""
        if loss.target and is_known(loss.target) and "..." not in loss.target:
            target = repo.commit(resolved(repo, loss.target) or loss.target) or ""
            if not target:
                return
        if loss.name == "HEAD":
            tips = {repo.branch: repo.head} if repo.head else {}
        else:
            tips = {it: references.branches[it] for it in self._branches_meant(repo, loss)}
        for name, commit in tips.items():
            if name:
                references.wiped.setdefault(name, []).append(target)
            self._tips.append(_Tip(repo, name, commit, reason, loss.name == "HEAD", target))

    def _branches_meant(self, repo: Repo, loss: BranchLoss) -> list[str]:
        references, name = self._references_of(repo), loss.name
        if name == "-" or name.startswith("@{"):
            full = repo.ask("rev-parse", "--symbolic-full-name", "@{-1}" if name == "-" else name) or ""
            name = full.removeprefix(LOCAL)
        if is_known(name):
            names = [name] if name in references.branches else []
        else:
            # If no branch were taken to stay, every save would hold the whole history, on a mere guess.
            trunk = references.trunk
            may_go = trunk.remote or (repo.branch and not loss.may_be_checked_out)
            names = [it for it in references.branches if it != trunk.name or may_go]
        return [it for it in names if loss.may_be_checked_out or not self._disk.is_checked_out(repo, it)]

    def _add_stranded(self, references: References, tips: list[_Tip]) -> None:
        on_branches = references.stranded(it.commit for it in tips if it.branch)
        for tip in tips:
            if tip.branch:
                is_stranded = tip.commit in on_branches
            else:
                targets = {it.target for it in tips if it.repo is tip.repo and not it.branch}
                is_stranded = bool(references.stranded([tip.commit], targets if len(targets) == 1 else ()))
            if is_stranded and tip.is_in_worktree:
                self._draft_of(tip.repo, tip.reason)
            elif is_stranded and tip.branch:
                draft = _Draft(tip.repo, tip.branch, tip.commit)
                self._drafts.setdefault((tip.repo.common_dir, tip.branch), draft).reasons.append(tip.reason)

    def _to_save(self, draft: _Draft) -> ToSave:
        in_order = [it.reason for it in self._wipes.found if it.reason in draft.reasons]
        # A restore takes a staged version that it does not know for newer work.
        entries = self._disk.holdings(draft.repo).index if draft.files.paths else []
        staged = [it for it in entries if it.path in draft.files.paths]
        commits = [draft.tip, *(it.commit for it in draft.stashes)]
        wanted = ToSave(
            reason=", ".join(dict.fromkeys(filter(None, (draft.removed_by, *in_order)))),
            branch=draft.branch,
            tip=draft.tip,
            worktree=draft.worktree,
            paths=sorted(draft.files.paths),
            ignored=sorted(draft.files.ignored),
            index=list({*draft.files.index, *staged}),
            stashes=draft.stashes,
            kept_commits=self._references_of(draft.repo).kept_commits(commits),
        )
        if draft.removed_by or not draft.worktree:
            wanted = _with_records(wanted, draft.repo)
        if draft.removed_by:
            # The files matter more than the modes and empty folders, which take a walk to find.
            with suppress(Unavailable):
                self._check_time()
                return whole_worktree(wanted, self._disk.holdings(draft.repo))
        return wanted
