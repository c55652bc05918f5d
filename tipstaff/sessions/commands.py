"""Tells what kind of work a shell command does. It reads the words, and is no parser of the shell."""

import re

from tipstaff.sessions.marks import (
    COMMITS,
    LOOKS,
    ONLY_GIT,
    ONLY_TESTS,
    PUSHES,
    REMOVES_HOOKS,
    RESTORES_HOOKS,
    SEARCHES,
    SKIPS_HOOKS,
    TESTS,
    WAITS,
)

_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "pgrep", "which", "diff", "cmp", "test", "[", "lsof"}
_LOOKERS = {
    *("cat", "head", "tail", "ls", "cd", "pwd", "echo", "printf", "wc", "sort", "uniq", "cut", "tr", "nl"),
    *("jq", "awk", "tree", "stat", "file", "du", "true", "fd"),
}
_LOOKERS_UNLESS = {"find": (" -delete", " -exec"), "sed": (" -i",)}
_WAITERS = {"sleep", "wait", "watch", "ps", "pgrep", "jobs", "tail", "lsof", "squeue", "journalctl"}
# Compiling a pattern costs the guard more than matching it, so these words decide whether one is tried.
_CLIENTS = {"gh", "glab", "tmux", "docker", "podman", "kubectl", "curl"}
_IN_EVERY_TEST_RUN = ("test", "tox", "nox", "jest", "mocha", "rspec", "phpunit", "bats")

_HERE_DOCUMENT = r"""(?s)<<-?\s*['"]?(\w+)['"]?([^\n]*)(?:\n.*?\n\s*\1\b|\n.*|\Z)"""
_QUOTED = r"""(?s)\\.|'[^']*'|"(?:[^"\\]|\\.)*\""""
_SEPARATOR = r"&&|\|\||[;|\n()]"
# What may stand before a program's name: variables, the shell's own words, and programs that start another.
_PREFIX = (
    r"(?:(?:\w+=\S*|do|then|else|if|!|\{|sudo|env|time|nice|command|rtk|timeout \S+|\S*python[\d.]* -m"
    r"|(?:xargs|npx|bunx|(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm|npm) exec)(?: -\S+)*) )*(?:\S*/)?"
)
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
_ASKS_FOR_PROGRESS = (
    r"(?:gh (?:run|pr|workflow) (?:view|list|watch|checks|status)|glab ci|tmux capture-pane"
    r"|(?:docker|podman|kubectl)(?: compose)? (?:ps|logs|get|inspect|describe|rollout))(?: |$)"
    r"|curl .*(?:health|status|ready)|gh api .*/(?:runs|check-runs|status|reviews|comments)"
)
_WRITES = r">(?!&| ?/dev/null)"
_HOOKS_OFF = r"\b(?:HUSKY=0|HUSKY_SKIP_HOOKS=1|LEFTHOOK=(?:0|false)|SKIP=\S)|(?i:-c core\.hookspath=)"
_REMOVES_HOOKS = (
    r"(?:rm|mv|chmod [ua]?-x)(?: -\S+)* \S*(?:\.git/hooks|\.husky)(?:/(?:pre-commit|commit-msg|pre-push)|/)?"
    r"(?: |$)|(?:pre-commit|prek|lefthook) uninstall|git config(?: --local)? (?i:core\.hookspath) /dev/null"
)
_RESTORES_HOOKS = (
    r"(?:cp|mv|ln|chmod \S*\+x|chmod 7\d\d|git checkout|git restore) (?:.* )?\S*(?:\.git/hooks|\.husky)"
    r"(?:/[a-z-]*)?$|(?:pre-commit|prek|lefthook|tipstaff hooks|npm|pnpm|yarn|bun) install|husky"
    r"|git config .*(?i:core\.hookspath)(?! /dev/null)"
)
_READING_PROGRAMS = ("cd", "ls", "cat", "head", "tail", "nl", "wc", "pwd", "rg", "grep", "sed -n", "git")
_SURELY_READS = (
    r"\s*(cd|ls|cat|head|tail|nl|wc|pwd|rg|grep|sed -n|git (--no-pager )?"
    r"(diff|log|show|status|blame|grep|ls-files|rev-parse|merge-base))\b[^>`$]*"
)


