"""What `guard` does, free of typer."""

import os
import sys
from typing import Any

import msgspec

from tipstaff.cli.quick import JSON, Option, QuickCommand
from tipstaff.cli.setting import change_folder, open_context
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_OK, EXIT_REFUSED, worst_exit
from tipstaff.guard.allowed_calls import is_allowed
from tipstaff.workspace.context import Context

_CLAUDE_BLOCKS = 2


def run_guard(as_json: bool = False, claude: bool = False, agent: str | None = None) -> int:
    agent = agent or os.environ.get("TIPSTAFF_AGENT") or None
    if claude:
        return _guard_tool_call(agent)
    from tipstaff.guard.decision import guard

    context = _nearby()
    answer = guard(context, agent)
    errors = [note for note in context.notes if note.level == "ERROR"]
    for note in errors:
        warn(f"{note.subject}: {note.message}")
    if as_json:
        print_json([msgspec.structs.asdict(answer) | {"blocked": answer.blocked}])
    elif answer.blocked:
        say(answer.reason + (f"  fix: tipstaff act undo {answer.action_id}" if answer.action_id else ""))
    elif not errors:
        say(f"{answer.task} may go on" if answer.task else "nothing here is stopped or held")
    return EXIT_REFUSED if answer.blocked else worst_exit(note.exit_code for note in errors)


def _nearby() -> Context:
    """A hub or a forge is not listed, and is asked only about what `act` did there."""
    context = open_context()
    context.sources = [source for source in context.sources if source.reach != "network"]
    return context


def _guard_tool_call(agent: str | None) -> int:
    try:
        call = msgspec.json.decode(sys.stdin.buffer.read(), type=dict[str, Any])
        if is_allowed(call):
            return EXIT_OK
        from tipstaff.guard.decision import guard

        if call.get("cwd"):
            change_folder(call["cwd"])
        answer = guard(_nearby(), agent)
    except Exception as error:
        warn(f"guard could not check, so the call goes ahead: {error}")
        return EXIT_OK
    if answer.blocked:
        warn(answer.instruction)
    return _CLAUDE_BLOCKS if answer.blocked else EXIT_OK


GUARD = QuickCommand(
    "Say whether work here must stop. Exits 15 if this branch's task is stopped or its agent held.",
    run_guard,
    (
        Option("agent", ("--agent",), "Who asks; else $TIPSTAFF_AGENT, else the task's owner.", "NAME"),
        Option("claude", ("--claude",), "Answer a Claude Code PreToolUse hook."),
        JSON,
    ),
)
