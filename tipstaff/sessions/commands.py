"""Tells what kind of work a shell command does."""

import re
from functools import lru_cache
from itertools import pairwise

from tipstaff.sessions import marks
from tipstaff.sessions.invocations import Invocation, invocations_in
from tipstaff.sessions.shell import Script, read_shell
from tipstaff.sessions.waiting import marks_of_waiting, only_asks

_KEPT_COMMANDS = 4096
"""About a quarter of the commands that agents run are repeats."""
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "pgrep", "which", "diff", "cmp", "test", "[", "lsof"}
_LOOKERS = {
    *("cat", "head", "tail", "ls", "cd", "pwd", "echo", "printf", "wc", "sort", "uniq", "cut", "tr", "nl"),
    *("jq", "awk", "tree", "stat", "file", "du", "true", "fd"),
}
_LOOKERS_UNLESS = {"find": (" -delete", " -exec"), "sed": (" -i",)}
# Compiling a pattern costs the guard more than matching it, so these words decide whether one is tried.
_IN_EVERY_TEST_RUN = ("test", "tox", "nox", "jest", "mocha", "rspec", "phpunit", "bats")

_GIT = r"git(?: -[cC] \S+| --\S+)*"
_TESTS = (
    r"(?:pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|bats|ctest|gotestsum)(?: |$)"
    r"|(?:go|cargo|bun|deno|dotnet|swift|mix|flutter|dart|rails|playwright|zig build) (?:test|nextest)\b"
    r"|(?:npm|pnpm|yarn|bun|make|mise|just|task|rake|turbo|nx|mvnw?|gradlew?)"
    r"(?: \S+){0,3}? (?:test|vitest|jest)\b"
    r"|node --test|python[\d.]* manage\.py test|(?:(?:ba)?sh (?:\S*/)?)?(?:run[-_]?)?tests?\.sh\b"
)
_GIT_LOOKS = (
    rf"{_GIT} (?:status|diff|log|show|blame|rev-parse|ls-files|reflog|stash (?:list|show)|worktree list"
    r"|branch(?= -[av]| --(?:list|show)|$))(?: |$)"
)
_HOOKS_OFF = r"HUSKY=0|HUSKY_SKIP_HOOKS=1|LEFTHOOK=(?:0|false)|SKIP=\S"
_OTHER_HOOKS = rf"{_GIT} (?i:-c core\.hookspath=)"
_SKIPPING_FLAGS = {"commit": r"--no-verify|-[aqsv]*n[aqsvm]*", "push": "--no-verify"}
_BEFORE_A_MESSAGE = r"--message|-[aqsvn]*m"
_REMOVES_HOOKS = (
    r"(?:rm|mv|chmod [ua]?-x)(?: -\S+)* \S*(?:\.git/hooks|\.husky)(?:/(?:pre-commit|commit-msg|pre-push)|/)?"
    r"(?: |$)|(?:pre-commit|prek|lefthook) uninstall|git config(?: --local)? (?i:core\.hookspath) /dev/null"
)
_RESTORES_HOOKS = (
    r"(?:cp|mv|ln|chmod \S*\+x|chmod 7\d\d|git checkout|git restore) (?:.* )?\S*(?:\.git/hooks|\.husky)"
    r"(?:/[a-z-]*)?$|(?:pre-commit|prek|lefthook|tipstaff hooks|npm|pnpm|yarn|bun) install|husky"
    r"|git config .*(?i:core\.hookspath)(?! /dev/null)"
)
_SURELY_READS = (
    r"(?s)(?!.* --(?:output|pre)\b)(?:cd|ls|cat|head|tail|nl|wc|pwd|rg|grep|git (?:--no-pager )?"
    r"(?:diff|log|show|status|blame|grep|ls-files|rev-parse|merge-base))\b[^$]*"
)
_ONLY_PRINTS = r"(?:(?:[\d,+]|/[^/\\]*/)*p(?:; ?|$))+"
"""A script for sed, which can write files too."""


