"""The shell commands that a stopped agent may still run: those that read, and those that save its work.

This keeps a well-meaning agent from working on. It is no sandbox.
"""

import os
import re
from collections.abc import Callable

from msgspec import Struct

from tipstaff.sessions.shell import read_shell

_READING_PROGRAMS = ("cat", "cd", "echo", "grep", "head", "ls", "nl", "pwd", "tail", "true", "wc")
_CHECKED_PROGRAMS = ("find", "git", "rg", "sed", "tipstaff")
_GIT_READING = ("blame", "diff", "log", "ls-files", "rev-parse", "show", "status")
_GIT_LOSING = r"--(force|delete|mirror|prune|output|exec|receive-pack|move|copy).*"
_TIPSTAFF_READING = (
    *("branches", "context", "doctor", "schema", "sessions", "sources", "status", "tasks", "usage", "watch"),
    *("act log", "act status", "ledger export", "policy show", "rules list", "rules show"),
    *("knowledge candidates", "knowledge list", "knowledge note"),
    *("judge audit", "judge gate", "judge rubric", "judge tier", "judge vendors"),
)
# These only read so long as they are given nothing but these words.
_TIPSTAFF_BARE = {"": ("--version",), "act": ("--json", "--offline"), "guard": ("--json",)}
_QUIETING = ((">&", "1"), (">&", "2"), (">", "/dev/null"))


class Surroundings(Struct):
    """Two ways of saving work can also lift a stop, depending on the repository."""

    trunk: str | None = None
    """Its files say what is stopped, so nothing is pushed onto it from another branch."""
    stash_is_harmless: Callable[[], bool] = lambda: True
    """False while the stop, the policy or the hooks are among the uncommitted changes."""


def is_allowed(line: str, surroundings: Surroundings) -> bool:
    """Says whether every command of a line is allowed. What is not wholly understood is not."""
    # Most lines are settled here, before the parser is loaded.
    first = line.partition(" ")[0]
    if first.isalnum() and first not in (*_READING_PROGRAMS, *_CHECKED_PROGRAMS):
        return False
    script = read_shell(line)
    if not script.is_plain or any(redirect not in _QUIETING for redirect in script.redirects):
        return False
    return all(_is_allowed_command(it.words, surroundings) for it in script.commands)


def _is_allowed_command(words: list[str], surroundings: Surroundings) -> bool:
    program, *arguments = words or [""]
    if program == "git":
        return _is_allowed_git(_after_folder([it for it in arguments if it != "--no-pager"]), surroundings)
    if os.path.basename(program) == "tipstaff":
        return _is_allowed_tipstaff(_after_folder(arguments))
    # Codex has no tool for reading, and uses these three.
    if program == "sed":
        prints_lines = len(arguments) > 1 and arguments[0] == "-n" and re.fullmatch(r"[\d,$]+p", arguments[1])
        return bool(prints_lines) and not any(word.startswith("-") for word in arguments[2:])
    if program == "rg":
        return not any(word.startswith(("--pre", "--hostname-bin")) for word in arguments)
    if program == "find":
        return not any(word.startswith(("-exec", "-ok", "-delete", "-fprint", "-fls")) for word in arguments)
    return program in _READING_PROGRAMS


def _after_folder(words: list[str]) -> list[str]:
    return words[2:] if words[:1] == ["-C"] else words


def _is_allowed_tipstaff(words: list[str]) -> bool:
    """Refuses a command that is not listed, so a new one cannot become a way out by oversight."""
    if any(" ".join(words[:length]) in _TIPSTAFF_READING for length in (1, 2)):
        return True
    if words[-1:] == ["--help"] and len(words) <= 3 and all(word.isalpha() for word in words[:-1]):
        return True
    name, rest = (words[0], words[1:]) if words and words[0].isalpha() else ("", words)
    return name in _TIPSTAFF_BARE and all(word in _TIPSTAFF_BARE[name] for word in rest)


def _is_allowed_git(words: list[str], surroundings: Surroundings) -> bool:
    verb, *rest = words or [""]
    if verb in ("add", "commit"):
        return True
    if verb in _GIT_READING:
        return not any(word.startswith("--output") for word in rest)
    operands = [word for word in rest if not word.startswith("-")]
    if verb == "stash":
        action = rest[0] if rest and not rest[0].startswith("-") else "push"
        return action in ("list", "show") or (action in ("push", "save") and surroundings.stash_is_harmless())
    if verb == "branch":
        # Under another name, the branch would no longer be the stopped task's.
        return not any(re.fullmatch(rf"-\w*[fdDmMcC]\w*|{_GIT_LOSING}", word) for word in rest)
    if verb == "push":
        targets = [word.rpartition(":")[2].removeprefix("refs/heads/") for word in operands if ":" in word]
        loses = any(re.fullmatch(rf"-\w*[fd]\w*|[+:].*|{_GIT_LOSING}", word) for word in rest)
        return not loses and surroundings.trunk not in targets
    return verb == "remote" and not operands
