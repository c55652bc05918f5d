"""Reads Codex's items: its own account of each command, edit and MCP call.

They are all that a stream has, and all that a log says of the calls that a script makes.
"""

from typing import Any

import msgspec

from tipstaff.adapters.agents import patches
from tipstaff.adapters.agents.codex_rows import Item, Payload, arguments_of, command_of_item
from tipstaff.adapters.agents.rows import canonical, text_at, text_of
from tipstaff.model.session import DELEGATE, EDIT, OTHER, POLL, READ, RUN, Step
from tipstaff.sessions.steps import call_step

# A log spells them in the first way, and a stream in the second.
_COMMAND = ("CommandExecution", "command_execution")
_EDIT = ("FileChange", "file_change")
_MCP_CALL = ("McpToolCall", "mcp_tool_call")
_KILLED = -1


def called_by_script(event: Payload, is_scripting: bool) -> Item | None:
    """Gives the call that this event reports, if a script made it. The model's own calls have other rows.

    `is_scripting` says that the model's last call was a script, so that the form of the id need not tell.
    """
    item = event.item if event.type == "item_completed" else _legacy_item(event)
    is_call = item and item.type in (*_COMMAND, *_EDIT, *_MCP_CALL, "ImageView")
    return item if item and is_call and (is_scripting or (item.id or "").startswith("exec-")) else None


def _legacy_item(event: Payload) -> Item | None:
    """Where `history_mode` is `legacy`, edits and MCP calls have these events, and commands have none."""
    if event.type == "patch_apply_end":
        status = "completed" if event.success else "failed"
        return Item("FileChange", id=event.call_id, status=status, changes=event.changes, stderr=event.stderr)
    if event.type != "mcp_tool_call_end":
        return None
    call, outcome = arguments_of(event.invocation), arguments_of(event.result)
    result = arguments_of(outcome.get("Ok"))
    return Item(
        "McpToolCall",
        id=event.call_id,
        status="failed" if "Err" in outcome or result.get("isError") else "completed",
        server=call.get("server"),
        tool=call.get("tool"),
        arguments=call.get("arguments"),
        result=result,
        error=outcome.get("Err"),
        duration=event.duration,
    )


def step_of(item: Item, number: int) -> Step | None:
    """Gives None for an item that is no call. `number` tells apart calls whose arguments are left out."""
    if item.type in _COMMAND:
        command = command_of_item(item)
        identity = f"{item.cwd} {command}".encode(errors="replace")
        return call_step("exec_command", RUN, identity, command, folder=_path_of(text_of(item.cwd)))
    if item.type in _EDIT:
        return _edit_step(item.changes, number)
    if item.type in _MCP_CALL:
        return call_step(mcp_tool(item), OTHER, canonical(arguments_of(item.arguments)))
    if item.type == "ImageView":
        # The picture is left out, and may have changed.
        return call_step("view_image", READ, b"%d" % number)
    if item.type == "collab_tool_call":
        return call_step(text_of(item.tool), POLL if item.tool == "wait" else DELEGATE, b"%d" % number)
    return None


def _path_of(folder: str) -> str:
    """Takes a folder as a path or as a `file:` URL."""
    if not (folder.startswith("file://") and "%" in folder):
        return folder.removeprefix("file://")
    from urllib.parse import unquote  # The guard seldom needs it.

    return unquote(folder.removeprefix("file://"))


def mcp_tool(item: Item) -> str:
    return f"mcp__{item.server}__{item.tool}" if item.type in _MCP_CALL else ""


def _edit_step(changes: Any, number: int) -> Step:
    if isinstance(changes, dict):
        files = {path: _diff(arguments_of(change)) for path, change in changes.items()}
        return patches.edit_step(tuple(files), "\n".join(files.values()), canonical(changes))
    # A stream names the files, and not what was changed in them. So no two edits look alike.
    listed = changes if isinstance(changes, list) else []
    paths = tuple(filter(None, (text_at(arguments_of(change), "path") for change in listed)))
    return call_step("apply_patch", EDIT, b"%d" % number, "", paths, str(number), str(number))


def _diff(change: dict[str, Any]) -> str:
    sign = "-" if change.get("type") == "delete" else "+"
    whole = (sign + line for line in text_at(change, "content").splitlines())
    return text_at(change, "unified_diff") or "\n".join(whole)


def output_of(item: Item) -> str:
    if item.type in _MCP_CALL:
        # With its pictures, since screenshots may differ in nothing else.
        return msgspec.json.encode([item.result, item.error]).decode()
    return text_of(item.aggregated_output or item.stderr)


def has_failed(item: Item) -> bool:
    return item.status == "failed" or bool(item.exit_code)


def was_stopped(item: Item) -> bool:
    """Says whether the call was not approved, or Codex ended its process."""
    never_ran = item.type in _COMMAND and item.status == "failed" and item.exit_code is None
    was_killed = item.exit_code == _KILLED and bool(item.process_id)
    return item.status == "declined" or (never_ran and not item.aggregated_output) or was_killed


def throws(item: Item) -> bool:
    """Says whether the call throws in its script. A command that ran does not, whatever its exit code."""
    went_wrong = has_failed(item) or was_stopped(item)
    return went_wrong and not item.process_id and not item.result
