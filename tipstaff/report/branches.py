"""The table of `tipstaff branches`."""

import os
from collections.abc import Iterator
from datetime import datetime

from tipstaff.model.prices import dollars
from tipstaff.model.times import format_age
from tipstaff.model.wording import counted, few
from tipstaff.report.blocks import Block, Columns, Prose, RowStep, Table, table_of
from tipstaff.views.branches import BranchRow

_ALL_COMMITS = ("landed", "unknown")
"""The states in which the table counts all of a branch's commits, and not only those that have not landed."""


def branch_table(rows: list[BranchRow], hidden: int, trunk: str | None, now: datetime) -> Iterator[Block]:
    if rows:
        yield _table(rows, trunk, now)
    more = f"; --all adds {hidden:,} landed" if hidden else ""
    yield Prose(counted(len(rows), "branch", "branches") + more, quiet=True)


def _table(rows: list[BranchRow], trunk: str | None, now: datetime) -> Table:
    columns: Columns = {
        "BRANCH": [row.branch for row in rows],
        "STATE": [row.state for row in rows],
        "LAST": [f"{format_age(now - row.last_at)} ago" for row in rows],
        "TESTS": [row.tests for row in rows],
        "COMMITS": [row.commits if row.state in _ALL_COMMITS else row.unlanded_commits for row in rows],
        "TASK": [row.task or "" for row in rows],
        "TOKENS": [row.tokens or "" for row in rows],
        "EST. USD": [dollars(row.usd, row.unpriced_tokens) if row.tokens else "" for row in rows],
        "WORKTREE": [os.path.relpath(row.worktree) if row.worktree else "" for row in rows],
        "NOTE": [_note(row, trunk) for row in rows],
    }
    filled = {name: cells for name, cells in columns.items() if any(cell != "" for cell in cells)}
    return table_of(filled, steps=[RowStep(row.next, row.next_reason, row.command) for row in rows])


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
    return "; ".join(filter(None, (*notes, *row.test_notes)))
