"""A git repository, reached through the git program."""

import os
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from tipstaff.errors import BadInput, Unavailable
from tipstaff.formats.files import is_at_or_below
from tipstaff.system.environment import clean_environment

# No index refresh, no fetch and no prompt: reading must change nothing and never wait.
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "file"}
_READ_ONLY = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_SETTINGS = ("-c", "core.quotePath=false", "-c", "log.showSignature=false", "-c", "color.ui=never")
USUAL_TRUNKS = ("main", "master", "trunk")


def run_git(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    fetch: bool = False,
    outlives: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Runs git in a folder, to its end. The caller looks at the exit code.

    If it `outlives` this process, a signal to our group cannot make it leave its lock files behind.
    """
    environment = clean_environment() | _READ_ONLY | ({} if fetch else _NO_FETCH) | (variables or {})
    try:
        command = ["git", "-C", folder, *_SETTINGS, *arguments]
        return subprocess.run(
            command,
            input=stdin,
            env=environment,
            capture_output=True,
            check=False,
            start_new_session=outlives,
        )
    except FileNotFoundError:
        raise Unavailable("the git program is not on PATH", fix="install git") from None


class Repo:
    def __init__(self, root: str, git_dir: str, common_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.hook_index = self._hook_index()
        self._variables = {"GIT_DIR": git_dir, "GIT_WORK_TREE": root}
        if self.hook_index:
            self._variables["GIT_INDEX_FILE"] = self.hook_index

    @staticmethod
    def discover(folder: str = ".") -> "Repo":
        """Asks git which repository a folder is in."""
        folder = os.path.abspath(folder)
        if not os.path.isdir(folder):
            raise BadInput(f"{folder} is not a folder")
        question = ("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        answer = run_git(folder, *question)
        if answer.returncode and "GIT_DIR" in os.environ and folder == os.getcwd():
            named = {name: os.environ[name] for name in ("GIT_DIR", "GIT_WORK_TREE") if name in os.environ}
            answer = run_git(folder, *question, variables=named)
        if answer.returncode:
            cause = complaint(answer)
            if "not a git repository" in cause:
                raise BadInput(f"{folder} is not a git repository", fix="run it in one, or pass -C DIR")
            raise BadInput(f"{folder} is not a usable git work tree: {cause}")
        paths = os.fsdecode(answer.stdout).rstrip("\n").split("\n")
        return Repo(*(os.path.realpath(os.path.join(folder, path)) for path in paths))

    def _hook_index(self) -> str | None:
        """Finds the index that git is committing from, unless it belongs to another repository."""
        if not os.environ.get("GIT_INDEX_FILE"):
            return None
        index = os.environ["GIT_INDEX_FILE"]
        # Git gives it relative to the top of the work tree, where the hook may not have stayed.
        base = os.getcwd() if os.path.exists(index) or not self._holds(os.getcwd()) else self.root
        index = os.path.realpath(os.path.join(base, index))
        folder = os.path.dirname(index)
        foreign = folder != self.git_dir and os.path.exists(os.path.join(folder, "HEAD"))
        return None if foreign else index

    def _holds(self, path: str) -> bool:
        return is_at_or_below(os.path.realpath(path), self.root)

    def relative(self, path: str) -> str | None:
        """Gives the path from the root, or None if it lies outside the work tree."""
        return os.path.relpath(os.path.realpath(path), self.root) if self._holds(path) else None

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)

    def path_to_write(self, relative: str) -> str:
        """Gives the real path of a file to write, and refuses one that a link leads out of the work tree."""
        path = os.path.realpath(self.path(relative))
        if not self._holds(path):
            raise BadInput(f"{relative} leads out of the work tree, to {path}; nothing was written")
        return path

    def ignores(self, relative: str) -> bool:
        variables = self._variables | {"GIT_LITERAL_PATHSPECS": "0"}
        return not run_git(
            self.root, "check-ignore", "--quiet", "--", relative, variables=variables
        ).returncode

    @cached_property
    def hooks_dir(self) -> str:
        """Where git looks for this work tree's hooks, with `core.hooksPath` applied."""
        folder = os.fsdecode(self.output("rev-parse", "--git-path", "hooks")).removesuffix("\n")
        return os.path.normpath(self.path(folder))

    def own_settings(self) -> dict[str, str]:
        """Reads this clone's `tipstaff.*` and `core.hookspath`, and not those for the whole machine."""
        listing = self.ask("config", "--local", "-z", "--get-regexp", r"^(core\.hookspath|tipstaff\.)") or ""
        return dict(entry.partition("\n")[::2] for entry in listing.split("\0"))

    def _run(
        self, *arguments: str, stdin: bytes = b"", fetch: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        return run_git(self.root, *arguments, stdin=stdin, variables=self._variables, fetch=fetch)

    def output(self, *arguments: str, stdin: bytes = b"", fetch: bool = False) -> bytes:
        """Runs a git command, and gives what it prints. Raises `Unavailable` if it fails."""
        answer = self._run(*arguments, stdin=stdin, fetch=fetch)
        if answer.returncode:
            raise Unavailable(f"git {arguments[0]} failed: {complaint(answer)}")
        return answer.stdout

    def ask(self, *arguments: str) -> str | None:
        """Asks git a question that it may answer by failing, which gives None."""
        answer = self._run(*arguments)
        return None if answer.returncode else os.fsdecode(answer.stdout).rstrip("\n")

    def blobs(self, ids: Collection[str]) -> Iterator[bytes | None]:
        """Yields each blob's content, from one call to git, or None for one that this clone lacks."""
        request = "".join(f"{blob}\n" for blob in ids).encode()
        answer = self.output("cat-file", "--batch", stdin=request) if ids else b""
        start = 0
        for _ in ids:
            header_end = answer.index(b"\n", start)
            size = answer[start:header_end].rpartition(b" ")[2]
            start = header_end + 1
            if size.isdigit():
                yield answer[start : start + int(size)]
                start += int(size) + 1
            else:
                yield None

    def object_ids(self, names: Sequence[str], fetch: bool = False) -> list[str | None]:
        return [described[0] if described else None for described in self._describe(names, fetch)]

    def sizes(self, ids: Sequence[str], fetch: bool = False) -> list[int | None]:
        """Gives each object's size, or None if this clone lacks it. With `fetch`, it is fetched first."""
        return [described[1] if described else None for described in self._describe(ids, fetch)]

    def _describe(self, names: Sequence[str], fetch: bool) -> list[tuple[str, int] | None]:
        if not names:
            return []
        request = "".join(f"{name}\n" for name in names).encode()
        question = ("cat-file", "--batch-check=%(objectname) %(objectsize)")
        answer = self._run(*question, stdin=request, fetch=fetch)
        if answer.returncode and not self.is_partial:
            raise Unavailable(f"git cat-file failed: {complaint(answer)}")
        rows = [row.rpartition(" ") for row in os.fsdecode(answer.stdout).splitlines()]
        found = [(name, int(size)) if size.isdigit() else None for name, _, size in rows]
        # Some versions of git give up at the first object that they cannot fetch.
        return found + [None] * (len(names) - len(found))

    @cached_property
    def is_partial(self) -> bool:
        """Whether it was cloned with a filter, and gets files' contents only as it needs them."""
        # The packs still tell after the remote has been removed.
        with suppress(OSError):
            if any(name.endswith(".promisor") for name in os.listdir(f"{self.common_dir}/objects/pack")):
                return True
        return bool(self.ask("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"))

    def shallow_commits(self) -> list[str]:
        """Lists the oldest commits of a shallow clone, each of which seems to add every file."""
        try:
            with open(os.path.join(self.common_dir, "shallow")) as file:
                return sorted(file.read().split())
        except FileNotFoundError:
            return []

    def may_have(self, references: Sequence[str]) -> bool:
        """Tells, without a call to git, whether any of these references may exist."""
        if any(os.path.exists(os.path.join(self.common_dir, name)) for name in ("reftable", *references)):
            return True
        with suppress(OSError), open(os.path.join(self.common_dir, "packed-refs"), "rb") as file:
            packed = file.read()
            return any(os.fsencode(f" {name}\n") in packed for name in references)
        return False

    def commit(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def tree_of(self, commit: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{tree}}")

    @cached_property
    def head(self) -> str | None:
        """None before the first commit."""
        return self.commit("HEAD")

    @cached_property
    def branch(self) -> str | None:
        """None on a detached HEAD."""
        reference = self.ask("symbolic-ref", "--quiet", "HEAD")
        return reference.removeprefix("refs/heads/") if reference else None

    @cached_property
    def remotes(self) -> list[str]:
        return (self.ask("remote") or "").splitlines()

    @cached_property
    def main_remote(self) -> str | None:
        """Gives `origin`, else the remote that the usual trunk or this branch follows, else the only one."""
        if "origin" in self.remotes:
            return "origin"
        if len(self.remotes) < 2:
            return next(iter(self.remotes), None)
        usual = next((name for name in USUAL_TRUNKS if self.commit(f"refs/heads/{name}")), self.branch)
        followed = self.ask("config", f"branch.{usual}.remote")
        return followed if followed in self.remotes else None

    @property
    def remote(self) -> str:
        """The remote that holds the trunk's other copy."""
        return self.main_remote or "origin"

    def remotes_head(self) -> str:
        """Names the default branch of that remote as it was last seen, even if the branch has gone."""
        folder = f"refs/remotes/{self.remote}/"
        return (self.ask("symbolic-ref", "--quiet", f"{folder}HEAD") or "").removeprefix(folder)

    def is_ancestor(self, commit: str, descendant: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, descendant) is not None

    def changed_paths(self, *commits: str, under: Sequence[str] = ()) -> set[str]:
        """Lists the files that differ between two commits, or between one and the work tree."""
        listing = self.output("diff", "--name-only", "--no-renames", "-z", *commits, "--", *under)
        return set(os.fsdecode(listing).split("\0")[:-1])

    @cached_property
    def worktrees(self) -> dict[str, str | None]:
        """Each work tree's folder and its branch, the main one first.

        Git's own folder stands for the main one in a bare repository, and where nothing records its place.
        """
        listed = self._listed_worktrees.items()
        return {folder: it.get("branch", "").removeprefix("refs/heads/") or None for folder, it in listed}

    def worktree_of(self, branch: str | None) -> str | None:
        """Gives the first work tree that has a branch checked out. Its folder may be gone."""
        return next((folder for folder, name in self.worktrees.items() if branch and name == branch), None)

    @property
    def locked_worktrees(self) -> dict[str, str]:
        """The commit of each that is locked, as one on a drive that is not always there may be."""
        return {folder: it.get("HEAD", "") for folder, it in self._listed_worktrees.items() if "locked" in it}

    @cached_property
    def _listed_worktrees(self) -> dict[str, dict[str, str]]:
        entries = os.fsdecode(self.output("worktree", "list", "--porcelain")).split("\n\n")[:-1]
        rows = (dict(line.partition(" ")[::2] for line in entry.split("\n")) for entry in entries)
        listed = [it for it in rows if "worktree" in it]
        if listed and "bare" not in listed[0]:
            listed[0]["worktree"] = self._main_folder(listed[0]["worktree"])
        return {os.path.realpath(it["worktree"]): it for it in listed}

    @property
    def is_bare(self) -> bool:
        """Whether all of its work trees are linked ones."""
        return any("bare" in it for it in self._listed_worktrees.values())

    def _main_folder(self, listed: str) -> str:
        """Corrects git, which lists its own folder for a submodule, or where that is apart from the files."""
        if self.git_dir == self.common_dir:
            return self.root
        is_gits_own = os.path.realpath(listed) == self.common_dir
        named = is_gits_own and self.ask("config", "--local", "core.worktree")
        return os.path.join(self.common_dir, named) if named else listed


def repos_in(*folders: str) -> list[Repo]:
    """Finds the worktree of each folder, once. A folder that is in none is passed over."""
    repos: dict[str, Repo] = {}
    for folder in dict.fromkeys(map(os.path.abspath, filter(None, folders))):
        with suppress(BadInput):
            repo = Repo.discover(folder)
            repos.setdefault(repo.root, repo)
    return list(repos.values())


def complaint(answer: subprocess.CompletedProcess[bytes]) -> str:
    lines = answer.stderr.decode(errors="replace").strip().splitlines() or [f"exit {answer.returncode}"]
    return next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ")
