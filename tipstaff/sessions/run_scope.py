"""Tells which tests a command selects, so that a green run of a few does not pass for one of them all."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from tipstaff.model.session import RunScope
from tipstaff.sessions.commands import runs_of_tests
from tipstaff.sessions.digests import digest
from tipstaff.sessions.runners import FOLDER_OPTIONS, TASK_RUNNERS

_FILTERS = {
    *("-k", "-m", "-t", "-g", "-p", "-F", "-run", "-skip", "-Dtest", "--grep", "--filter", "--test"),
    *("--tests", "--package", "--project", "--testNamePattern", "--test-name-pattern", "--testPathPattern"),
    *("--testPathPatterns", "--ignore", "--deselect", "--exclude", "--skip", "--example", "--bin", "--shard"),
}
_FLAGS_THAT_FILTER = ("--lf", "--last-failed", "--lib", "--doc", "-short", "--changed", "--onlyChanged")
_NOT_TARGETS = ("run", "test", "nextest", "discover", "task", "exec", "manage.py", "artisan", "--")
_A_PATH = r"/|::|\.[a-z]{1,4}$"


@lru_cache(256)
def scope_of(command: str, folder: str) -> RunScope | None:
    """Reads the selection of a command whose tests run in this folder. None if its runner is not known."""
    if not (runs := runs_of_tests(command)):
        return None
    targets, filters = set(), set()
    for words in runs:
        selectors = list(_selectors(words))
        filters |= {digest(word) for word, is_target in selectors if not is_target}
        paths = [word for word, is_target in selectors if is_target] or ["."]
        targets |= {_parts(folder, path) for path in paths}
    runner = "" if _is_a_task(runs[0]) else runs[0][0]
    return RunScope(digest(runner), digest(_kind(runs[0])), tuple(sorted(targets)), tuple(sorted(filters)))


def _is_a_task(words: list[str]) -> bool:
    return words[0] in TASK_RUNNERS.split("|")


def _kind(words: list[str]) -> str:
    """Names a task such as `test:e2e`, or Go's tags. Empty for the usual tests."""
    if _is_a_task(words):
        task = next((it for it in words[1:] if it.startswith(("test", "vitest", "jest"))), "test")
        return "" if task == "test" else task
    return "".join(re.findall(r" -tags[ =](\S+)", " ".join(words)))


def _selectors(words: list[str]) -> Iterator[tuple[str, bool]]:
    """Yields each word that selects tests, and whether it names a place and not a filter."""
    kind, option = _kind(words), ""
    for word in words[1:]:
        name = word.partition("=")[0]
        if option in _FILTERS:
            yield f"{option}={word}", False
        elif word in _FLAGS_THAT_FILTER or (name in _FILTERS and name != word):
            yield word, False
        elif word.startswith("-") or word in (*_NOT_TARGETS, kind) or option in FOLDER_OPTIONS:
            pass
        # After an option that is not known, a word may as well be its value.
        elif re.search(_A_PATH, word) or not (option.startswith("--") or word.isdigit() or word == "auto"):
            yield word, True
        option = word if word.startswith("-") and name == word and word != "--" else ""


def _parts(folder: str, target: str) -> tuple[int, ...]:
    path = os.path.normpath(os.path.join(folder, target.replace("::", "/").removesuffix("...")))
    return tuple(map(digest, filter(None, path.split("/"))))
