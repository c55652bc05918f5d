"""Shows actions as they are taken, and what is still in force."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any, TextIO

from tipstaff.act.action import REMARKS, Action
from tipstaff.act.budget import ActionBudget
from tipstaff.act.commands import still_running
from tipstaff.cli.terminal import drawn, print_json, print_table, say, screen_width, warn
from tipstaff.errors import EXIT_UNAVAILABLE
from tipstaff.model.audit import PARTS, AuditEntry
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import few
from tipstaff.records.past_actions import noticed_reversal
from tipstaff.records.work import work_or_empty
from tipstaff.report.audit import entry_as_object
from tipstaff.report.lines import json_line
from tipstaff.store.audit import load_audit
from tipstaff.system.environment import calling_agent
from tipstaff.workspace.context import Context

_DEFERRED_SHOWN = 5


def as_object(action: Action) -> dict[str, Any]:
    recorded = action.entry if action.status != "planned" else None
    return {
        "action": action.verb,
        "target": action.target,
        "kind": action.kind,
        "reason": action.obstacle or action.cause,
        "status": action.status,
        "cause": action.cause,
        "reach": action.reach or None,
        "id": recorded.id if recorded else None,
        "cycle": recorded.cycle if recorded else None,
    }


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    stream.flush()


def complain(text: str) -> None:
    """Standard error may be as full as the output."""
    try:
        warn(text)
    except OSError:
        _discard(sys.stderr)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


REMARKS.addHandler(_Remarks())


class ActionReport:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.actions: list[Action] = []
        self._deferred: list[str] = []
        self.exit_code = 0
        """Of the output itself."""
        self._screen = None
        if not as_json and (width := screen_width()):
            from tipstaff.report.screens.actions import ActionScreen

            self._screen = ActionScreen(width)

    def add(self, action: Action) -> None:
        self.actions.append(action)
        self._deferred += [action.target] if action.status == "deferred" else []
        if self._as_json:
            self.line(json_line(as_object(action)))
        elif self._screen:
            self._write(sys.stdout.writelines, drawn(self._screen.add(action)))
        elif action.status != "deferred" or len(self._deferred) <= _DEFERRED_SHOWN:
            recorded = f"  ({action.entry.id})" if action.entry and action.status != "planned" else ""
            text = action.obstacle or action.cause
            self.line(
                f"{action.status:<8} {action.verb:<12} {action.target}  {action.kind}: {text}{recorded}"
            )

    def close(self, command: str, advice: str = "") -> None:
        if self._as_json:
            return
        if self._screen:
            self._write(sys.stdout.writelines, drawn(self._screen.close(command, advice)))
            return
        if rest := self._deferred[_DEFERRED_SHOWN:]:
            self.line(f"deferred {len(rest):,} more: {few(rest)}")
        counts = Counter(action.status for action in self.actions)
        totals = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "nothing to do"
        self.line(f"{command}: {totals}" + (f"; {advice}" if advice else ""))

    def line(self, text: str) -> None:
        self._write(say, text)

    def _write(self, write: Callable[[Any], None], text: object) -> None:
        """A lost reader or a full disk must not end a cycle between two actions that go together."""
        try:
            write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            _discard(sys.stdout)
        except OSError as error:
            _discard(sys.stdout)
            self.exit_code = EXIT_UNAVAILABLE
            complain(f"the output is lost ({error.strerror}); going on, see: tipstaff act log")


def print_status(context: Context, as_json: bool) -> None:
    entries = load_audit(context)
    work, now = work_or_empty(context), context.now
    holds = [
        e
        for e in entries
        if e.action == "hold_agent" and e.in_force and not noticed_reversal(e, work, context)
    ]
    held = [*work.pauses, *holds, *work.stops.values()]
    budget = ActionBudget(context.policy, entries)
    actions, redeploys = budget.actions, budget.redeploys
    returns_at = None if actions.left(now) else actions.has_room_at(1, now)
    if as_json:
        figures = {
            "actions_left": actions.left(now),
            "max_actions_per_hour": actions.limit,
            "redeploys_left": redeploys.left(now),
            "max_redeploys_per_day": redeploys.limit,
            "budget_returns_at": format_time(returns_at) if returns_at else None,
        }
        print_json([figures | {"held": list(map(entry_as_object, held))}])
        return
    more = f"; more in {format_age(returns_at - now)}" if returns_at else ""
    say(f"{actions.left(now):,} of {actions.limit:,} actions left in this hour{more}")
    say(f"{redeploys.left(now):,} of {redeploys.limit:,} redeploys left in this day")
    if not held:
        say("act holds nothing")
        return
    rows = [(e.id, e.action, _targets(e), e.kind, format_age(now - e.at)) for e in held]
    print_table(("ID", "ACTION", "TARGET", "KIND", "FOR"), rows)
    if running := [(e, state) for e in entries if not e.imported and (state := still_running(context, e))]:
        for entry, state in running:
            say(f"{entry.action} {entry.target} (action {entry.id}) was cut off, and {state}")
    elif not calling_agent():
        say("to reverse one: tipstaff act undo ID")


def _targets(entry: AuditEntry) -> str:
    members = [member[0] for part in PARTS for member in entry.members(part)]
    return f"{entry.target} ({few(members)})" if members else entry.target
