"""Where the tokens went: the rows of `tipstaff usage`, which the HTML page shows too."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from tipstaff.model.work import Spend, Task
from tipstaff.records.join import task_index
from tipstaff.records.spend import log_spend
from tipstaff.records.work import work_of
from tipstaff.workspace.context import Context


class Usage(Struct):
    task: str | None
    """None for what no task could be found for."""
    tokens: int
    cache_read_tokens: int
    log_tokens: int
    """The part of `tokens` that was read from logs."""
    last_at: datetime
    title: str = ""
    state: str | None = None
    published: bool = False


def usage_rows(context: Context) -> list[Usage]:
    """Costliest first, and the unattributed rest last."""
    tasks = work_of(context).tasks.values()
    # In `work`, a task that a person restarted has only its spend since then.
    as_read, logged = task_index(context).tasks, log_spend(context)
    rows = [
        _row(task, spend) for task in tasks if (spend := (*as_read[task.id].spend, *logged.get(task.id, ())))
    ]
    rows.sort(key=lambda row: (-row.tokens, row.task))
    if rest := logged.get(None):
        rows.append(_row(None, rest))
    return rows


def _row(task: Task | None, spend: Sequence[Spend]) -> Usage:
    row = Usage(
        task.id if task else None,
        sum([entry.tokens for entry in spend]),
        sum([entry.cache_read_tokens for entry in spend]),
        sum([entry.tokens for entry in spend if entry.from_logs]),
        max([entry.at for entry in spend]),
    )
    if task:
        row.title, row.state, row.published = task.title, task.state, task.published_at is not None
    return row
