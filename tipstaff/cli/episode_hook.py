"""Episodes at Claude Code's start, end and compaction hooks."""

import os
import sys
from typing import Any

from tipstaff.cli.briefing_output import print_briefing
from tipstaff.cli.knowledge_output import print_outcome
from tipstaff.cli.setting import change_folder, open_context
from tipstaff.cli.terminal import explain, say, warn
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.jsonl import parse_object
from tipstaff.formats.text import decode
from tipstaff.knowledge import boundary
from tipstaff.knowledge.episodes import calling_agent
from tipstaff.views.briefing import gather


def run_hook(step: str, policy: str | None) -> None:
    """A fault is told on standard error, and never blocks the agent."""
    try:
        event = _read_event()
        if isinstance(folder := event.get("cwd"), str) and os.path.isdir(folder):
            change_folder(folder)
        session = event.get("session_id")
        # Even a nameless agent must not end the episode of one that has a name.
        agent = session if isinstance(session, str) and session else calling_agent() or "unknown"
        context = open_context(policy=policy, offline=True)
        print_outcome(context.repo, boundary.STEPS[step](context, agent), as_json=False)
        # Claude Code gives the agent what this one hook prints.
        if step == "start":
            print_briefing(context, gather(context, agent))
            say('To keep a decision for review: tipstaff knowledge note "TEXT" (--class lesson for a lesson)')
    except Exception as error:
        explain(error)


def _read_event() -> dict[str, Any]:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    try:
        return parse_object(decode(sys.stdin.buffer.read(limits.DOCUMENT_BYTES)).encode(), 1)
    except ParseError as error:
        warn(f"the hook's input was left out: {error.cause}")
        return {}
