from collections.abc import Iterator

from tipstaff.api import Budget, Finding, counted, few


def over_budget(budgets: list[Budget]) -> Iterator[Finding]:
    yield from (_spent(budget) for budget in budgets if budget.is_spent)
    unchecked = [budget for budget in budgets if budget.unpriced_tokens and not budget.is_spent]
    for model in sorted({model for budget in unchecked for model in budget.unpriced_models}):
        hit = [budget for budget in unchecked if model in budget.unpriced_models]
        keys, subjects = sorted({budget.key for budget in hit}), [budget.subject for budget in hit]
        names = " and ".join(keys)
        yield Finding(
            kind="budget_unchecked",
            subject=model,
            message=f"its tokens are unpriced, so {names} cannot be checked for {few(subjects)}",
            fix="give the model's price under `prices` in the policy",
            evidence={"budgets": keys, "subjects": subjects},
        )


def _spent(budget: Budget) -> Finding:
    scope = "branch" if budget.is_branch else budget.scope
    unpriced = f", and {counted(budget.unpriced_tokens, 'unpriced token')}" if budget.unpriced_tokens else ""
    return Finding(
        kind="over_budget",
        subject=budget.subject,
        message=f"this {scope} has spent {budget.standing} at list prices{unpriced}",
        fix=f"to let its agents go on, {budget.way_on}",
        evidence={
            "scope": scope,
            "usd": budget.usd,
            "budget_usd": budget.limit,
            "unpriced_tokens": budget.unpriced_tokens,
        },
    )
