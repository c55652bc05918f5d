"""What `tipstaff prune` prints."""

import os
from collections.abc import Iterator, Sequence

from tipstaff.model.pruning import PruneRow, size_text
from tipstaff.model.saved import KEPT_FOR
from tipstaff.model.wording import command, counted
from tipstaff.report.blocks import Block, Prose

_VERBS = {"planned": "remove", "done": "removed", "kept": "keep"}
_MOST_PATHS = 8


def row_lines(row: PruneRow) -> Iterator[Block]:
    folder = _shown(row.worktree) if row.worktree else ""
    name = f"{row.branch} and {folder}" if row.branch and folder else row.branch or folder
    yield Prose(f"{_VERBS[row.status]} {name}: {row.reason}" if name else row.reason)
    details = [
        f"saved: {_paths(row.saved)} ({size_text(row.saved_bytes)} with commits)" if row.saved else "",
        f"not saved: {_paths(row.not_saved)}" if row.not_saved else "",
        f"freed: {size_text(row.freed_bytes)}" if row.freed_bytes else "",
    ]
    if any(details):
        yield Prose(f"  {'; '.join(filter(None, details))}", quiet=True)
    if row.saved_id:
        yield f"  {command('tipstaff restore', row.saved_id)}"


def closing_lines(rows: Sequence[PruneRow], unlisted: int, applying: str) -> Iterator[Block]:
    """Sums up. `unlisted` counts the rows that were not shown, and `applying` is the command to carry on."""
    going = [it for it in rows if it.status != "kept"]
    is_plan = any(it.status == "planned" for it in rows)
    if commands := [it.remote_command for it in rows if it.remote_command]:
        which = (
            "those that have landed"
            if all(it.state == "landed" for it in rows if it.remote_command)
            else "them"
        )
        yield Prose(f"Remote branches are never touched. To delete {which}:")
        yield from (f"  {it}" for it in commands)
    branches, worktrees = sum(bool(it.branch) for it in going), sum(bool(it.worktree) for it in going)
    amounts = [counted(branches, "branch", "branches")] * bool(branches)
    amounts += [counted(worktrees, "worktree")] * bool(worktrees)
    parts = [
        f"{' and '.join(amounts)} {'to remove' if is_plan else 'removed'}" if going else "nothing to remove"
    ]
    if freed := sum(it.freed_bytes for it in going):
        parts[0] += f", which {'frees' if is_plan else 'freed'} {size_text(freed)}"
    if kept := len(rows) - len(going):
        parts.append(
            f"{kept:,} kept"
            + (f", {unlisted:,} of them not listed because they have not landed" if unlisted else "")
        )
    yield Prose("; ".join(parts))
    if is_plan and applying:
        yield Prose(f"Each is saved first, with its commits, for {KEPT_FOR.days} days. To do it:")
        yield f"  {applying}"


def way_past_doubt(kept: Sequence[PruneRow]) -> Iterator[Block]:
    """Offers a way on for those that `branches` may list as finished with, though that cannot be shown."""
    if names := [it.branch or it.worktree for it in kept if it.state in ("incomplete", "unknown", "empty")]:
        yield Prose(
            f"If you do not want its commits, name it alone. They are saved for {KEPT_FOR.days} days:"
        )
        yield f"  {command('tipstaff prune --apply', *names)}"


def _shown(folder: str) -> str:
    return min(os.path.relpath(folder), folder, key=len)


def _paths(paths: Sequence[str]) -> str:
    more = len(paths) - _MOST_PATHS
    return ", ".join(paths[:_MOST_PATHS]) + (f" and {more:,} more" if more > 0 else "")
