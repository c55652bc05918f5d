"""A checkout of any commit, in which tests and merges can change nothing of the user's.

It is a repository of its own that borrows the user's objects, and not one of `git worktree`. So it has none
of their hooks, `git worktree list` never shows it, and its settings, branches and stash go with it.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tipstaff.errors import Unavailable
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.verify.held_folder import held_folder, remove_folder
from tipstaff.verify.lender import Lender, borrow_objects
from tipstaff.verify.redirection import point_installs_back, redirected_variables
from tipstaff.verify.supervisor import always

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "tipstaff"), ("EMAIL", "tipstaff@localhost"))
}
_MERGE = ("merge", "--ff", "--no-edit", "--no-stat", "--no-log", "--no-gpg-sign", "--no-verify-signatures")


@contextmanager
def throwaway(repo: Repo, fetched: str = "", *, may_fetch: bool = True) -> Iterator["Throwaway"]:
    """Gives a place for checkouts, which is gone afterwards, even after a kill.

    `fetched` is a git folder with more commits. `may_fetch` lets a partial clone get the files that it lacks.
    """
    try:
        with held_folder() as folder:
            place = Throwaway(repo, folder, fetched, may_fetch)
            with always(lambda: point_installs_back(repo, place.folder)):
                yield place
    except (BrokenPipeError, InterruptedError):
        raise
    except OSError as error:
        raise Unavailable(f"the throwaway checkout cannot be used: {error}") from None


class Throwaway:
    """Its methods raise `Unavailable` if git cannot do what is asked."""

    def __init__(self, repo: Repo, within: str, fetched: str, may_fetch: bool) -> None:
        self._repo = repo
        self._lender = Lender(repo.git_dir, repo.common_dir, fetched)
        self._may_fetch = may_fetch
        # Some tools name a project after its folder.
        self.folder = os.path.join(within, "in", os.path.basename(repo.root) or "root")
        self._objects = os.path.join(within, "objects")
        """Merges are kept here, since the checkout is made anew each time."""
        borrow_objects(self._objects, self._lender.objects)

    def check_out(self, commit: str) -> None:
        """Makes `folder` a fresh checkout of this commit. Nothing that was done there before is left."""
        remove_folder(os.path.dirname(self.folder))
        if os.path.lexists(self.folder):
            raise Unavailable(f"what the last run left in {self.folder} cannot be removed")
        self._lender.lend_to(self.folder, self._objects)
        self.git("update-ref", "--no-deref", "HEAD", commit)
        self.git("reset", "--hard", "--quiet")
        self._fill_submodules()

    def put(self, path: str, content: bytes | None, mode: str = "100644") -> None:
        """Writes a file of the checkout, with a mode as git spells it. None removes it."""
        file = Path(self.folder, path)
        if not is_at_or_below(os.path.realpath(file.parent), self.folder) or file.name in ("..", ".git"):
            raise Unavailable(f"{path} leads out of the throwaway checkout")
        if file.is_dir() and not file.is_symlink():
            remove_folder(str(file))
        elif os.path.lexists(file):
            file.unlink()
        if content is None:
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        if mode == "120000":
            file.symlink_to(os.fsdecode(content))
        else:
            file.write_bytes(content)
            file.chmod(0o755 if mode == "100755" else 0o644)

    def merge(self, commit: str, name: str) -> tuple[str, ...]:
        """Merges a commit as `git merge` would for the user, and gives the files in conflict."""
        if self._run("merge-base", "HEAD", commit).returncode == 1:
            if self._lender.is_shallow:
                cause = f"this clone is shallow, and lacks the commit at which {name} left its base"
                raise Unavailable(cause, fix="git fetch --unshallow")
            raise Unavailable(f"{name} shares no history with its base")
        answer = self._run(*_MERGE, "--message", f"Merge {name}", commit)
        if not answer.returncode:
            self._fill_submodules()
            return ()
        # A merge that cannot read a file may go on, and call it a conflict.
        if answer.returncode != 1 or b"unable to read" in answer.stderr or not self._is_merging():
            raise Unavailable(f"{name} could not be merged: {complaint(answer)}")
        rows = self.git("ls-files", "--unmerged", "-z").split("\0")[:-1]
        # A file that is in a folder's way is listed under a name made up for it.
        paths = {row.partition("\t")[2].removesuffix("~HEAD").removesuffix(f"~{commit}") for row in rows}
        # A folder that was split up is a conflict in no file.
        return tuple(sorted(paths)) or (".",)

    def head(self) -> str:
        return self.git("rev-parse", "HEAD").strip()

    def variables(self, command: Sequence[str] = ()) -> dict[str, str]:
        """Gives what to lay over the tests' environment, so that they use these files and not the user's."""
        return redirected_variables(self._repo, self.folder, command)

    def git(self, *arguments: str) -> str:
        """Runs git in the checkout, and gives what it prints."""
        answer = self._run(*arguments)
        if answer.returncode:
            raise Unavailable(f"the throwaway checkout could not be made: {complaint(answer)}")
        return os.fsdecode(answer.stdout)

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        variables = self._lender.variables | _IDENTITY | {"GIT_OBJECT_DIRECTORY": self._objects}
        return run_git(self.folder, *arguments, variables=variables, fetch=self._may_fetch)

    def _is_merging(self) -> bool:
        return os.path.exists(os.path.join(self.folder, ".git", "MERGE_HEAD"))

    def _fill_submodules(self) -> None:
        _fill_submodules(self.folder, [self._repo.root, *self._repo.worktrees], self._may_fetch)


def _fill_submodules(folder: str, originals: list[str], may_fetch: bool) -> None:
    """Checks out each submodule that one of the user's checkouts has. The others stay empty, as theirs do."""
    if not os.path.exists(os.path.join(folder, ".gitmodules")):
        return
    for row in os.fsdecode(run_git(folder, "ls-files", "--stage", "-z").stdout).split("\0"):
        if not row.startswith("160000 "):
            continue
        facts, _, path = row.partition("\t")
        places = (os.path.join(original, path) for original in originals)
        copies = [Repo.discover(it) for it in places if os.path.exists(os.path.join(it, ".git"))]
        if copies:
            _check_out_submodule(os.path.join(folder, path), facts.split()[1], copies, may_fetch)


def _check_out_submodule(folder: str, commit: str, copies: list[Repo], may_fetch: bool) -> None:
    holder = next((it for it in copies if it.commit(commit)), None)
    original = holder or copies[0]
    lender = Lender(original.git_dir, original.common_dir)
    remove_folder(folder)
    lender.lend_to(folder)
    steps = [("update-ref", "--no-deref", "HEAD", commit), ("reset", "--hard", "--quiet")]
    if not holder:
        steps.insert(0, ("fetch", "--quiet", "--no-tags", "--end-of-options", original.remote, commit))
    for step in steps:
        answer = run_git(folder, *step, variables=lender.variables, fetch=may_fetch)
        if answer.returncode:
            cause = f"the submodule {original.root} cannot be had at {commit[:8]}: {complaint(answer)}"
            raise Unavailable(cause, fix="git fetch --recurse-submodules")
    _fill_submodules(folder, [it.root for it in copies], may_fetch)
