"""Tells whether a call waits, or asks how something else is getting on."""

import re
from datetime import timedelta

from tipstaff.model.session import DELEGATE, OTHER, POLL, RUN, Step
from tipstaff.sessions import marks
from tipstaff.sessions.invocations import Invocation

LONG_CALL_SECONDS = 20
"""A call that took this long has waited, whatever its name."""
_PAUSE = timedelta(minutes=2)
"""No model takes this long to decide on another look, so the agent was idle, as until a notification."""

_WAITING_WORDS = ("wait", "sleep", "watch")
_ASKING_WORDS = ("status", "progress", "poll")
_ACTING_WORDS = ("migrat", "backfill", "updat", "set_", "set-", "sync", "advance")
"""A script such as `migrate_order_status.py` changes a status, and asks for none."""
_ASKERS = {"date", "ps", "pgrep", "jobs", "tail", "lsof", "squeue", "qstat", "journalctl", "nvidia-smi"}
# Compiling a pattern costs the guard more than matching it, so these words decide whether one is tried.
_CLIENTS = {"gh", "glab", "tmux", "docker", "podman", "kubectl", "curl"}
_ASKS_FOR_PROGRESS = (
    r"(?:gh (?:run|pr|workflow) (?:view|list|checks|status)|glab ci|tmux capture-pane"
    r"|(?:docker|podman|kubectl)(?: compose)?(?: -\S+(?: [^-\s]\S*)?){0,4}"
    r" (?:ps|logs|get|inspect|describe))(?: |$)"
    r"|curl .*(?:health|status|ready)|gh api .*/(?:runs|check-runs|status|reviews|comments)"
)
_SENDS_DATA = r" (?:-[a-zA-Z]*[XdFT]|--(?:request|data|json|form|upload))"
_SAYS_WAIT = r"(?:^\S*| (?:--)?)(?:wait|sleep|watch)(?:[-_=.]\S*)?(?: |$)"
_FOLLOWS = r" (?:-[a-z]*[fF][a-z]*|--follow\S*)(?: |$)"
_BLOCKS = {
    **dict.fromkeys(("tail", "journalctl"), _FOLLOWS),
    **dict.fromkeys(("docker", "podman", "docker-compose"), rf" logs(?: .*)?{_FOLLOWS}"),
    "kubectl": rf" rollout status | logs(?: .*)?{_FOLLOWS}",
    "curl": r" --retry[ =]",
    "pg_isready": r" (?:-t|--timeout)",
    "Start-Sleep": "",
}
"""The programs that wait without saying so, and the arguments with which they do."""
_INTERPRETERS = ("python", "node", "bash", "sh", "ruby")


def has_waited(call: Step) -> bool:
    """Says whether the call let time pass, by its kind, its words or the log's clock."""
    # A slow edit or read was held up by a person's permission, or by a hook.
    was_slow = call.seconds >= LONG_CALL_SECONDS and call.action in (RUN, OTHER, DELEGATE)
    return was_slow or call.action == POLL or marks.SLEEPS in call.marks


def has_paused(earlier: Step, later: Step) -> bool:
    """Says whether the log's clock shows a wait between two calls."""
    return later.at - earlier.at >= _PAUSE


def marks_of_tool(tool: str) -> tuple[str, ...]:
    """Gives the marks of a tool of which only the name is known, such as `mcp__ci__wait_for_job`."""
    name = tool.rpartition("__")[2].lower()
    if any(word in name for word in _WAITING_WORDS):
        return marks.WAITS, marks.SLEEPS
    return (marks.WAITS,) if any(word in name for word in _ASKING_WORDS) else ()


def marks_of_waiting(
    invocations: list[Invocation], programs: list[str], looks: list[bool], runs_tests: bool
) -> list[str]:
    """Gives a command's marks that have to do with waiting. `programs` are its invocations, spelled out."""
    sleeps = any(map(_sleeps, invocations, programs, looks))
    found = [marks.WAITS] if not runs_tests and (sleeps or _asks(invocations, programs)) else []
    return [*found, marks.SLEEPS] if sleeps else found


def only_asks(program: str) -> bool:
    """Says whether the program fetches the state of something, and does nothing to move it on."""
    name, script, *_ = f"{program} ".split(" ", 2)
    if name == "curl":
        return not re.search(_SENDS_DATA, program)
    own_name = script.rpartition("/")[2] if name.startswith(_INTERPRETERS) else name
    is_named_so = any(word in own_name for word in _ASKING_WORDS) and not own_name.startswith(_ACTING_WORDS)
    return is_named_so or _polls(program)


def _sleeps(invocation: Invocation, program: str, only_looks: bool) -> bool:
    name = invocation.words[0]
    if name in _BLOCKS and re.search(_BLOCKS[name], program):
        return True
    if only_looks:
        # Its arguments are files and patterns, as in `cat watch.log`.
        return False
    if any(word in program for word in _WAITING_WORDS) and re.search(_SAYS_WAIT, program):
        return True
    # A script that is passed on as one argument, as to `ssh` or `python -c`.
    scripts = [word for word in invocation.words if "sleep" in word and name != "git"]
    return any(re.search(r"\bsleep[ (]\d", script) for script in scripts)


def _polls(program: str) -> bool:
    name, verb, *_ = f"{program} ".split(" ", 2)
    if name in _ASKERS or (verb == "status" and name != "git"):
        return True
    return name in _CLIENTS and bool(re.match(_ASKS_FOR_PROGRESS, program))


def _asks(invocations: list[Invocation], programs: list[str]) -> bool:
    if all(it.words[0] == "date" for it in invocations):
        return True
    # Beside another program `date` only stamps its output, and after a pipe `tail` only shortens it.
    return any(
        _polls(program) and it.words[0] != "date" and not (it.is_piped and it.words[0] == "tail")
        for it, program in zip(invocations, programs, strict=True)
    )
