"""The budgets that are set, each held against what logs and ledger say was spent."""

from collections.abc import Collection, Iterable
from datetime import UTC, timedelta

from msgspec.structs import replace

from tipstaff.adapters.agents.port import moment_of
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.model.budgets import Budget, Spent, added_up, budget_of, catch_up, limited_scopes
from tipstaff.model.work import TERMINAL
from tipstaff.records.inputs import require_budgets
from tipstaff.records.join import task_index
from tipstaff.records.spend import logged_expenses
from tipstaff.store.guard_records import recorded_spend
from tipstaff.store.opening import run_store, skip_if_offline, store_exists, store_url
from tipstaff.workspace.context import Context, Record


@Record
def load_budgets(context: Context) -> list[Budget]:
    """Only those that can still stop someone: of recent sessions, of unfinished work, and today's."""
    policy = require_budgets(context)
    scopes = limited_scopes(policy)
    if set(scopes) - {"session"}:
        skip_if_offline(context)
    from_ledger = store_exists(context) and not (context.offline and store_url())
    recorded = _by("session", recorded_spend(run_store(context)) if from_ledger else ())
    logged = _by("session", _logged(context))
    today = context.now.astimezone(UTC).date()
    rows = [
        row
        for session in recorded.keys() | logged.keys()
        # A log is the better witness, unless part of it is gone or the session went on elsewhere.
        for row in max(logged.get(session, []), recorded.get(session, []), key=_size)
        if row.day <= today.isoformat()
    ]
    yesterday = (today - timedelta(days=1)).isoformat()
    budgets = []
    for scope in scopes:
        groups = _by(scope, rows)
        if scope == "task":
            current = _unfinished(context, groups)
        else:
            since = yesterday if scope == "session" else today.isoformat()
            current = [name for name, group in groups.items() if any(row.day >= since for row in group)]
        budgets += [budget_of(policy, scope, name, groups[name]) for name in sorted(current) if name]
    return budgets


def unrecorded_spend(
    context: Context, recorded: list[Spent], own: str, subjects: Collection[str]
) -> list[Spent]:
    """What other sessions' logs show and the ledger lacks, of those that spent on these tasks or days."""
    known = _by("session", recorded)
    missing = []
    for session, rows in _by("session", _logged(context)).items():
        if session == own or not any(row.day in subjects or row.subject("task") in subjects for row in rows):
            continue
        if session not in known:
            missing += rows
            continue
        # Its hooks have said where it worked. Only the end is missing, as after a kill.
        last = known[session][-1]
        totals = added_up(replace(row, branch=last.branch, task_id=last.task_id) for row in rows)
        missing += catch_up({row.key: row for row in known[session]}, totals)
    return missing


def _logged(context: Context) -> list[Spent]:
    rows = []
    for expense in (it for it in logged_expenses(context) if not it.recorded):
        for part in expense.stretch.by_day():
            cost = prices_of(context).cost(part)
            rows.append(
                Spent(
                    session=expense.session,
                    agent=expense.agent,
                    day=moment_of(part.first_at).date().isoformat(),
                    branch=expense.branch or "",
                    task_id=expense.task or "",
                    model=expense.model,
                    tokens=cost.tokens,
                    cache_read_tokens=cost.cache_read_tokens,
                    usd=cost.usd or 0.0,
                    unpriced_tokens=cost.unpriced_tokens,
                )
            )
    return added_up(rows)


def _by(scope: str, rows: Iterable[Spent]) -> dict[str, list[Spent]]:
    groups: dict[str, list[Spent]] = {}
    for row in rows:
        groups.setdefault(row.subject(scope), []).append(row)
    return groups


def _size(rows: list[Spent]) -> int:
    return sum(row.tokens + row.cache_read_tokens for row in rows)


def _unfinished(context: Context, groups: dict[str, list[Spent]]) -> list[str]:
    """Tasks that are not over, and branches that are still there."""
    if not groups:
        return []
    tasks = task_index(context).tasks
    branches = set(
        (context.repo.ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads") or "").split()
    )
    branches.add(context.repo.branch or "")

    def is_unfinished(name: str) -> bool:
        if not any(row.task_id for row in groups[name]):
            return name in branches
        return name not in tasks or tasks[name].state not in TERMINAL

    return list(filter(is_unfinished, groups))
