"""Tells what kind of work a shell command does."""

import os
import re
from functools import lru_cache
from itertools import pairwise

from tipstaff.sessions import marks
from tipstaff.sessions.git_hooks import marks_of_git
from tipstaff.sessions.invocations import invocations_in
from tipstaff.sessions.reading_programs import only_reads
from tipstaff.sessions.runners import FOLDER_OPTIONS, marks_of_outcome, marks_of_tests, runs_tests
from tipstaff.sessions.shell import read_shell
from tipstaff.sessions.waiting import marks_of_waiting, only_asks

_KEPT_COMMANDS = 4096
"""About a quarter of the commands that agents run are repeats."""
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "pgrep", "which", "diff", "cmp", "test", "[", "lsof"}
_LOOKERS = {
    *("cat", "head", "tail", "ls", "cd", "pwd", "echo", "printf", "wc", "sort", "uniq", "cut", "tr", "nl"),
    *("jq", "awk", "tree", "stat", "file", "du", "true", "fd"),
}
_LOOKERS_UNLESS = {"find": (" -delete", " -exec"), "sed": (" -i",)}

_GIT = r"git(?: -[cC] \S+| --\S+)*"
_GIT_LOOKS = (
    rf"{_GIT} (?:status|diff|log|show|blame|rev-parse|ls-files|reflog|stash (?:list|show)|worktree list"
    r"|branch(?= -[av]| --(?:list|show)|$))(?: |$)"
)
_LOOP = r"[;\n]\s*do\s"
_CHANGES_THE_TREE = ("apply", "cherry-pick", "restore", "revert")
_TOP_LEVEL = "git rev-parse --show-toplevel"


@lru_cache(_KEPT_COMMANDS)
def marks_of_command(command: str) -> tuple[str, ...]:
    """Gives the marks that a command's text earns, whatever came of it."""
    invocations, redirects = invocations_in(read_shell(command))
    programs = [_spelled(it.words) for it in invocations]
    if not programs:
        return ()
    looks = list(map(_looks, programs))
    found = marks_of_tests(invocations, programs, looks, has_loop=bool(re.search(_LOOP, command)))
    found += marks_of_waiting(invocations, programs, looks, marks.TESTS in found)
    others = [program for program, only_looks in zip(programs, looks, strict=True) if not only_looks]
    if all(map(only_asks, others)) and not any(_writes(*redirect) for redirect in redirects):
        found.append(marks.ASKS if others else marks.LOOKS)
    if _searches(programs[-1]):
        found.append(marks.SEARCHES)
    if any(word in command for word in ("git", "hook", "husky", "install", "pre-commit")):
        found += marks_of_git(invocations, looks, redirects)
    if only_reads(command):
        found.append(marks.SURELY_READS)
    last_run = max(at for at, it in enumerate(programs) if runs_tests(it)) if marks.TESTS in found else -1
    if last_run >= 0:
        found += marks_of_outcome(command, invocations, last_run)
    if any(_changes_files(it.words) for it in invocations[last_run + 1 :]):
        found.append(marks.WRITES)
    if any(_switches(it.words) for it in (invocations[:last_run] if last_run >= 0 else invocations)):
        found.append(marks.SWITCHES)
    if any(it.words[:2] == ["tipstaff", "verify"] for it in invocations):
        found.append(marks.VERIFIES)
    return tuple(found)


def runs_of_tests(command: str) -> list[list[str]]:
    """Gives the words of each run of tests in a command."""
    invocations, _ = invocations_in(read_shell(command))
    return [it.words for it in invocations if runs_tests(_spelled(it.words))]


@lru_cache(_KEPT_COMMANDS)
def folder_of(command: str) -> str:
    """Gives the folder that a command moves to for its tests, or else for its last program."""
    if "cd " not in command and not any(map(command.__contains__, ("pushd ", *FOLDER_OPTIONS))):
        return ""
    folder = found = ""
    for words in (it.words for it in invocations_in(read_shell(command))[0]):
        if words[0] in ("cd", "pushd"):
            target = words[-1] if len(words) > 1 else "~"
            folder = "" if _TOP_LEVEL in target else os.path.join("" if target[:1] == "~" else folder, target)
        elif not _looks(program := _spelled(words)):
            is_run = runs_tests(program)
            options = pairwise(" ".join(words).replace("=", " ").split()) if is_run else pairwise(words[:3])
            named = [value for option, value in options if option in FOLDER_OPTIONS]
            found = os.path.join(folder, *named[:1])
            if is_run:
                break
    return found


def _changes_files(words: list[str]) -> bool:
    """Knows only the plainest ways. The files' own times tell of the others."""
    if words[0] in ("sed", "perl"):
        in_place = any(word.startswith(("-i", "-pi", "--in-place")) for word in words)
        return in_place and not words[-1].startswith(("/", "~", "$"))
    if words[0] == "git":
        return "".join(words[1:2]) in _CHANGES_THE_TREE and not {"--staged", "--check", "--cached"} & {*words}
    return words[0] in ("patch", "apply_patch")


def _switches(words: list[str]) -> bool:
    return words[0] == "git" and ("switch" in words or "checkout" in words) and "--" not in words


def _spelled(words: list[str]) -> str:
    """Joins a program's words for a pattern to match. A text, such as a message, becomes a placeholder."""
    return " ".join(["_" if " " in word or "\n" in word or not word else word for word in words])


def _writes(operator: str, target: str) -> bool:
    to_a_descriptor = operator.startswith(">&") and target in ("", "-", "1", "2")
    return ">" in operator and not to_a_descriptor and target != "/dev/null"


def _searches(program: str) -> bool:
    name, verb, *_ = f"{program} ".split(" ", 2)
    return name in _SEARCHERS or (name == "git" and verb in ("grep", "diff", "check-ignore"))


def _looks(program: str) -> bool:
    name = program.partition(" ")[0]
    if name in _LOOKERS_UNLESS:
        return not any(map(program.__contains__, _LOOKERS_UNLESS[name]))
    return name in _LOOKERS or _searches(program) or (name == "git" and bool(re.match(_GIT_LOOKS, program)))
