"""Finds the programs that a script starts, looking through `sudo`, `uv run`, `bash -c` and their like."""

import re

from msgspec import Struct

from tipstaff.sessions.shell import Script, read_shell

_LAUNCHERS = {"sudo", "env", "time", "nice", "exec", "rtk", "xargs", "npx", "bunx", "command"}
_LAUNCHING_VERBS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch"), "run"),
    **dict.fromkeys(("bundle", "pnpm", "npm"), "exec"),
}
_KEYWORDS = {"do", "then", "else", "if", "!", "{"}
"""In a script with an error, one of these may stand where a program's name does."""
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
DEEPEST_SCRIPT = 3
"""How many scripts within scripts are read."""


class Invocation(Struct, gc=False):
    """One start of a program."""

    words: list[str]
    """The program's name, without its folder, and its arguments."""
    variables: tuple[str, ...]
    """Each `NAME=value` that the script has set for it."""
    is_piped: bool


def invocations_in(
    script: Script, variables: tuple[str, ...] = (), depth: int = 0
) -> tuple[list[Invocation], list[tuple[str, str]]]:
    """Gives the invocations in order, and all the redirects, those of the scripts within included."""
    found: list[Invocation] = []
    redirects = list(script.redirects)
    for command in script.commands:
        assignments, words = _without_launchers(command.words)
        if not words or words[0] == "export":
            variables = _with(variables, assignments + words[1:])
            continue
        own = _with(variables, assignments) if assignments else variables
        if depth < DEEPEST_SCRIPT and (text := _script_given_to(words, command.given_text)):
            inner, inner_redirects = invocations_in(read_shell(text), own, depth + 1)
            found += inner
            redirects += inner_redirects
        else:
            found.append(Invocation(words, own, command.is_piped))
    return found, redirects


def inline_script(words: list[str]) -> str:
    """Gives the script that a command hands to `sh -c` or `eval`, or nothing."""
    _, launched = _without_launchers(words)
    return _script_given_to(launched, "") if launched else ""


def _script_given_to(words: list[str], given_text: str) -> str:
    program, *arguments = words
    if program == "eval":
        return " ".join(arguments)
    if program not in _SHELLS:
        return ""
    for position, word in enumerate(arguments):
        if re.fullmatch("-[a-z]*c[a-z]*", word):
            return next((it for it in arguments[position + 1 :] if not it.startswith("-")), "")
        if not word.startswith("-") and not re.fullmatch("-[a-z]*o", words[position]):
            return ""  # It runs a file.
    return given_text


def _with(variables: tuple[str, ...], assignments: list[str]) -> tuple[str, ...]:
    by_name = {it.partition("=")[0]: it for it in (*variables, *assignments) if "=" in it}
    return tuple(by_name.values())


def _without_launchers(words: list[str]) -> tuple[list[str], list[str]]:
    """Gives a command's assignments, and the words of the program that it starts in the end."""
    assignments = []
    start = 0
    while start < len(words):
        word = words[start]
        if "=" in word and word.partition("=")[0].isidentifier():
            assignments.append(word)
            start += 1
            continue
        name = word.rpartition("/")[2]
        launched = _launched_at(name, words, start)
        if not start < launched < len(words):
            return assignments, [name, *words[start + 1 :]]
        start = launched
    return assignments, []


def _launched_at(name: str, words: list[str], start: int) -> int:
    """Gives the position of the program that the one at `start` launches, or `start` if it launches none."""
    following = words[start + 1] if start + 1 < len(words) else ""
    if name in _LAUNCHERS or name in _KEYWORDS:
        position = start + 1
    elif name == "timeout" or following == _LAUNCHING_VERBS.get(name):
        position = start + 2
    else:
        return start + 2 if following == "-m" and re.fullmatch(r"python[\d.]*", name) else start
    # With an option, `command` only looks a name up.
    while name != "command" and position < len(words) and words[position].startswith("-"):
        position += 1
    return position
