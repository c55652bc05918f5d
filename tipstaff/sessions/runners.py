"""Tells whether a shell command runs tests, surely runs none, or might."""

import re
from itertools import takewhile

from tipstaff.sessions import marks
from tipstaff.sessions.invocations import Invocation

# Compiling a pattern costs the guard more than matching it, so these words decide whether one is tried.
_IN_EVERY_TEST_RUN = (
    "test",
    "tox",
    "nox",
    "jest",
    "mocha",
    "rspec",
    "phpunit",
    "bats",
    "jasmine",
    "ava",
    "pest",
)
_WITH_ONE_SUMMARY = (
    r"(?:pytest|py\.test|unittest|jest|vitest|mocha|rspec|phpunit|pest|bats|jasmine|ava|bun test)"
)
TASK_RUNNERS = "npm|pnpm|yarn|bun|make|mise|just|task|rake|turbo|nx|lerna|composer"
_TESTS = (
    rf"(?:{_WITH_ONE_SUMMARY}|tox|nox|ctest|gotestsum)(?: |$)"
    r"|(?:go|cargo(?: \+\S+)?|deno|dotnet|swift|mix|flutter|dart|rails|playwright|zig build|bazel|sbt|ng"
    rf"|hatch|php artisan) (?:test|nextest)\b|(?:{TASK_RUNNERS}|mvnw?|gradlew?"
    r"|deno task)(?! (?:add|install|i|remove|ls|why) )(?: \S+){0,4}? (?:--target=)?(?:test|vitest|jest)\b"
    r"|(?:node|tsx)(?: --\S+(?: tsx)?)* --test\b|python[\d.]* manage\.py test"
    r"|(?:(?:ba)?sh (?:\S*/)?)?(?:run[-_]?)?tests?\.sh\b"
)
_RUNS_NONE_AFTER_ALL = (
    r" --(?:help|version|collect-only|co|list(?:Tests)?|no-run|dry-run|fixtures)(?: |$)|^go test .*-c(?: |$)"
)
FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory")
_ONE_LINE_SUMMARY = ("pytest", "py.test")
_CUTS_OUTPUT = {"head", "grep", "egrep", "rg", "sed", "awk"}
_PREPARE = {"source", ".", "set", "pushd", "mkdir", "sleep"}
_PASS_OUTPUT_ON = {"tail", "tee", "cat"}
_OTHER_WORK = {
    *_PREPARE,
    *("rm", "mv", "cp", "ln", "touch", "chmod", "rmdir", "tee", "sed", "patch", "popd", "date", "kill"),
    *(
        "ruff",
        "black",
        "isort",
        "flake8",
        "pylint",
        "mypy",
        "pyright",
        "eslint",
        "prettier",
        "biome",
        "oxlint",
    ),
    *(
        "tsc",
        "gofmt",
        "goimports",
        "golangci-lint",
        "rustfmt",
        "rubocop",
        "shellcheck",
        "shfmt",
        "clang-format",
    ),
    *("pip", "pip3", "bd", "br", "apply_patch", "open"),
}
_OTHER_TASKS = (
    rf"(?:{TASK_RUNNERS}|cargo|go|uv|deno|dotnet)(?: run| -\S+)* (?:lint|format|fmt|build|type-?check|tsc"
    r"|clean|check-types|compile|install|add|sync|vet|clippy|mod|eslint|prettier|biome)(?::\S+)?(?: -\S+"
    r"| \S*[./]\S*)*$|cargo (?:check|clippy|fmt)\b|npm ci$|gh (?:issue|pr (?:create|edit|comment|ready))\b"
    r"|perl -\w*i"
)
_INLINE_CODE = r"(?:python[\d.]*|node|ruby|perl)(?: -[ce]? ?| *$)|curl "
_PUTS_BACK = (
    r"git (?:stash (?:pop|apply)|checkout (?:\S+ )?(?:-- |[-.]$|\S+\.\w+$)|switch -$|restore (?!--staged)"
    r"|apply (?:-R|--reverse))|(?:mv|cp)(?: -\S+)* \S+[._-](?:bak|orig|backup|good)\S* "
)


def marks_of_tests(
    invocations: list[Invocation], programs: list[str], looks: list[bool], *, has_loop: bool
) -> list[str]:
    """Gives a command's marks that have to do with tests. `looks` says of each program if it only reads."""
    runs = [position for position, program in enumerate(programs) if runs_tests(program)]
    work = [it for it, only_looks in zip(programs, looks, strict=True) if not only_looks]
    later = programs[runs[-1] + 1 :] if runs else work
    found = [marks.PUTS_BACK] if any(map(_puts_back, later)) else []
    if not runs:
        if all(_is_other_work(it) or re.match(_INLINE_CODE, it) for it in work):
            found.append(marks.RUNS_NO_TESTS if all(map(_is_other_work, work)) else marks.INLINE_CODE)
        return found
    found.append(marks.TESTS)
    if all(runs_tests(it) or it.partition(" ")[0] in _PREPARE for it in work):
        found.append(marks.ONLY_TESTS)
    after = invocations[runs[-1] + 1 :]
    if all(it.words[0] == "echo" or (it.is_piped and it.words[0] in _PASS_OUTPUT_ON) for it in after):
        found.append(marks.ENDS_IN_TESTS)
    is_alone = not has_loop and sum(not _is_other_work(it) for it in work) == 1
    if is_alone and after and not re.match(_WITH_ONE_SUMMARY, programs[runs[0]]):
        found.append(marks.ONE_RUN)
    return found


def marks_of_outcome(command: str, invocations: list[Invocation], last_run: int) -> list[str]:
    """Says how far the exit code and the output of a command tell what came of its last run of tests."""
    runner, after = invocations[last_run].words[0], invocations[last_run + 1 :]
    rest = command[command.rfind(runner) :] if after else command.rpartition("\n")[2]
    operators = rest.replace("&&", "").replace(">&", "").replace("&>", "")
    if not any(map(operators.__contains__, "|;&\n" if after else "&")) and "||" not in rest:
        return [marks.SHOWS_EXIT]
    filters = [it.words for it in takewhile(lambda it: it.is_piped, after) if it.words[0] in _CUTS_OUTPUT]
    is_cut = any(_may_drop_failures(words, runner) for words in filters)
    return [marks.HIDES_FAILURES] if is_cut and runner not in _ONE_LINE_SUMMARY else []


def _may_drop_failures(words: list[str], runner: str) -> bool:
    if words[0] == "head":
        # These print a green line for each package or binary, and go on.
        return not re.match(_WITH_ONE_SUMMARY, runner)
    return not re.search(r"(?i)fail|test result|\btests\b| -v ", " ".join(words))


def _is_other_work(program: str) -> bool:
    name = program.partition(" ")[0]
    if name == "git":
        return " bisect run " not in program and " --exec" not in program
    return name in _OTHER_WORK or bool(re.match(_OTHER_TASKS, program))


def runs_tests(program: str) -> bool:
    if not any(map(program.__contains__, _IN_EVERY_TEST_RUN)):
        return False
    return bool(re.match(_TESTS, program)) and not re.search(_RUNS_NONE_AFTER_ALL, program)


def _puts_back(program: str) -> bool:
    return program.startswith(("git ", "mv ", "cp ")) and bool(re.match(_PUTS_BACK, program))
