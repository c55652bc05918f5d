"""What keeps a worktree though its own status is clean: its references, and other repositories' work."""

import os
from collections.abc import Collection, Iterator

from tipstaff.formats.files import is_at_or_below
from tipstaff.git.repo import Repo
from tipstaff.git.worktree_entries import ask_entry, entry_named_in
from tipstaff.model.wording import few
from tipstaff.tidy.holdings import Holdings
from tipstaff.tidy.walking import folders_above, walk


def in_entry(git_dir: str) -> str:
    """Says what only this entry holds, if anything."""
    may_have = os.path.isdir(f"{git_dir}/refs/worktree") or os.path.isdir(f"{git_dir}/reftable")
    if may_have and (own_refs := ask_entry(git_dir, "for-each-ref", "--format=%(refname)", "refs/worktree")):
        return f"it has references of its own: {few(own_refs.split())}"
    for module in _git_dirs_in(f"{git_dir}/modules"):
        unpushed = ask_entry(module, "rev-list", "-1", "--all", "--reflog", "--not", "--remotes")
        if unpushed != "" or os.path.isdir(f"{module}/worktrees"):
            name = os.path.relpath(module, f"{git_dir}/modules")
            return f"its submodule {name} may have work that is on no remote"
    return ""


def ignored_among(holdings: Holdings, folders: Collection[str]) -> list[str]:
    """Picks the folders that git ignores."""
    ignored = {it.removesuffix("/") for it in holdings.ignored}
    return [it for it in folders if ignored.intersection((it, *folders_above(it)))]


def in_folder(holdings: Holdings, repositories: Collection[str]) -> str:
    """Says what the submodules and other repositories in a worktree have of their own, if anything."""
    root, entry = holdings.repo.root, holdings.repo.git_dir
    if f"{holdings.repo.common_dir}/".startswith(f"{root}/"):
        return "git's own folder lies inside it"
    submodules = set(holdings.submodules)
    ignored = ignored_among(holdings, repositories)
    for path in sorted(repositories):
        if path in ignored:
            if own_work := _in_checkout(root, path):
                return own_work
            continue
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


def _in_checkout(root: str, path: str) -> str:
    """Says why an ignored repository is more than a copy of its remote, which is saved as any files are."""
    folder = f"{root}/{path}"
    git_dir = entry_named_in(folder) or os.path.realpath(f"{folder}/.git")
    if not is_at_or_below(git_dir, root):
        return f"it holds a worktree of another repository: {path}"
    if os.path.isdir(f"{git_dir}/worktrees") and os.listdir(f"{git_dir}/worktrees"):
        return f"the repository in {path} has worktrees of its own"
    own = ("--branches", "--glob=refs/stash*", "--not", "--remotes", "--tags")
    if ask_entry(git_dir, "rev-list", "-1", *own) != "":
        return f"the repository in {path} may have commits that are on no remote"
    work = Holdings(Repo(folder, git_dir, git_dir), ()).uncommitted
    return f"the repository in {path} has uncommitted work: {few(work)}" if work else ""


def _git_dirs_in(folder: str) -> Iterator[str]:
    for above, folders, files in os.walk(folder):
        if "HEAD" in files:
            yield above
            folders[:] = ["modules"] if "modules" in folders else []
