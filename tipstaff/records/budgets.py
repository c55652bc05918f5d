"""The budgets that are set, each held against what logs and ledger say was spent."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, timedelta

from msgspec.structs import replace

from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.registry import agent_named
from tipstaff.adapters.agents.session_costs import report_of, uncounted
from tipstaff.adapters.agents.turns import TurnBatch, counted_turns
from tipstaff.errors import Skip
from tipstaff.git.branch_names import BranchNames, HeldName
from tipstaff.git.checkouts import is_detached
from tipstaff.git.references import LOCAL, list_references
from tipstaff.model.budgets import (
    Budget,
    SpendTotal,
    budget_of,
    is_shared_branch,
    latest_totals,
    limited_scopes,
)
from tipstaff.model.spend_reports import (
    DatedReport,
    SpendReport,
    counted_in,
    new_reports,
    running_total,
    totals_of,
)
from tipstaff.model.times import moment_of
from tipstaff.model.work import TERMINAL
from tipstaff.records.expense import Expense
from tipstaff.records.spend import expenses_in_logs, logged_expenses
from tipstaff.records.tasks import task_index
from tipstaff.store.opening import skip_if_offline
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk_policy import trunk_policy


@Record
def load_budgets(context: Context) -> list[Budget]:
    """Gives those that can still stop someone: of recent sessions, of unfinished work, and today's."""
    # The guard goes by the trunk's policy, so that is the one to report on.
    trunk = trunk_policy(context)
    policy = context.policy if context.policy_file else trunk.policy
    if not (scopes := limited_scopes(policy)):
        raise Skip("no budget is set; the policy's `budgets` takes session_usd, task_usd and day_usd")
    if set(scopes) - {"session"}:
        skip_if_offline(context)
    today = context.now.astimezone(UTC).date()
    expenses = logged_expenses(context)
    yesterday = (today - timedelta(days=1)).isoformat()

    def rows_of(counted: Iterable[Expense]) -> list[SpendReport]:
        return [row for row, _ in _by_day(context, counted) if row.day <= today.isoformat()]

    rows = rows_of(expenses) if set(scopes) - {"task"} else []
    budgets = []
    for scope in scopes:
        groups = _by(scope, rows_of(_of_present_branches(context, expenses)) if scope == "task" else rows)
        if scope == "task":
            # A branch that another machine is working on may never have been pushed.
            idle_since = context.now - policy.minutes("judgement.stranded_minutes")
            away = {it.branch for it in expenses if it.elsewhere and it.last_at >= idle_since}
            current = _unfinished(context, groups, away, trunk.name)
        else:
            since = yesterday if scope == "session" else today.isoformat()
            current = [name for name, group in groups.items() if any(row.day >= since for row in group)]
        budgets += [budget_of(policy, scope, name, groups[name]) for name in sorted(current) if name]
    return budgets if context.policy_file else list(map(trunk.located, budgets))


def _of_present_branches(context: Context, expenses: Iterable[Expense]) -> Iterator[Expense]:
    """Gives spend to the present name of its branch, and leaves out that of an earlier branch of one name."""
    names = BranchNames(context.repo)
    holders: dict[str | None, list[tuple[str, HeldName]]] = {}
    for reference in list_references(context.repo.common_dir, LOCAL):
        for held in names.held_by(reference.branch):
            holders.setdefault(held.name, []).append((reference.branch, held))
    for expense in expenses:
        if expense.task or expense.reported_task or (name := _branch_of(expense)) not in holders:
            yield expense
            continue
        for branch, held in holders[name]:
            if piece := expense.batch.between(held.since, held.until):
                piece = replace(piece, origin=replace(piece.origin, branch=branch))
                yield replace(expense, batch=piece, branch=branch)


def _branch_of(expense: Expense) -> str | None:
    """Names the branch that pays. For a subagent with no task that is its parent's, which its log names."""
    origin = expense.batch.origin
    is_helping = origin.in_subagent and not expense.task and origin.branch and not is_detached(origin.branch)
    return origin.branch if is_helping and agent_named(expense.agent).logs_every_branch else expense.branch


def unrecorded_spend(
    context: Context, recorded: list[DatedReport], own: str, subjects: Collection[str]
) -> list[SpendReport]:
    """What other sessions' logs show and the ledger lacks, of those that spent on these tasks or days."""
    known: dict[str, list[DatedReport]] = {}
    for dated in recorded:
        known.setdefault(dated[1].session, []).append(dated)
    logged: dict[str, list[tuple[SpendReport, TurnBatch]]] = {}
    for row, batch in _by_day(context, expenses_in_logs(context)):
        logged.setdefault(row.session, []).append((row, batch))
    missing = []
    for session, days in logged.items():
        if session == own or not any(it.day in subjects or it.subject("task") in subjects for it, _ in days):
            continue
        parts = [replace(row, turns=counted_turns(batch)) for row, batch in days]
        if not (reports := known.get(session)):
            missing += totals_of(parts)
            continue
        # Its hooks have said where it worked. Only the end is missing, as after a kill or a resume elsewhere.
        last = reports[-1][1]
        totals = totals_of([replace(it, branch=last.branch, task_id=last.task_id) for it in parts])
        rows = latest_totals(running_total(report) for _, report in reports)
        counted = counted_in(reports, totals)
        elsewhere = [
            report_of(context, new, row)
            for row, batch in days
            if row.branch not in ("", last.branch) and (new := uncounted(batch, counted))
        ]
        missing += new_reports(rows, counted, totals, elsewhere)
    return missing


def _by_day(context: Context, expenses: Iterable[Expense]) -> Iterator[tuple[SpendReport, TurnBatch]]:
    for expense in expenses:
        for part in expense.batch.by_day():
            cost = expense.recorded or prices_of(context).cost(part)
            row = SpendReport(
                session=expense.session,
                agent=expense.agent,
                day=moment_of(part.first_at).date().isoformat(),
                branch=_branch_of(expense) or "",
                task_id=expense.task or expense.reported_task,
                model=expense.model,
                tokens=cost.tokens,
                cache_read_tokens=cost.cache_read_tokens,
                usd=cost.usd or 0.0,
                unpriced_tokens=cost.unpriced_tokens,
            )
            yield row, part


def _by(scope: str, rows: Iterable[SpendTotal]) -> dict[str, list[SpendTotal]]:
    groups: dict[str, list[SpendTotal]] = {}
    for row in rows:
        groups.setdefault(row.subject(scope), []).append(row)
    return groups


def _unfinished(
    context: Context, groups: dict[str, list[SpendTotal]], away: set[str | None], trunk: str | None
) -> list[str]:
    """Gives the tasks that are not over, and the branches that are still there and are meant to land."""
    if not groups:
        return []
    tasks = task_index(context).tasks
    branches = {it.branch for it in list_references(context.repo.common_dir, LOCAL)}
    branches.add(context.repo.branch or "")

    def is_unfinished(name: str) -> bool:
        if not any(row.task_id for row in groups[name]):
            return (name in branches or name in away) and not is_shared_branch(name, trunk)
        return name not in tasks or tasks[name].state not in TERMINAL

    return list(filter(is_unfinished, groups))
