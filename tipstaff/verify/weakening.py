"""Says how the work has changed what tests it: tests that it deleted, and scripts that it changed."""

import os
import posixpath
import re
from collections.abc import Iterator

from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.model.verification import VerifySettings
from tipstaff.model.wording import counted, few, printable, shortened
from tipstaff.verify.content import Content
from tipstaff.verify.deleted_tests import deleted_tests, may_hold_tests
from tipstaff.verify.project_files import ProjectFiles, text_of
from tipstaff.verify.reach import Reach

_LONGEST_NAME = 60


def weakening_notes(
    repo: Repo, fork: str, settings: VerifySettings, content: Content | None = None
) -> list[str]:
    """Compares the files as they stand with the commit at which the work left its base.

    A caller that has already read the folder's `content` saves a second look at every file.
    """
    try:
        changes = _changes(content or Content(repo), fork)
        notes = (
            [*_deletions(repo, fork, changes), *_script_changes(repo, fork, changes, settings)]
            if changes
            else []
        )
    except Unavailable as error:
        notes = [f"could not be compared with its base: {error.message}"]
    return [printable(it) for it in notes]


def _changes(content: Content, fork: str) -> set[str]:
    committed = (
        content.repo.changed_paths(fork, content.head) if content.head and content.head != fork else set()
    )
    # git is asked for files by one name a line.
    return {
        it for it in committed.union(content.work) if "\n" not in it and not re.search("[\ud800-\udfff]", it)
    }


def _at(repo: Repo, fork: str, paths: list[str]) -> dict[str, bytes | None]:
    return dict(zip(paths, repo.blobs([f"{fork}:{it}" for it in paths]), strict=True))


def _deletions(repo: Repo, fork: str, changes: set[str]) -> Iterator[str]:
    paths = sorted(filter(may_hold_tests, changes))
    before = {path: text_of(it) for path, it in _at(repo, fork, paths).items() if it is not None}
    after = _texts(repo, paths)
    # A file that is too large to read has not been deleted.
    for path in before.keys() - after.keys():
        if os.path.isfile(repo.path(path)):
            del before[path]
    gone = deleted_tests(before, after)
    if files := gone.files:
        yield f"deletes {counted(len(files), 'test file')}: {few(files)}"
    if names := gone.cases:
        verb = "deletes or rewrites" if gone.may_be_rewritten else "deletes"
        listed = few(names, lambda it: f"{shortened(it[1], _LONGEST_NAME)} ({it[0]})")
        yield f"{verb} {counted(len(names), 'test')}: {listed}"


def _texts(repo: Repo, paths: list[str]) -> dict[str, str]:
    contents = Folder(repo.root).read_many(paths)
    return {path: text_of(it) for path, it in contents.items() if isinstance(it, bytes)}


def _script_changes(repo: Repo, fork: str, changes: set[str], settings: VerifySettings) -> Iterator[str]:
    commands = [settings.command, settings.setup]
    packages = sorted({posixpath.dirname(it) for it in changes if it.endswith("/package.json")})
    files = ProjectFiles.of(Folder(repo.root))
    now = Reach(files, commands, packages)
    # A script that is a link changes with the file that it leads to.
    top = os.path.realpath(repo.root)

    def as_changed(path: str) -> str:
        names = (path, os.path.relpath(os.path.realpath(repo.path(path)), top))
        return next((it for it in names if it in changes), "")

    def read_old(path: str) -> bytes | None:
        name = as_changed(path)
        return _at(repo, fork, [name])[name] if name else files.content(path)

    if not any(map(as_changed, files.asked)):
        return
    old_files = ProjectFiles(read_old)
    before = Reach(old_files, commands, packages)
    changed = [it for it in before.scripts if it in now.scripts and before.scripts[it] != now.scripts[it]]
    added = [it for it in now.scripts if it not in before.scripts and not _is_new_package(it[0], old_files)]
    dropped = [it for it in before.scripts if it not in now.scripts]
    # The scripts are in the order in which they are reached, so the rest follows from the first.
    changed = changed or [*added, *dropped][:1]
    if changed:
        listed = few(sorted(changed), lambda it: f"{it[1]} in {it[0]}" if it[1] else it[0])
        yield f"changes what the command runs: {listed}"
    # Settings that only moved to another file choose the same tests.
    if list(before.selections.values()) != list(now.selections.values()):
        paths = filter(as_changed, before.selections.keys() | now.selections.keys())
        if differing := [it for it in paths if before.selections.get(it) != now.selections.get(it)]:
            yield f"changes which tests are run: {few(sorted(differing))}"


def _is_new_package(path: str, old_files: ProjectFiles) -> bool:
    return path.endswith("/package.json") and not old_files.has(path)
