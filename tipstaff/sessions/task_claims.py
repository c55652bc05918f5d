"""Sees in a tool call that the agent takes a task, or gives it up. That ties spend on the trunk to a task."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tipstaff.sessions.invocations import invocations_in
from tipstaff.sessions.shell import read_shell

TaskClaim = tuple[int, str, bool]
"""When the agent took a task (True) or gave it up, and the id as it wrote it."""

_PROGRAMS = ("bd ", "br ", "backlog", "task-master", "tm ", "tipstaff ")
_VERBS = (" update", " claim", " close", " edit", " set-status", " task.state")
_SUBCOMMAND = (
    r"b[dr](?: -\S+)* (?:update|claim|close)|backlog(?:\.md)? tasks? edit"
    r"|(?:task-master(?:-ai)?|tm) set-status|tipstaff ledger record task\.state"
)
_ID = r"\w[\w./-]*"
_BEADS_ID = r"[A-Za-z]\w*-[\w.-]+"
_STATUS = r"(?i)\w+(?:[ _-]progress)?"
_TAKEN = ("inprogress", "claimed", "running", "hooked")
_TOOLS = ("set_task_status", "task_edit", "beads__update", "beads__claim", "beads__close")


def claims_in_command(command: str, at: int) -> Iterator[TaskClaim]:
    """Yields the time, the task and whether it is taken, for each change of status that a command makes."""
    # `usage` asks this of every command, and hardly any is worth parsing.
    if not (any(map(command.__contains__, _PROGRAMS)) and any(map(command.__contains__, _VERBS))):
        return
    invocations, _ = invocations_in(read_shell(command.strip()))
    for words in (it.words for it in invocations):
        if subcommand := re.match(rf"(?:{_SUBCOMMAND})(?= )", " ".join(words)):
            verb, arguments = subcommand[0].rpartition(" ")[2], words[subcommand[0].count(" ") + 1 :]
            if (task := _task_in(arguments)) and (status := _status_in(verb, arguments)):
                yield at, task, _is_taken(status)


def _task_in(arguments: list[str]) -> str:
    first = [word for word in arguments[:1] if "=" not in word]
    named = _first_match(_ID, [*first, *_values_of(arguments, "--id", "-i", "task")])
    # `bd update --claim ID` and `bd update -s in_progress ID` put the id last.
    return named or _first_match(_BEADS_ID, [word for word in arguments if " " not in word])


def _status_in(verb: str, arguments: list[str]) -> str:
    if verb == "claim" or "--claim" in arguments:
        return "claimed"
    if verb == "close":
        return "closed"
    # As in `task-master set-status 3 done`.
    second = [word for word in arguments[1:2] if "=" not in word and re.fullmatch(_ID, arguments[0])]
    return _first_match(_STATUS, [*second, *_values_of(arguments, "--status", "-s", "state")])


def _values_of(arguments: list[str], *names: str) -> Iterator[str]:
    """Yields the values of these options and keys."""
    for word, following in pairwise([*arguments, ""]):
        name, equals, value = word.partition("=")
        if name in names and (equals or name.startswith("-")):
            yield value if equals else following


def _first_match(pattern: str, words: list[str]) -> str:
    return next((found[0] for word in words if (found := re.match(pattern, word))), "")


def claims_in_call(tool: str, command: str, arguments: object, at: int) -> Iterator[TaskClaim]:
    """Yields the same for any call: a shell command, or a tool of a tracker's MCP server."""
    if command:
        yield from claims_in_command(command, at)
    elif tool.endswith(_TOOLS) and isinstance(arguments, dict):
        task, status = arguments.get("id") or arguments.get("issue_id"), arguments.get("status")
        status = "claimed" if tool.endswith("claim") else "closed" if tool.endswith("close") else status
        if isinstance(task, str | int) and isinstance(status, str):
            yield at, str(task)[:100], _is_taken(status)


def _is_taken(status: str) -> bool:
    return re.sub(r"[ _-]", "", status.lower()) in _TAKEN
