import re
import sys
from collections.abc import Iterable
from datetime import datetime, timedelta

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, Option, QuickCommand
from tipstaff.cli.terminal import print_json, print_table, say_wrapped, warn
from tipstaff.errors import BadInput, suggestion, worst_exit
from tipstaff.model.prices import Cost, dollars, total_cost
from tipstaff.model.times import format_age, parse_time
from tipstaff.model.wording import few, with_fix
from tipstaff.records.spend import expenses_by_task
from tipstaff.records.tasks import task_index
from tipstaff.views.usage import GROUPINGS, UsageRow, usage_rows
from tipstaff.workspace.context import Context

ESTIMATES = "Dollars are estimates at list prices, not a bill."
SINCE = Option("since", ("--since",), "From this day or time (UTC), or this long ago: 7d, 12h.", "WHEN")

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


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
    if by is not None and by.lower() not in GROUPINGS:
        raise BadInput(f"--by must be one of {', '.join(GROUPINGS)}, not {by!r}{suggestion(by, GROUPINGS)}")
    context = open_context(now=now, policy=policy, offline=offline)
    start, end = parse_bound("--since", since, context.now), parse_bound("--until", until, context.now)
    if start and end and end < start:
        raise BadInput(f"--until {until} is before --since {since}")
    # Programs read the plain table by task through a pipe, so its columns stay as they are.
    keeps_its_columns = by is None and not sys.stdout.isatty()
    by = by.lower() if by else "task" if as_json or task_index(context).tasks else "branch"
    # The rows need the tasks' titles and states, but not their own minute-by-minute copy of the spend.
    context.provide(expenses_by_task, {})
    rows = usage_rows(context, by, start, end)
    if as_json:
        print_json(row.as_json(by) for row in rows)
    elif rows:
        _print_rows(rows, by, context.now, not (keeps_its_columns and by == "task"))
    else:
        when = " in that time" if start or end else ""
        say_wrapped(f"no spend found for this repository{when}, in the agents' logs or in the ledger")
    context.close()
    return report_notes(context)


def report_notes(context: Context) -> int:
    """Say what could not be read, and give the exit code."""
    for note in context.notes:
        if note.level == "ERROR" or note.kind == "log_lines_unreadable":
            warn(with_fix(f"{note.subject}: {note.message}", note.fix))
    return worst_exit(note.exit_code for note in context.notes)


def parse_bound(option: str, text: str | None, now: datetime) -> datetime | None:
    """A day stands for all of itself, so `--until` takes it to its end."""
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


def _print_rows(rows: list[UsageRow], by: str, now: datetime, with_dollars: bool) -> None:
    costs = [Cost(row.tokens, row.cache_read_tokens, row.usd, row.unpriced_tokens) for row in rows]
    total = total_cost(costs)
    unpriced = sorted({model for row in rows for model in row.unpriced_models})
    columns: dict[str, list[object]] = {
        by.upper(): [*(row.key or "(unattributed)" for row in rows), "total"],
        "TOKENS": [cost.tokens for cost in (*costs, total)],
        "CACHE READS": [cost.cache_read_tokens for cost in (*costs, total)],
    }
    # A ledger names no model. Where nothing else was read, there is nothing to say of dollars.
    has_models = total.usd is not None or bool(unpriced)
    if has_models and not with_dollars:
        cost = dollars(total.usd, total.unpriced_tokens)
        warn(f"in all {cost}, estimated at list prices; --by task shows each task's dollars")
        has_models = False
    if has_models:
        columns |= to_the_right("USD", (dollars(it.usd, it.unpriced_tokens) for it in (*costs, total)))
    if by == "outcome":
        in_dollars = total.usd and not total.unpriced_tokens
        parts = [(cost.usd or 0) if in_dollars else cost.tokens for cost in costs]
        columns |= to_the_right("SHARE", [*(f"{part / (sum(parts) or 1):.0%}" for part in parts), ""])
    if by != "day":
        columns["LAST"] = [*(f"{format_age(now - row.last_at)} ago" for row in rows), ""]
    if by == "task":
        columns["STATE"] = [*(row.state or "" for row in rows), ""]
        columns["TITLE"] = [*(row.title for row in rows), ""]
    print_columns(columns, spare=("STATE", "LAST", "CACHE READS"))
    if has_models:
        say_wrapped(ESTIMATES, quiet=True)
    if has_models and total.unpriced_tokens:
        cause = (
            f"no price for {few(unpriced)}; set one under `prices` in the policy"
            if unpriced
            else "their source names no model"
        )
        unsummed = f"{total.unpriced_tokens:,} tokens are unpriced, and in no sum of dollars: {cause}."
        say_wrapped(unsummed, quiet=True)


def to_the_right(heading: str, cells: Iterable[str]) -> dict[str, list[object]]:
    """A column of text that is aligned as numbers are."""
    cells = list(cells)
    width = max(map(len, [heading, *cells]))
    return {heading.rjust(width): [cell.rjust(width) for cell in cells]}


def print_columns(columns: dict[str, list[object]], spare: tuple[str, ...] = ()) -> None:
    print_table(list(columns), zip(*columns.values(), strict=True), spare)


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
