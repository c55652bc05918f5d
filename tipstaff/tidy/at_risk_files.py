"""Picks those of a worktree's files and staged versions that one wipe would discard."""

import codecs
import glob
import os
import re
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.model.saved import IndexEntry
from tipstaff.sessions.arguments import is_known
from tipstaff.sessions.git_wipes import Clean, Overwrite
from tipstaff.tidy.episode_marks import only_marks_episodes
from tipstaff.tidy.holdings import Holdings
from tipstaff.tidy.walking import folders_above, is_rebuilt

_WITH_PATHSPECS = {"GIT_LITERAL_PATHSPECS": "0"}
_NO_MONITOR = ("-c", "core.fsmonitor=false")


class LostFiles(Struct):
    paths: set[str] = set()
    ignored: set[str] = set()
    index: set[IndexEntry] = set()
    worktrees: list[str] = []
    """The folders of the repository's other worktrees that go with them."""

    def holds_work(self, root: str) -> bool:
        """Says whether any bytes would go. To undo a deletion, or to remove an empty folder, loses none."""
        is_staged = any(it.has_content and not it.stage for it in self.index)
        paths = (*self.paths, *(it for it in self.ignored if not only_marks_episodes(root, it)))
        return is_staged or any(_holds_a_file(root, it) for it in paths)


def resolved(repo: Repo, revision: str) -> str | None:
    """Gives the object that a name stands for. As in `git checkout`, it may be a branch of a remote."""
    if found := repo.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision):
        return found
    return (
        repo.ask("for-each-ref", "--count=1", "--format=%(objectname)", f"refs/remotes/*/{revision}") or None
    )


def may_overwrite(loss: Overwrite, repo: Repo) -> bool:
    """Spares a plain switch the look at every file: it loses one only if that is in a new file's way."""
    if loss != Overwrite(source=loss.source, is_source_sure=loss.is_source_sure):
        return True
    source = resolved(repo, loss.source) if is_known(loss.source) else None
    new = _new_files(repo.root, source) if source else []
    above = (repo.path(it) for it in {folder for path in new for folder in folders_above(path)})
    return any(os.path.lexists(repo.path(it)) for it in new) or any(
        os.path.lexists(it) and not _is_folder(it) for it in above
    )


