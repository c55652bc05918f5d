"""Finds out whether the tests were red before the agent's work."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS
from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.guard.turns.decision import Baseline, Failures
from tipstaff.guard.turns.output import OutputEnd
from tipstaff.guard.turns.snapshots import uncommitted_files
from tipstaff.guard.turns.state import Snapshot
from tipstaff.model.verification import TestedWork, VerifySettings, result_for
from tipstaff.verify.content import read_outputs
from tipstaff.verify.results import read_results
from tipstaff.verify.run import verify_folder
from tipstaff.verify.throwaway import throwaway
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name

_MOST_COPIED_BYTES = 2 * 2**30
_UNKNOWN = Baseline(None)
# Compiled Python is checked only by size and the second of its source, so a copy could stand in for it.
_NEVER_COPIED = ("__pycache__", ".pytest_cache", ".git")
_NOT_FOR_TESTS = (".ai/local/", *(f"{os.path.dirname(it.shared_name)}/" for it in HOOKED_AGENTS.values()))


def find_baseline(context: Context, settings: VerifySettings, before: Snapshot, now: Failures) -> Baseline:
    """Takes a recorded result if that settles it, and otherwise tests a copy of the earlier files."""
    recorded = result_for(read_results(context), settings, before.tree) if before.tree else None
    if recorded and recorded.passes:
        return Baseline(False)
    if known := context.cache.load(_name(context, settings, before), Baseline):
        return replace(known, is_red=True) if recorded and not known.is_red else known
    # A recorded result does not say which tests failed. That matters only if the new output does.
    if recorded and not now.count:
        return Baseline(True)
    found = _UNKNOWN
    with suppress(Unavailable):
        found, _ = try_copy(context, settings, before)
    if recorded and (found.lacked_files or not found.is_red):
        found = Baseline(True)
    if found != _UNKNOWN:
        remember(context, settings, before, found)
    return found


def remember(context: Context, settings: VerifySettings, files: Snapshot, baseline: Baseline) -> None:
    """Keeps how these files fared, for a turn that begins with them."""
    context.cache.save(_name(context, settings, files), baseline)


def _name(context: Context, settings: VerifySettings, files: Snapshot) -> str:
    content = files.tree or ascii((files.head, sorted(files.changes.items())))
    return cache_name("baseline", context.repo.root, content, *settings.setup, "", *settings.command)


def try_copy(context: Context, settings: VerifySettings, before: Snapshot) -> tuple[Baseline, str]:
    """Tests the files alone, and if they do not pass so, with the checkout's ignored files beside them.

    The end of the output comes with the answer.
    """
    bare, output = _run(context, settings, before, [])
    if bare.is_red is False or not (ignored := _ignored(context.repo)):
        return bare, output
    if not _are_few(context.repo, ignored):
        return replace(bare, lacked_files=True), output
    return _run(context, settings, before, ignored)


def _run(
    context: Context, settings: VerifySettings, before: Snapshot, ignored: list[str]
) -> tuple[Baseline, str]:
    if not before.head:
        return _UNKNOWN, ""
    files, output = uncommitted_files(before, context.cache), OutputEnd()
    with throwaway(context.repo, may_fetch=False) as place:
        place.check_out(before.head)
        for file in files:
            place.put(*file)
        for path in ignored:
            _copy(context.repo.path(path), os.path.join(place.folder, path))
        result = verify_folder(
            context,
            settings,
            place.folder,
            TestedWork(),
            output.listener,
            is_throwaway=True,
            variables=place.variables(settings.command),
            record=False,
        )
    if result.result == "failed":
        return Baseline(True, Failures.in_output(output.text)), output.text
    return Baseline(False) if result.passes else _UNKNOWN, ""


def _ignored(repo: Repo) -> list[str]:
    """Lists the files and folders that tests may need, and that are no part of the content."""
    question = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = [*os.fsdecode(repo.output(*question)).split("\0")[:-1], *read_outputs(repo)]
    paths = (it.removesuffix("/") for it in listed if not it.startswith(_NOT_FOR_TESTS))
    return [it for it in paths if next(_files(repo.path(it)), None)]


def _files(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yields the files and links at or below a path, without those of another worktree."""
    with suppress(OSError):
        status = os.lstat(path)
        if os.path.basename(path) in _NEVER_COPIED:
            return
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, status
        elif stat.S_ISDIR(status.st_mode) and not os.path.isfile(f"{path}/.git"):
            for name in os.listdir(path):
                yield from _files(f"{path}/{name}")


def _are_few(repo: Repo, ignored: list[str]) -> bool:
    room = _MOST_COPIED_BYTES
    for _, status in (file for path in ignored for file in _files(repo.path(path))):
        if (room := room - status.st_size) < 0:
            return False
    return True


def _copy(source: str, target: str) -> None:
    """Copies, and does not link, so that the tests and their set-up can change nothing of the user's."""
    for file, _ in _files(source):
        copy = target + file.removeprefix(source)
        folder = os.path.dirname(copy)
        if not os.path.lexists(copy) and os.path.realpath(folder) == folder:
            os.makedirs(folder, exist_ok=True)
            shutil.copy2(file, copy, follow_symlinks=False)
