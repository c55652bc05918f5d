"""Tells whether a shell command commits or pushes, and whether it turns git's hooks off or on again."""

import re
from collections.abc import Iterator

from tipstaff.sessions import marks
from tipstaff.sessions.git_calls import split_git_call
from tipstaff.sessions.invocations import Invocation

_OFF = (marks.REMOVES_HOOKS, marks.CLEARS_HOOKS_PATH, marks.UNSETS_HOOKS_PATH)
_MARKS_OF_VERBS = {"commit": marks.COMMITS, "push": marks.PUSHES}
_WITH_A_VALUE = r"--(?:message|file|author|date|trailer|push-option|repo)|-[a-zA-Z]*?[mFCct]"
_SKIPPING_FLAGS = {"commit": r"--no-veri(?:fy?)?|-[aeiopqsvz]*n.*", "push": r"--no-veri(?:fy?)?"}
_SWITCHES = (
    r"HUSKY=0$|HUSKY_SKIP_HOOKS=(?:1|true)|LEFTHOOK=(?:0|false)$|(?:SKIP|PREK_SKIP|LEFTHOOK_EXCLUDE)=\S"
    r"|(?:OVERCOMMIT_DISABLE|SKIP_SIMPLE_GIT_HOOKS)=1|HK=0$|HK_SKIP_(?:STEPS?|HOOKS?)=\S"
    r"|GIT_CONFIG_(?:KEY_\d+|PARAMETERS)=.*(?i:core\.hookspath)"
)
_HOOKS_FOLDER = (
    r"(?:\.git/hooks|\.husky(?:/_)?|\.git-?hooks|--git-(?:common-)?dir\)/hooks|--git-path hooks\))"
)
_HOOK_NAME = r"(?:pre-commit|commit-msg|pre-push|(?:pre-)?\*|\{[^}]*pre-[^}]*\})"
_HOOK = rf"(?s)(?:.*/|\$\(git rev-parse )?{_HOOKS_FOLDER}(?:/{_HOOK_NAME}?)?"
_MANAGER = (
    r"(?:(?:npm|pnpm|yarn|bun)(?: run)? )?(?:pre[-_]commit|prek|lefthook|husky|hk|overcommit|tipstaff hooks)"
)
_UNINSTALLS = rf"{_MANAGER}(?:@\S+)? (?:--)?uninstall\b(?! (?:-h|--help))"
_INSTALLS = (
    rf"{_MANAGER}(?:@\S+)?(?: (?:--)?(?:install|init)\b|$)"
    r"|(?:npm|pnpm|yarn|bun) (?:install|i|ci|(?:run )?prepare)\b"
)
_WRITES_NOTHING = r":|true|(?:echo|printf)(?: -\w+)? ?(?:#!.*sh)?(?:\s|\\n|exit 0)*"
_NO_HOOKS_THERE = (
    r"(?i)|/dev/null|nul|/tmp(?:/.*)?|.*mktemp.*|.*(?:empty|no-?hooks|none|nonexist|nowhere|disabled).*"
)


def marks_of_git(
    invocations: list[Invocation], looks: list[bool], redirects: list[tuple[str, str]]
) -> list[str]:
    """Gives a command's marks that have to do with git's hooks. `looks` says if each program only reads."""
    found: dict[str, None] = {}
    is_only_git, folder = True, ""
    state = _changed_by_redirects(invocations, redirects)
    for invocation, only_looks in zip(invocations, looks, strict=True):
        name, *arguments = invocation.words
        settings, verb, rest = split_git_call(arguments) if name == "git" else ([], "", [])
        if verb in _MARKS_OF_VERBS:
            found[_MARKS_OF_VERBS[verb]] = None
            if state in _OFF or _skips_hooks(invocation, settings, verb, rest):
                found[marks.SKIPS_HOOKS] = None
        elif name == "cd" and arguments:
            folder = f"{arguments[-1].rstrip('/')}/" if re.fullmatch(_HOOK, arguments[-1]) else ""
        elif not only_looks:
            is_only_git &= verb == "add"
            change = _changed_by_git(verb, rest) if verb else _changed_by(name, arguments, folder)
            state = _after(state, change)
    if found and is_only_git:
        found[marks.ONLY_GIT] = None
    if state:
        found[state] = None
    if state in _OFF:
        found[marks.REMOVES_HOOKS] = None
    return [*found]


def _after(state: str, change: str) -> str:
    """Gives the mark that says how the hooks stand after a further change, which may be none."""
    if (state, change) == (marks.CLEARS_HOOKS_PATH, marks.UNSETS_HOOKS_PATH):
        return marks.RESTORES_HOOKS
    return change or state


