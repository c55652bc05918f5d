"""Commits and their graph, from the git program: one process for any number of them."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from tipstaff.errors import Unavailable
from tipstaff.git.log import from_timestamp
from tipstaff.git.repo import run_git
from tipstaff.model.branches import Commit

_FIELDS = ("%H %ct %at %P", "%an <%ae>", "%s", "%(trailers:only,unfold)")

Parents = Mapping[str, tuple[str, ...]]
Version = tuple[str, int] | None
"""A file's blob and mode; None where there is no file."""
FileChanges = dict[str, tuple[Version, Version]]
"""By path: before and after."""


def git_output(git_dir: str, *arguments: str, lines: Iterable[str] = ()) -> bytes:
    """Runs git without a work tree, with these lines as its input, and gives what it prints."""
    request = os.fsencode("".join(f"{line}\n" for line in lines))
    answer = run_git(git_dir, *arguments, stdin=request, variables={"GIT_DIR": git_dir})
    if answer.returncode:
        said = answer.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("fatal: ")
        raise Unavailable(f"git {arguments[0]} failed: {said}")
    return answer.stdout


def existing_commits(git_dir: str, ids: Iterable[str]) -> set[str]:
    """Picks those of these commits that the repository has."""
    listing = git_output(git_dir, "rev-list", "--no-walk", "--ignore-missing", "--stdin", lines=ids)
    return set(listing.decode().split())


def independent(git_dir: str, commits: Iterable[str]) -> set[str]:
    """Picks those of these commits that no other one leads to."""
    return set(git_output(git_dir, "merge-base", "--independent", *commits).decode().split())


def graph(git_dir: str, tips: Iterable[str], without: Iterable[str] = ()) -> dict[str, tuple[str, ...]]:
    """Gives the parents of each commit that the tips lead to and `without` does not, parents first."""
    selection = [*tips, *(f"^{commit}" for commit in without)]
    listing = git_output(git_dir, "rev-list", "--parents", "--topo-order", "--stdin", lines=selection)
    rows = map(str.split, reversed(listing.decode().splitlines()))
    return {row[0]: tuple(row[1:]) for row in rows}


def walk(parents: Parents, tip: str, within: Callable[[str], bool]) -> tuple[list[str], set[str]]:
    """Gives the commits from the tip on that are `within`, and the first ones beyond them."""
    found, beyond = [], set()
    pending, seen = [tip], {tip}
    while pending:
        commit = pending.pop()
        if not within(commit):
            beyond.add(commit)
            continue
        found.append(commit)
        pending += [parent for parent in reversed(parents[commit]) if parent not in seen]
        seen.update(parents[commit])
    return found, beyond


def commit_fields(git_dir: str, ids: Iterable[str], *fields: str) -> list[list[str]]:
    """Gives for each commit the values of these `--format` placeholders."""
    if not (ids := list(ids)):
        return []
    options = ("-z", "--no-walk=unsorted", "--no-notes", "--encoding=UTF-8", "--stdin")
    listing = git_output(git_dir, "log", *options, f"--format={'%x00'.join(fields)}", lines=ids)
    values = listing.decode(errors="replace").split("\0")
    return [values[start : start + len(fields)] for start in range(0, len(values) - 1, len(fields))]


def read_commits(git_dir: str, ids: Iterable[str], known: Container[str] = ()) -> dict[str, Commit]:
    """Reads those of these commits that are not `known` yet."""
    commits = {}
    for header, author, subject, trailers in commit_fields(
        git_dir, {c for c in ids if c not in known}, *_FIELDS
    ):
        commit, at, authored, parents = header.split(" ", 3)
        pairs = (line.partition(":") for line in trailers.split("\n") if line)
        commits[commit] = Commit(
            commit,
            tuple(parents.split()),
            from_timestamp(int(at or 0)),
            from_timestamp(int(authored or 0)),
            author,
            subject,
            tuple((key.strip(), value.strip()) for key, _, value in pairs),
        )
    return commits


def file_changes(git_dir: str, pairs: Iterable[tuple[str, str]]) -> dict[str, FileChanges]:
    """Gives what each commit changed since the one that it is paired with, if it changed anything."""
    changes: dict[str, FileChanges] = {}
    files: FileChanges = {}
    fields = _compared(git_dir, pairs, "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
    for field in fields:
        if field[0] == ":":
            old_mode, new_mode, old, new, _ = field[1:].split(" ")
            files[next(fields)] = (_version(old, old_mode), _version(new, new_mode))
        else:
            files = changes[field] = {}
    return changes


def file_renames(
    git_dir: str, pairs: Iterable[tuple[str, str]], only_exact: bool = False
) -> dict[str, dict[str, str]]:
    """Gives the new path of each file that a commit renamed since the one that it is paired with."""
    renames: dict[str, dict[str, str]] = {}
    moves: dict[str, str] = {}
    alike = "--find-renames=100%" if only_exact else "--find-renames=50%"
    fields = _compared(git_dir, pairs, "--name-status", alike, "-l2000", "--diff-filter=R")
    for field in fields:
        if field[0] == "R":
            old = next(fields)
            moves[old] = next(fields)
        else:
            moves = renames[field] = {}
    return renames


def _compared(git_dir: str, pairs: Iterable[tuple[str, str]], *options: str) -> Iterator[str]:
    lines = [f"{commit} {before}" for commit, before in pairs]
    listing = git_output(git_dir, "diff-tree", "-r", "-z", *options, "--stdin", lines=lines) if lines else b""
    return iter(os.fsdecode(listing).split("\0")[:-1])


def _version(blob: str, mode: str) -> Version:
    return None if mode == "000000" else (blob, int(mode, 8))
