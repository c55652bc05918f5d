"""When a task stays open, whatever a finding says."""

from datetime import datetime

from tipstaff.act.action import Withheld
from tipstaff.act.snapshot import Snapshot
from tipstaff.model.events import time_of
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import few
from tipstaff.model.work import TERMINAL, Task
from tipstaff.records.history import trunk_tips
from tipstaff.records.sources import has_ledger
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context


def require_completable(context: Context, snapshot: Snapshot, task: Task) -> None:
    work, pulls = snapshot.work, snapshot.pulls_by_task.get(task.id, [])
    merged = [pull for pull in pulls if pull.state == "merged" and pull.full_id]
    if not merged:
        raise Withheld("no merged pull request carries its whole id")
    trunk = trunk_tips(context)[0] or "main"
    if not (landed := [pull for pull in merged if pull.base == trunk]):
        raise Withheld(f"{merged[-1].subject} merged into {merged[-1].base}, not into {trunk}")
    if still_open := [pull.subject for pull in pulls if snapshot.pulls[pull.subject].state == "open"]:
        raise Withheld(f"it has more work in {few(still_open)}")
    if parts := [it.id for it in work.tasks.values() if it.parent == task.id and it.state not in TERMINAL]:
        raise Withheld(f"it has unfinished subtasks: {few(parts)}")
    if _last_reopened(context, snapshot, task) >= max(pull.merged_at or pull.opened_at for pull in landed):
        raise Withheld("it was reopened after the merge")


def _last_reopened(context: Context, snapshot: Snapshot, task: Task) -> datetime:
    reopened, was_finished = snapshot.work.reversals.get(("complete_task", task.id), EPOCH), False
    for event in run_store(context).events(f"task/{task.id}") if has_ledger(context) else ():
        if event["event"] == "task.state":
            if was_finished and event["state"] not in TERMINAL:
                reopened = max(reopened, time_of(event))
            was_finished = event["state"] in TERMINAL
    return reopened
