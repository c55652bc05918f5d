"""Tells what kind of work a shell command does."""

import re
from functools import lru_cache

from tipstaff.sessions import marks
from tipstaff.sessions.git_hooks import marks_of_git
from tipstaff.sessions.invocations import invocations_in
from tipstaff.sessions.reading_programs import only_reads
from tipstaff.sessions.runners import marks_of_tests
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
    return tuple(found)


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
