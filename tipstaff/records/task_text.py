"""A task's description, which is read only when it is asked for."""

from contextlib import suppress

from tipstaff.errors import ParseError, TipstaffError
from tipstaff.model.work import Task
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context


def task_text(context: Context, task: Task) -> str:
    """Empty where its source keeps none, or it cannot be read."""
    for state in read_sources(context):
        if state.name == task.source and (text_of := getattr(state.source, "text_of", None)):
            with suppress(ParseError, TipstaffError):
                return str(text_of(task))
    return ""
