"""Tells whether a shell command waits, or asks how something else is getting on."""

import re

from tipstaff.sessions import marks
from tipstaff.sessions.invocations import Invocation

_WAITERS = {"sleep", "wait", "watch", "ps", "pgrep", "jobs", "tail", "lsof", "squeue", "journalctl"}
# Compiling a pattern costs the guard more than matching it, so these words decide whether one is tried.
_CLIENTS = {"gh", "glab", "tmux", "docker", "podman", "kubectl", "curl"}
_ASKS_FOR_PROGRESS = (
    r"(?:gh (?:run|pr|workflow) (?:view|list|watch|checks|status)|glab ci|tmux capture-pane"
    r"|(?:docker|podman|kubectl)(?: compose)? (?:ps|logs|get|inspect|describe|rollout))(?: |$)"
    r"|curl .*(?:health|status|ready)|gh api .*/(?:runs|check-runs|status|reviews|comments)"
)


def marks_of_waiting(invocations: list[Invocation], programs: list[str], runs_tests: bool) -> list[str]:
    """Gives a command's marks that have to do with waiting. `programs` are its invocations, spelled out."""
    found = []
    if not runs_tests and _waits(invocations, programs):
        found.append(marks.WAITS)
    if programs[0].startswith("sleep "):
        found.append(marks.SLEEPS)
    return found


def _polls(program: str) -> bool:
    name, verb, *_ = f"{program} ".split(" ", 2)
    if name in _WAITERS or (verb == "status" and name != "git"):
        return True
    return name in _CLIENTS and bool(re.match(_ASKS_FOR_PROGRESS, program))


def _waits(invocations: list[Invocation], programs: list[str]) -> bool:
    if all(it.words[0] == "date" for it in invocations):
        return True
    # After a pipe, `tail` only shortens another program's output.
    return any(
        _polls(program) and not (it.is_piped and it.words[0] == "tail")
        for it, program in zip(invocations, programs, strict=True)
    )
