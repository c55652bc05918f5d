"""What goes with a worktree, and no save can bring back: other repositories, and its own git settings."""

import os
from collections.abc import Collection, Iterator

from tipstaff.git.repo import Repo, run_git
from tipstaff.git.worktree_entries import ask_entry, entry_named_in
from tipstaff.model.wording import few
from tipstaff.tidy.holdings import Holdings
from tipstaff.tidy.walking import walk

_OF_A_SPARSE_CHECKOUT = ("core.sparsecheckout", "index.sparse")


def in_entry(git_dir: str, common_dir: str) -> str:
    """Says what only this entry holds, if anything."""
    may_have = os.path.isdir(f"{git_dir}/refs/worktree") or os.path.isdir(f"{git_dir}/reftable")
    if may_have and (own_refs := ask_entry(git_dir, "for-each-ref", "--format=%(refname)", "refs/worktree")):
        return f"it has references of its own: {few(own_refs.split())}"
    if settings := _settings(git_dir):
        # A new worktree starts with a copy of the main one's.
        keys = sorted(it.partition("\n")[0] for it in settings - _settings(common_dir))
        if own := [key for key in keys if not key.startswith(_OF_A_SPARSE_CHECKOUT)]:
            return f"it has git settings of its own: {few(own)}"
    for module in _git_dirs_in(f"{git_dir}/modules"):
        unpushed = ask_entry(module, "rev-list", "-1", "--all", "--reflog", "--not", "--remotes")
        if unpushed != "" or os.path.isdir(f"{module}/worktrees"):
            name = os.path.relpath(module, f"{git_dir}/modules")
            return f"its submodule {name} may have work that is on no remote"
    return ""


def in_folder(holdings: Holdings, repositories: Collection[str]) -> str:
    """Says what other repository a worktree holds, unless that is a submodule with no file of its own."""
    root, entry = holdings.repo.root, holdings.repo.git_dir
    if f"{holdings.repo.common_dir}/".startswith(f"{root}/"):
        return "git's own folder lies inside it"
    submodules = set(holdings.submodules)
    for path in sorted(repositories):
        git_dir = entry_named_in(f"{root}/{path}")
        if path not in submodules or not git_dir.startswith(f"{entry}/modules/"):
            return f"it holds another repository: {path}"
        inner = Holdings(Repo(f"{root}/{path}", git_dir, git_dir), ())
        submodules.update(f"{path}/{it}" for it in inner.submodules)
        files = walk(inner.repo.root, [*inner.ignored, *inner.unlisted.paths])
        if own := [*inner.uncommitted, *files.found, *files.unreadable]:
            return f"its submodule {path} has files of its own: {few(own)}"
    plain = sorted(submodules.difference(repositories))
    return f"the folder of its submodule {few(plain)} has files that git does not know" if plain else ""


def _settings(git_dir: str) -> set[str]:
    if not os.path.exists(file := f"{git_dir}/config.worktree"):
        return set()
    return set(os.fsdecode(run_git("/", "config", "--file", file, "--list", "-z").stdout).split("\0")[:-1])


def _git_dirs_in(folder: str) -> Iterator[str]:
    for above, folders, files in os.walk(folder):
        if "HEAD" in files:
            yield above
            folders[:] = ["modules"] if "modules" in folders else []
