import re
from datetime import datetime, timedelta
from typing import Any

from tipstaff.adapters.agents.source import reads_steps
from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, Option, QuickCommand, choice
from tipstaff.cli.terminal import print_json, say, warn_of
from tipstaff.errors import BadInput, worst_exit
from tipstaff.model.times import parse_time
from tipstaff.records.spend import expenses_by_task
from tipstaff.records.tasks import task_index
from tipstaff.records.unknown_logs import notes_on_unknown_logs
from tipstaff.report.blocks import Prose
from tipstaff.report.usage import usage_as_object, usage_table
from tipstaff.views.usage import GROUPINGS, usage_rows
from tipstaff.workspace.context import Context, Record

SINCE = Option("since", ("--since",), "From this day or time (UTC), or this long ago: 7d, 12h.", "WHEN")

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
# The rows need no session's steps, and of the tasks only titles and states, not their own copy of the spend.
_NOT_NEEDED: dict[Record[Any], Any] = {reads_steps: False, expenses_by_task: {}}


def run_usage(
    *,
    by: str | None = None,
    since: str | None = None,
    until: str | None = None,
    as_json: bool = False,
    offline: bool = False,
    now: str | None = None,
    policy: str | None = None,
) -> int:
    by = None if by is None else choice("--by", by, GROUPINGS)
    context = open_context(now=now, policy=policy, offline=offline, provided=_NOT_NEEDED)
    start, end = parse_bound("--since", since, context.now), parse_bound("--until", until, context.now)
    if start and end and end < start:
        raise BadInput(f"--until {until} is before --since {since}")
    by = by or ("task" if as_json or task_index(context).tasks else "branch")
    rows = usage_rows(context, by, start, end)
    if as_json:
        print_json(usage_as_object(row, by) for row in rows)
    elif rows:
        say(*usage_table(rows, by, context.now))
    else:
        when = " in that time" if start or end else ""
        say(Prose(f"no spend found for this repository{when}, in the agents' logs or in the ledger"))
    code = report_notes(context)
    context.close()
    return code


def report_notes(context: Context) -> int:
    """Says what could not be read, and gives the exit code."""
    warn_of(note for note in context.notes if note.level == "ERROR" or note.kind == "log_lines_unreadable")
    warn_of(notes_on_unknown_logs(context))
    return worst_exit(note.exit_code for note in context.notes)


def parse_bound(option: str, text: str | None, now: datetime) -> datetime | None:
    """Reads the value of `--since` or `--until`. For `--until`, a day counts to its end."""
    if text is None:
        return None
    word = text.strip().lower()
    if ago := re.fullmatch(r"([0-9]{1,4}) ?([mhdw])", word):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    days_back = {"today": 0, "yesterday": 1}.get(word)
    try:
        moment = parse_time(text if days_back is None else f"{now - timedelta(days_back):%Y-%m-%d}")
    except ValueError as error:
        raise BadInput(f"{option}: {error}", fix="or give a day, or an age such as 7d") from None
    is_a_day = not re.search(r":|[0-9]t[0-9]", word)
    return moment + timedelta(days=1, microseconds=-1) if is_a_day and option == "--until" else moment


COMMAND = QuickCommand(
    "Show the tokens and dollars spent in this repository.",
    run_usage,
    (
        Option(
            "by",
            ("--by",),
            f"One of {', '.join(GROUPINGS)}. Left out: task, or with no tracker branch.",
            "KEY",
        ),
        SINCE,
        Option("until", ("--until",), "Up to this time, or to the end of this day.", "WHEN"),
        JSON,
        OFFLINE,
        NOW,
        POLICY,
    ),
    exits_at_once=True,
)
