"""What `usage` does, free of typer."""

from datetime import datetime

from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, QuickCommand
from tipstaff.cli.setting import open_context
from tipstaff.cli.terminal import print_json, print_table, say, warn
from tipstaff.errors import worst_exit
from tipstaff.model.times import format_age
from tipstaff.model.wording import with_fix
from tipstaff.views.usage import Usage, usage_rows


def run_usage(
    *, as_json: bool = False, offline: bool = False, now: str | None = None, policy: str | None = None
) -> int:
    context = open_context(now=now, policy=policy, offline=offline)
    rows = usage_rows(context)
    if as_json:
        print_json(rows)
    elif rows:
        _print_rows(rows, context.now)
    else:
        say("no spend found for this repository in the logs of Claude Code or Codex, or in the ledger")
    for note in context.notes:
        if note.level == "ERROR" or note.kind == "log_lines_unreadable":
            warn(with_fix(f"{note.subject}: {note.message}", note.fix))
    return worst_exit(note.exit_code for note in context.notes)


def _print_rows(rows: list[Usage], now: datetime) -> None:
    cells = [
        (
            row.task or "(unattributed)",
            row.tokens,
            row.cache_read_tokens,
            f"{format_age(now - row.last_at)} ago",
            row.state or "",
            row.title,
        )
        for row in rows
    ]
    total = ("total", sum(row.tokens for row in rows), sum(row.cache_read_tokens for row in rows), "", "", "")
    print_table(("TASK", "TOKENS", "CACHE READS", "LAST", "STATE", "TITLE"), [*cells, total])


USAGE = QuickCommand(
    "Show the tokens spent in this repository, by task.", run_usage, (JSON, OFFLINE, NOW, POLICY)
)