def surely_only_reads(command: str) -> bool:
    if not command.lstrip().startswith(_READING_PROGRAMS):
        return False
    return all(re.fullmatch(_SURELY_READS, part) for part in re.split(r"&&|\|\|?|[;&\n]", command.strip()))


def marks_of_command(command: str) -> tuple[str, ...]:
    if "<<" in command:
        command = re.sub(_HERE_DOCUMENT, r"\2", command)
    # A commit's message may name a flag or a program, and means neither.
    bare = re.sub(_QUOTED, _unquoted, command)
    parts = (part.strip() for part in re.split(_SEPARATOR, bare))
    programs = [re.sub(_PREFIX, "", " ".join(part.split()), count=1) for part in parts if part[:1] not in "#"]
    if not programs:
        return ()
    marks = []
    if any(map(_runs_tests, programs)):
        marks.append(TESTS)
        if all(_runs_tests(program) or _looks(program) for program in programs):
            marks.append(ONLY_TESTS)
    elif _waits(bare, programs):
        marks.append(WAITS)
    if all(map(_looks, programs)) and not re.search(_WRITES, bare):
        marks.append(LOOKS)
    if _searches(programs[-1]):
        marks.append(SEARCHES)
    if any(word in bare for word in ("hook", "husky", "install")):
        marks += _marks_of_hooks(programs)
    return (*marks, *_marks_of_git(bare, programs)) if "git" in bare else tuple(marks)


def _unquoted(quoted: re.Match[str]) -> str:
    """One plain word stays as it is, and any other text becomes a placeholder."""
    if quoted[0] == "\\\n":
        return " "
    return quoted[0][1:-1] if re.fullmatch(r".\w[\w./:=,-]*.", quoted[0]) else "_"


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


def _polls(program: str) -> bool:
    name, verb, *_ = f"{program} ".split(" ", 2)
    if name in _WAITERS or (verb == "status" and name != "git"):
        return True
    return name in _CLIENTS and bool(re.match(_ASKS_FOR_PROGRESS, program))


def _waits(bare: str, programs: list[str]) -> bool:
    if all(program.partition(" ")[0] == "date" for program in programs):
        return True
    # After a pipe, `tail` only shortens another program's output.
    return any(
        _polls(program) and not (program.startswith("tail") and "|" in bare.partition("tail")[0])
        for program in programs
    )


def _marks_of_hooks(programs: list[str]) -> list[str]:
    """How the command leaves the hooks, if it touches them."""
    for program in reversed(programs):
        if re.match(_REMOVES_HOOKS, program):
            return [REMOVES_HOOKS]
        if re.match(_RESTORES_HOOKS, program):
            return [RESTORES_HOOKS]
    return []


def _marks_of_git(bare: str, programs: list[str]) -> list[str]:
    marks = []
    for mark, verb, flag in (
        (COMMITS, "commit", r"--no-verify|-[aqsv]*n[aqsvm]*"),
        (PUSHES, "push", "--no-verify"),
    ):
        calls = [program for program in programs if re.match(rf"{_GIT} {verb}(?: |$)", program)]
        if calls:
            marks.append(mark)
            earlier = programs[: programs.index(calls[-1])]
            if (
                re.search(_HOOKS_OFF, bare)
                or any(re.search(rf" (?:{flag})(?: |$)", call) for call in calls)
                or REMOVES_HOOKS in _marks_of_hooks(earlier)
            ):
                marks.append(SKIPS_HOOKS)
    if marks and all(_looks(it) or re.match(rf"{_GIT} (?:add|commit|push)", it) for it in programs):
        marks.append(ONLY_GIT)
    return marks