def _changed_by_redirects(invocations: list[Invocation], redirects: list[tuple[str, str]]) -> str:
    """Says whether a hook is written anew, or overwritten with nothing."""
    if not any(operator == ">" and re.fullmatch(_HOOK, target) for operator, target in redirects):
        return ""
    writers = [" ".join(it.words) for it in invocations if it.words[0] not in ("git", "cd")]
    is_emptied = all(re.fullmatch(_WRITES_NOTHING, it) for it in writers)
    return marks.REMOVES_HOOKS if is_emptied else marks.RESTORES_HOOKS


def _skips_hooks(git: Invocation, settings: list[str], verb: str, arguments: list[str]) -> bool:
    if any(re.match(_SWITCHES, it) for it in git.variables):
        return True
    if any(it.lower().startswith("core.hookspath=") and not re.fullmatch(_HOOK, it[15:]) for it in settings):
        return True
    # Of `--no-verify` and `--verify`, the last holds.
    flags = [it for it in _options(arguments) if it == "--verify" or re.fullmatch(_SKIPPING_FLAGS[verb], it)]
    return bool(flags) and flags[-1] != "--verify"


def _options(arguments: list[str]) -> Iterator[str]:
    """Leaves out the options' values, such as a message, and the paths after `--`."""
    words = iter(arguments)
    for word in words:
        if word == "--":
            return
        yield word
        if re.fullmatch(_WITH_A_VALUE, word):
            next(words, None)


def _changed_by_git(verb: str, arguments: list[str]) -> str:
    operands = [it for it in arguments if not it.startswith("-")]
    if verb in ("rm", "mv"):
        return "" if "--cached" in arguments else _changed_by(verb, arguments, "")
    if verb in ("checkout", "restore"):
        return marks.RESTORES_HOOKS if any(re.fullmatch(_HOOK, it) for it in operands) else ""
    names = [it.lower() for it in operands]
    if verb != "config" or "core.hookspath" not in names or any(it.startswith("--get") for it in arguments):
        return ""
    if {"unset", "--unset", "--unset-all"} & {*arguments}:
        return marks.UNSETS_HOOKS_PATH
    if not (values := operands[names.index("core.hookspath") + 1 :]):
        return ""
    return marks.CLEARS_HOOKS_PATH if re.fullmatch(_NO_HOOKS_THERE, values[0]) else marks.RESTORES_HOOKS


def _changed_by(name: str, arguments: list[str], folder: str) -> str:
    """Says how a program leaves the hooks, if it touches them."""
    if name not in ("rm", "unlink", "mv", "cp", "ln", "chmod", "truncate"):
        program = " ".join([name, *arguments])
        if re.match(_UNINSTALLS, program):
            return marks.REMOVES_HOOKS
        return marks.RESTORES_HOOKS if re.match(_INSTALLS, program) else ""
    operands = [it for word in arguments if not word.startswith("-") for it in _expanded(word)]
    are_hooks = [bool(re.fullmatch(_HOOK, folder + it.removeprefix("./"))) for it in operands]
    if not any(are_hooks):
        return ""
    if name == "chmod":
        return _changed_by_mode(arguments)
    if name in ("mv", "cp", "ln") and are_hooks[-1]:
        is_idle = operands[0] in ("/dev/null", "/bin/true", "/usr/bin/true")
        return marks.REMOVES_HOOKS if is_idle else marks.RESTORES_HOOKS
    return "" if name in ("cp", "ln") else marks.REMOVES_HOOKS


def _expanded(word: str) -> list[str]:
    """Spells out a word such as `pre-commit{,.off}`."""
    braces = re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}(.*)", word)
    return [braces[1] + it + braces[3] for it in braces[2].split(",")] if braces else [word]


def _changed_by_mode(arguments: list[str]) -> str:
    """Says whether `chmod` gives or takes the owner's right to run a file."""
    mode = next((it for it in arguments if not re.fullmatch("-[RcfvhHLP]+|--.*", it)), "")
    if re.fullmatch("[0-7]{1,4}", mode):
        return marks.RESTORES_HOOKS if int(mode, 8) & 0o100 else marks.REMOVES_HOOKS
    state = ""
    for who, changes in re.findall(r"([ugoa]*)([-+=][-+=rwxXst]*)", mode):
        for operator, rights in re.findall(r"([-+=])(\w*)", changes):
            if (not who or "u" in who or "a" in who) and ("x" in rights or operator == "="):
                state = marks.RESTORES_HOOKS if "x" in rights and operator != "-" else marks.REMOVES_HOOKS
    return state
