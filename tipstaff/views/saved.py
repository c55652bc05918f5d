"""What `prune` and the guard have saved, and which save a name stands for."""

from datetime import datetime
from typing import Any

from tipstaff.errors import BadInput, suggestion
from tipstaff.model.saved import KEPT_FOR, SavedWork
from tipstaff.model.times import format_time
from tipstaff.model.wording import command, few
from tipstaff.tidy.store import SavedStore


def restore_command(work: SavedWork) -> str:
    return command("tipstaff restore", work.id)


def saved_row(work: SavedWork) -> dict[str, Any]:
    return {
        "id": work.id,
        "at": format_time(work.at),
        "branch": work.branch,
        "reason": work.reason,
        "paths": work.paths,
        "tip": work.tip or None,
        "worktree": work.worktree,
        "other_commits": list(work.other_commits),
        "stashes": [it.message for it in work.stashes],
        "bytes": work.size,
        "left_out": [{"path": it.path, "cause": it.cause} for it in work.left_out],
        "sessions": list(work.sessions),
        "expires_at": format_time(work.expires_at),
        "command": restore_command(work),
    }


def saves_named(store: SavedStore, name: str, now: datetime) -> list[SavedWork]:
    """Finds the save with this id or start of one, or all those of a branch, newest first."""
    ids = [it for it in store.ids() if name and it.startswith(name)]
    if name not in ids:
        saves = store.listing(now).saves
        if of_branch := [it for it in saves if it.branch == name]:
            return of_branch
        if not ids:
            near = suggestion(name, {it.branch for it in saves if it.branch})
            message = f"no save of the last {KEPT_FOR.days} days has the id or branch {name}{near}"
            raise BadInput(message, fix="tipstaff restore")
        if len(ids) > 1:
            raise BadInput(f"{name} starts more than one id: {few(ids)}", fix="tipstaff restore")
    work = store.load(ids[0])
    if work.expires_at <= now:
        raise BadInput(f"{work.id} expired at {format_time(work.expires_at)}", fix="tipstaff restore")
    return [work]
