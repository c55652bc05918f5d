"""Sessions and budgets as the rules get them: incomplete, wherever a log's format is not known."""

from tipstaff.model.budgets import Budget
from tipstaff.model.session import Session
from tipstaff.records.budgets import load_budgets
from tipstaff.records.sessions import load_sessions
from tipstaff.records.unknown_logs import unknown_logs
from tipstaff.workspace.context import Context, Record


@Record
def sessions_for_rules(context: Context) -> list[Session]:
    # First, since "no sessions to read" would be untrue.
    for source in {log.source for log in unknown_logs(context)}:
        context.note_gap(source)
    return load_sessions(context)


@Record
def budgets_for_rules(context: Context) -> list[Budget]:
    budgets = load_budgets(context)
    for source in {log.source for log in unknown_logs(context) if log.hides_spend}:
        context.note_gap(source)
    return budgets
