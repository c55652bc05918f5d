"""Sees in a tool call that the agent takes a task, or gives it up. That ties spend on the trunk to a task."""

import re
from collections.abc import Iterator

_PROGRAMS = ("bd ", "br ", "backlog", "task-master", "tm ", "tipstaff ")
_COMMAND = (
    r"(?:^|[;&|(\n]|\b(?:npx|bunx|exec|then|do) )\s*(?:\w+=\S*\s+)*(?:[\w.~/-]*/)?"
    r"(?:b[dr](?: -\S+)* (update|claim|close)|backlog(?:\.md)? tasks? (edit)"
    r"|(?:task-master(?:-ai)?|tm) (set-status)"
    r"|tipstaff ledger record (task\.state)) ([^;&|\n]*)"
)
_ID = r"""(?:^(?!\w+=)|--id[= ]|(?<!\S)-i |\btask=)["']?(\w[\w./-]*)"""
_STATUS = r"""(?:--status[= ]|(?<!\S)-s |\bstate=|^[\w.-]+ (?=\w))["']?(\w+(?:[ _-]progress)?)"""
_TAKEN = ("inprogress", "claimed", "running", "hooked")
_TOOLS = ("set_task_status", "task_edit", "beads__update", "beads__claim", "beads__close")


def claims_in_command(command: str, at: int) -> Iterator[tuple[int, str, bool]]:
    for program in _PROGRAMS:
        if program in command:
            break
    else:
        return
    for match in re.finditer(_COMMAND, command[:2000]):
        verb, rest = next(filter(None, match.groups())), match[5]
        status = re.search(_STATUS, rest, re.IGNORECASE)
        word = "claimed" if verb == "claim" or "--claim" in rest else "closed" if verb == "close" else ""
        # `bd update --claim ID` and `bd update -s in_progress ID` put the id last.
        named = re.search(_ID, rest) or re.search(r"(?<!\S)([A-Za-z]\w*-[\w.-]+)", rest)
        if named and (word or status):
            yield at, named[1], _is_taken(word or (status[1] if status else ""))


def claims_in_tool(tool: str, task: object, status: object, at: int) -> Iterator[tuple[int, str, bool]]:
    """For the trackers' MCP servers."""
    if tool.endswith(_TOOLS) and isinstance(task, str | int):
        word = "claimed" if tool.endswith("claim") else "closed" if tool.endswith("close") else status
        if isinstance(word, str):
            yield at, str(task)[:100], _is_taken(word)


def claims_in_call(tool: str, command: str, arguments: object, at: int) -> Iterator[tuple[int, str, bool]]:
    if command:
        yield from claims_in_command(command, at)
    elif isinstance(arguments, dict):
        task = arguments.get("id") or arguments.get("issue_id")
        yield from claims_in_tool(tool, task, arguments.get("status"), at)


def _is_taken(status: str) -> bool:
    return re.sub(r"[ _-]", "", status.lower()) in _TAKEN
