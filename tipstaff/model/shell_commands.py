"""Tells what kind of work a shell command does. It reads the words, and is no parser of the shell."""

import re

from tipstaff.model.marks import (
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
_SEARCHES = r"(?:[ef]?grep|rg|ag|pgrep|which|diff|cmp|test|\[|git grep|git diff|git check-ignore|lsof)(?: |$)"
_LOOKS = (
    rf"{_SEARCHES}|(?:cat|head|tail|ls|cd|pwd|echo|printf|wc|sort|uniq|cut|tr|nl|jq|awk|tree|stat|file|du"
    rf"|true|fd|find(?!.* -(?:delete|exec))|sed(?!.* -i)|{_GIT} (?:status|diff|log|show|blame|rev-parse"
    r"|ls-files|reflog|stash (?:list|show)|worktree list|branch(?= -[av]| --(?:list|show)|$)))(?: |$)"
)
_WAITS = (
    r"(?:sleep|wait|watch|ps|pgrep|jobs|tail|lsof|squeue|journalctl|tmux capture-pane|(?!git )\S+ status"
    r"|gh (?:run|pr|workflow) (?:view|list|watch|checks|status)|glab ci"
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
    if any(re.match(_TESTS, program) for program in programs):
        marks.append(TESTS)
        if all(re.match(f"{_TESTS}|{_LOOKS}", program) for program in programs):
            marks.append(ONLY_TESTS)
    elif _waits(bare, programs):
        marks.append(WAITS)
    if all(re.match(_LOOKS, program) for program in programs) and not re.search(_WRITES, bare):
        marks.append(LOOKS)
    if re.match(_SEARCHES, programs[-1]):
        marks.append(SEARCHES)
    if any(word in bare for word in ("hook", "husky", "install")):
        marks += _marks_of_hooks(programs)
    return (*marks, *_marks_of_git(bare, programs)) if "git" in bare else tuple(marks)


def _unquoted(quoted: re.Match[str]) -> str:
    """One plain word stays as it is, and any other text becomes a placeholder."""
    if quoted[0] == "\\\n":
        return " "
    return quoted[0][1:-1] if re.fullmatch(r".\w[\w./:=,-]*.", quoted[0]) else "_"


def _waits(bare: str, programs: list[str]) -> bool:
    if all(program.partition(" ")[0] == "date" for program in programs):
        return True
    # After a pipe, `tail` only shortens another program's output.
    return any(
        re.match(_WAITS, program) and not (program.startswith("tail") and "|" in bare.partition("tail")[0])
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
    if marks and all(re.match(rf"{_GIT} (?:add|commit|push)|{_LOOKS}", program) for program in programs):
        marks.append(ONLY_GIT)
    return marks