@lru_cache(_KEPT_COMMANDS)
def marks_of_command(command: str) -> tuple[str, ...]:
    """Gives the marks that a command's text earns, whatever came of it."""
    script = read_shell(command)
    invocations, redirects = invocations_in(script)
    programs = [_spelled(it.words) for it in invocations]
    if not programs:
        return ()
    found = []
    if any(map(_runs_tests, programs)):
        found.append(marks.TESTS)
        if all(_runs_tests(program) or _looks(program) for program in programs):
            found.append(marks.ONLY_TESTS)
    found += marks_of_waiting(invocations, programs, marks.TESTS in found)
    others = [program for program in programs if not _looks(program)]
    if all(map(only_asks, others)) and not any(_writes(*redirect) for redirect in redirects):
        found.append(marks.ASKS if others else marks.LOOKS)
    if _searches(programs[-1]):
        found.append(marks.SEARCHES)
    if any(word in command for word in ("hook", "husky", "install")):
        found += _marks_of_hooks(programs)
    if "git" in command:
        found += _marks_of_git(invocations, programs)
    if _surely_only_reads(script):
        found.append(marks.SURELY_READS)
    return tuple(found)


def _spelled(words: list[str]) -> str:
    """Joins a program's words for a pattern to match. A text, such as a message, becomes a placeholder."""
    return " ".join(["_" if " " in word or "\n" in word or not word else word for word in words])


def _writes(operator: str, target: str) -> bool:
    to_a_descriptor = operator.startswith(">&") and target in ("", "-", "1", "2")
    return ">" in operator and not to_a_descriptor and target != "/dev/null"


def _surely_only_reads(script: Script) -> bool:
    if not script.is_plain or any(">" in operator for operator, _ in script.redirects):
        return False
    return all(_surely_reads(command.words) for command in script.commands)


def _surely_reads(words: list[str]) -> bool:
    match words:
        case ["sed", "-n", script, *files]:
            are_files = not any(word.startswith("-") or "$" in word for word in files)
            return are_files and bool(re.fullmatch(_ONLY_PRINTS, script))
    return bool(re.fullmatch(_SURELY_READS, " ".join(words)))


def _runs_tests(program: str) -> bool:
    return any(map(program.__contains__, _IN_EVERY_TEST_RUN)) and bool(re.match(_TESTS, program))


def _searches(program: str) -> bool:
    name, verb, *_ = f"{program} ".split(" ", 2)
    return name in _SEARCHERS or (name == "git" and verb in ("grep", "diff", "check-ignore"))


def _looks(program: str) -> bool:
    name = program.partition(" ")[0]
    if name in _LOOKERS_UNLESS:
        return not any(map(program.__contains__, _LOOKERS_UNLESS[name]))
    return name in _LOOKERS or _searches(program) or (name == "git" and bool(re.match(_GIT_LOOKS, program)))


def _marks_of_hooks(programs: list[str]) -> list[str]:
    """Says how the command leaves the hooks, if it touches them."""
    for program in reversed(programs):
        if re.match(_REMOVES_HOOKS, program):
            return [marks.REMOVES_HOOKS]
        if re.match(_RESTORES_HOOKS, program):
            return [marks.RESTORES_HOOKS]
    return []


def _marks_of_git(invocations: list[Invocation], programs: list[str]) -> list[str]:
    found = []
    for mark, verb in ((marks.COMMITS, "commit"), (marks.PUSHES, "push")):
        calls = [n for n, program in enumerate(programs) if re.match(rf"{_GIT} {verb}(?: |$)", program)]
        if calls:
            found.append(mark)
            were_removed = marks.REMOVES_HOOKS in _marks_of_hooks(programs[: calls[-1]])
            if were_removed or any(_skips_hooks(invocations[n], verb) for n in calls):
                found.append(marks.SKIPS_HOOKS)
    if found and all(_looks(it) or re.match(rf"{_GIT} (?:add|commit|push)", it) for it in programs):
        found.append(marks.ONLY_GIT)
    return found


def _skips_hooks(git: Invocation, verb: str) -> bool:
    if any(re.match(_HOOKS_OFF, it) for it in git.variables) or re.match(_OTHER_HOOKS, _spelled(git.words)):
        return True
    return any(
        re.fullmatch(_SKIPPING_FLAGS[verb], word) and not re.fullmatch(_BEFORE_A_MESSAGE, before)
        for before, word in pairwise(git.words)
    )