def _new_files(folder: str, source: str, specs: Sequence[str] = ()) -> list[str]:
    """Lists those of a revision that are not tracked now."""
    question = ("diff-index", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D", source)
    return _names(folder, *question, "--", *specs)


def overwritten(loss: Overwrite, folder: str, holdings: Holdings) -> LostFiles:
    """`folder` is where git runs, or empty if that may be anywhere in the worktree."""
    repo = holdings.repo
    is_sure = loss.is_source_sure and is_known(loss.source) and "..." not in loss.source
    source = resolved(repo, loss.source) if loss.source and is_known(loss.source) else None
    if is_sure and not source and loss.source not in ("", "HEAD"):
        return LostFiles()
    untracked = loss.untracked or (loss.edits and not is_sure)
    specs = _pathspecs(loss.paths, folder)
    changed, others = (
        set(holdings.changed),
        [*holdings.untracked * untracked, *holdings.ignored * loss.ignored],
    )
    if specs:
        listing = ("ls-files", "-z", "--full-name")
        changed &= {*_names(folder, *listing, *["--with-tree=HEAD"] * bool(holdings.head), "--", *specs)}
        if others:
            standard = ["--exclude-standard"] * (not loss.ignored)
            others = _within(repo, others, _names(folder, *listing, "--others", *standard, "--", *specs))
    lost = LostFiles(index={it for it in holdings.index if loss.staged and it.path in changed})
    if loss.staged and not loss.edits:
        # The files stay, so only a version that differs from its file is lost.
        unstaged = set(holdings.unstaged)
        return LostFiles(index={it for it in lost.index if it.path in unstaged})
    if loss.edits:
        lost.paths = changed if loss.staged else changed.intersection(holdings.unstaged)
        lost.paths -= set() if loss.submodules else set(holdings.submodules)
    written = list(lost.paths)
    if source:
        written += _new_files(folder or repo.root, source, specs)
    lost.paths |= {*_within(repo, holdings.untracked, others)}
    # Unless it is forced, git stops at an untracked file that is in its way, but not at an ignored one.
    lost.paths |= {*_within(repo, holdings.untracked, written)} if loss.edits else set()
    lost.ignored = {*_within(repo, holdings.ignored, [*others, *written])}
    return lost


def cleaned(loss: Clean, folder: str, holdings: Holdings) -> LostFiles:
    """Has git do a dry run, since no other command lists quite the same files."""
    repo = holdings.repo
    if not loss.force and repo.ask("config", "--type=bool", "clean.requireForce") != "false":
        return LostFiles()
    options, excludes = set(loss.options), loss.excludes
    if {"x", "X"} <= options:
        return LostFiles()
    specs = _pathspecs(loss.paths, folder)
    if not folder or (loss.paths and not specs):
        options.add("d")
    if not all(map(is_known, excludes)) or _ignore_rules_may_change(holdings, loss.ignore_rules_of):
        options, excludes = options - {"X"} | {"x"}, ()
    folder = folder if specs or (folder and not loss.paths) else repo.root
    arguments = [*(f"-{it}" for it in options), *["-f"] * loss.force, *(f"--exclude={it}" for it in excludes)]
    printed = _git(folder, "-c", "core.quotePath=true", "clean", "--dry-run", *arguments, "--", *specs)
    removed = [
        os.path.relpath(os.path.join(folder, _unquoted(it)), repo.root)
        for it in re.findall(rb"(?m)^Would remove (.*)$", printed)
    ]
    return LostFiles(
        paths={*_within(repo, holdings.untracked, removed)},
        ignored={*_within(repo, holdings.ignored, removed)},
        worktrees=[repo.path(it) for it in _within(repo, holdings.worktrees, removed) if loss.force > 1],
    )


def _ignore_rules_may_change(holdings: Holdings, revisions: Collection[str]) -> bool:
    if not (revisions and holdings.ignored):
        return False
    if not all(map(is_known, revisions)) or any(map(_is_ignore_file, holdings.uncommitted)):
        return True
    repo = holdings.repo
    commits = filter(None, (resolved(repo, it) for it in set(revisions) - {"HEAD"}))
    question = ("diff-index", "--cached", "--name-only", "-z", "--no-renames")
    return any(_is_ignore_file(path) for it in commits for path in _names(repo.root, *question, it, "--"))


def _is_ignore_file(path: str) -> bool:
    return os.path.basename(path) == ".gitignore"


def _pathspecs(paths: Sequence[str], folder: str) -> list[str]:
    """Adds what the shell makes of a glob. Gives none, which means every path, if they cannot be told."""
    if not (folder and all(map(is_known, paths)) and all(paths)):
        return []
    globs = (it for it in paths if re.search(r"[*?\[]", it) and not it.startswith(":"))
    matches = (found for it in globs for found in glob.glob(it.replace("**", "*"), root_dir=folder))
    return [*paths, *(it for it in matches if not it.startswith(":"))]


def _within(repo: Repo, entries: Iterable[str], paths: Iterable[str]) -> list[str]:
    """Gives what goes of these entries, some of them whole folders, if the paths are removed or written."""
    by_path = {it.removesuffix("/"): it for it in entries}
    wanted = {it.removesuffix("/") for it in paths}
    found = [it for path, it in by_path.items() if not wanted.isdisjoint((path, *folders_above(path)))]
    for path in wanted:
        way = [*folders_above(path), path]
        if any(it in by_path for it in way[:-1]) and not any(is_rebuilt(repo.path(it)) for it in way[:-1]):
            # A file or a link that stands where a folder is needed goes too.
            end = next((it for it in way if not _is_folder(repo.path(it))), path)
            found += [end] if os.path.lexists(repo.path(end)) else []
    return found


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _holds_a_file(root: str, path: str) -> bool:
    if not all(_is_folder(os.path.join(root, it)) for it in folders_above(path)):
        return False
    waiting = [os.path.join(root, path.removesuffix("/"))]
    while waiting:
        full = waiting.pop()
        if os.path.isfile(full) or os.path.islink(full):
            return True
        if os.path.isdir(full) and not is_rebuilt(full):
            try:
                waiting += [os.path.join(full, it) for it in os.listdir(full)]
            except OSError:
                return True  # The save will say that it could not be read.
    return False


def _unquoted(name: bytes) -> str:
    """Reads a name that git has quoted as C does."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def _names(folder: str, *arguments: str) -> list[str]:
    return os.fsdecode(_git(folder, *arguments)).split("\0")[:-1]


def _git(folder: str, *arguments: str) -> bytes:
    answer = run_git(folder, *_NO_MONITOR, *arguments, variables=_WITH_PATHSPECS)
    if answer.returncode and not re.search("outside repository|pathspec", complaint(answer)):
        raise Unavailable(f"the files of {folder} cannot be listed: {complaint(answer)}")
    # The wipe itself fails on a pathspec that git refuses.
    return b"" if answer.returncode else answer.stdout
