import os

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, Option, QuickCommand
from tipstaff.cli.terminal import print_json, print_table, say, say_wrapped, warn
from tipstaff.errors import worst_exit
from tipstaff.model.prices import dollars
from tipstaff.model.times import format_age
from tipstaff.model.wording import counted, few, with_fix
from tipstaff.records.history import trunk_tips
from tipstaff.views.branches import BranchRow, branch_rows
from tipstaff.workspace.context import Context

_ALL_COMMITS = ("landed", "unknown")
"""The states in which the table counts all of a branch's commits, and not only those that have not landed."""


def run_branches(
    *,
    everything: bool = False,
    as_json: bool = False,
    offline: bool = False,
    now: str | None = None,
    policy: str | None = None,
) -> int:
    context = open_context(now=now, policy=policy, offline=offline)
    rows = branch_rows(context)
    shown = [row for row in rows if everything or row.state != "landed" or row.worktree]
    if as_json:
        print_json(shown)
    elif rows:
        if shown:
            _print_rows(context, shown)
        hidden = len(rows) - len(shown)
        more = f"; --all adds {hidden:,} landed" if hidden else ""
        say_wrapped(counted(len(shown), "branch", "branches") + more, quiet=True)
    else:
        say("there is no branch or worktree besides the trunk")
    for note in context.notes:
        if note.level == "ERROR":
            warn(with_fix(f"{note.subject}: {note.message}", note.fix))
    # Without a tracker or a log, a row lacks only its task or its cost.
    return worst_exit(note.exit_code for note in context.notes if note.subject == "git")


def _print_rows(context: Context, rows: list[BranchRow]) -> None:
    columns: dict[str, list[object]] = {
        "BRANCH": [row.branch for row in rows],
        "STATE": [row.state for row in rows],
        "LAST": [f"{format_age(context.now - row.last_at)} ago" for row in rows],
        "COMMITS": [row.commits if row.state in _ALL_COMMITS else row.unlanded_commits for row in rows],
        "TASK": [row.task or "" for row in rows],
        "TOKENS": [row.tokens or "" for row in rows],
        "EST. USD": [dollars(row.usd, row.unpriced_tokens) if row.tokens else "" for row in rows],
        "WORKTREE": [os.path.relpath(row.worktree) if row.worktree else "" for row in rows],
        "NOTE": [_note(row, trunk_tips(context)[0]) for row in rows],
    }
    filled = {name: cells for name, cells in columns.items() if any(cell != "" for cell in cells)}
    print_table(list(filled), zip(*filled.values(), strict=True))


def _note(row: BranchRow, trunk: str | None) -> str:
    notes = [
        f"{row.reason} as {row.landed_as[:8]}" if row.state == "landed" and row.landed_as else row.reason
    ]
    if row.conflicts:
        notes.append(f"conflicts with {row.base} in {few(row.conflicts)}")
    elif row.base and row.base not in (trunk, row.branch):
        notes.append(f"based on {row.base}")
    if row.stacked_on:
        notes.append(f"stacked on {row.stacked_on}")
    if row.dirty:
        notes.append("uncommitted changes")
    if row.unlanded_commits and not row.pushed:
        notes.append("not pushed")
    return "; ".join(filter(None, notes))


COMMAND = QuickCommand(
    "List branches and worktrees, and whether their work has landed.",
    run_branches,
    (Option("everything", ("--all",), "Landed branches with no worktree too."), JSON, OFFLINE, NOW, POLICY),
)
