"""What the proposals for all languages share.

`verify.setup` runs in the user's own checkout too, where an install may remove linked packages and extras.
So each proposed setup first looks whether anything is installed, and does nothing if so.
"""

import re
import shlex

from msgspec import Struct

from tipstaff.sessions.invocations import invocations_in
from tipstaff.sessions.shell import read_shell
from tipstaff.verify.recipes import Recipe

_IDLE = {"echo", "printf", "exit", "true", "false", ":", "set", "cd"}
_WATCHERS = {"nodemon", "watchexec", "entr", "ptw", "pytest-watch", "cargo-watch", "chokidar", "watch"}
_WATCHES = r"--watch(?:All)?(?:=true)?|--ui|--looponfail"
_WATCHING_CALL = (
    r"(?:jest|mocha|vitest|ava)\b.* -w\b(?![ =]\d)|vitest (?:watch|dev)\b|cargo watch\b|cypress open\b"
)


class Proposal(Struct, frozen=True):
    command: list[str]
    setup: list[str]
    """Empty where a bare checkout needs nothing."""
    source: str
    """The file that it was taken from, or several, joined by `and`."""


def shell(script: str) -> list[str]:
    return ["sh", "-c", script] if script else []


def joined(commands: list[list[str]]) -> list[str]:
    """Makes one command that runs these in turn, until one fails."""
    distinct = [list(it) for it in dict.fromkeys(map(tuple, commands)) if it]
    if len(distinct) < 2:
        return distinct[0] if distinct else []
    return shell(" && ".join(f"({it[2]})" if it[:2] == ["sh", "-c"] else shlex.join(it) for it in distinct))


def whole_script(recipes: dict[str, Recipe], name: str) -> str:
    """Gives the text of a recipe and of those that it needs or runs, or nothing if there is none."""
    names = [name] if name in recipes else []
    for it in names:
        run = re.findall(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", recipes[it].script)
        is_package = recipes[it].path == "package.json"
        names += sorted({*recipes[it].needs, *(run if is_package else ())} & recipes.keys() - set(names))
    return "\n".join(recipes[it].script for it in names)


def calls_in(script: str) -> list[list[str]]:
    return [it.words for it in invocations_in(read_shell(script))[0]]


def is_idle(script: str) -> bool:
    """Tells whether a script at most prints something, as a placeholder does."""
    return all(words[0] in _IDLE for words in calls_in(script))


def is_fit_to_run(script: str) -> bool:
    """Tells whether a script does something, and ends, unlike a watcher."""
    calls = [words for words in calls_in(script) if words[0] not in _IDLE]
    return bool(calls) and not any(map(_watches, calls))


def _watches(words: list[str]) -> bool:
    if words[0] in _WATCHERS or re.match(_WATCHING_CALL, " ".join(words)):
        return True
    return any(
        re.fullmatch(_WATCHES, it) and after != "false"
        for it, after in zip(words, [*words[1:], ""], strict=True)
    )
