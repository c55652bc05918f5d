"""The budgets that apply to a worktree, with what the ledger and the logs say was spent against each."""

import sys
from collections.abc import Sequence
from datetime import UTC

from msgspec.structs import replace

from tipstaff.git.branch_names import BranchNames, HeldName
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.guard.ledger_view import LedgerView, guard_store, local_context, recorded_totals
from tipstaff.guard.spend_owners import SpendTarget
from tipstaff.model.budgets import (
    Budget,
    SpendTotal,
    budget_of,
    is_shared_branch,
    latest_totals,
    limited_scopes,
)
from tipstaff.model.spend_reports import SpendReport, usd_before
from tipstaff.store import guard_records
from tipstaff.store.opening import store_exists
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name


def budgets_at(
    context: Context,
    ledger: LedgerView | None,
    target: SpendTarget,
    trunk: str | None,
    session: str,
    unrecorded: Sequence[SpendTotal],
) -> list[Budget]:
    """Give the budgets of the session, the target and today, with what was spent against each."""
    subjects = {"session": session, "task": target.task or target.branch, "day": _today(context)}
    budgets = []
    for scope in limited_scopes(context.policy):
        if scope == "task" and not target.task and is_shared_branch(target.branch, trunk):
            continue
        if subject := subjects[scope]:
            recorded = (
                recorded_totals(context, ledger, scope, subject) if ledger and scope != "session" else []
            )
            rows = [
                it for it in latest_totals([*recorded, *unrecorded]).values() if it.subject(scope) == subject
            ]
            budget = budget_of(context.policy, scope, subject, rows)
            if scope == "task" and not target.task:
                budget = replace(budget, is_branch=True)
                budget = _of_this_branch(context, budget, unrecorded) if ledger else budget
            budgets.append(budget)
    return budgets


def _of_this_branch(context: Context, budget: Budget, unrecorded: Sequence[SpendTotal]) -> Budget:
    """Add what a branch spent under its former names, and take off what an earlier one of its name did."""
    usd = budget.usd
    for held in _names_of(context, budget.subject):
        if held.since or held.until:
            stored = (
                guard_records.spend_reports(guard_store(context), holding=held.name)
                if store_exists(context)
                else []
            )
            waiting = [(sys.maxsize, it) for it in unrecorded if isinstance(it, SpendReport)]
            reports = [dated for dated in (*stored, *waiting) if dated[1].subject("task") == held.name]
            usd += usd_before(reports, held.until or 0) - usd_before(reports, held.since or 0)
    return replace(budget, usd=max(round(usd, 8), 0))


def _names_of(context: Context, branch: str) -> list[HeldName]:
    """Read HEAD's reflog, which may be long, only when the branch has moved."""
    repo = context.repo
    key = ascii((branch, reflog_entries(repo.common_dir, f"refs/heads/{branch}")[-1:]))
    name = cache_name("names", repo.root)
    return context.cache.memo(name, key, list[HeldName], lambda: BranchNames(repo).held_by(branch))


def spent_without_hooks(context: Context, target: SpendTarget, session: str = "") -> list[SpendReport]:
    """Give what other sessions' logs show for the target or today, and the ledger lacks."""
    # It reads every log and tracker, which a session does only once.
    from tipstaff.records.budgets import unrecorded_spend

    recorded = guard_records.spend_reports(guard_store(context)) if store_exists(context) else []
    names = [target.task] if target.task else [it.name for it in _names_of(context, target.branch)]
    subjects = [*names, _today(context)]
    return unrecorded_spend(local_context(context), recorded, session, subjects)


def _today(context: Context) -> str:
    return context.now.astimezone(UTC).date().isoformat()
