"""Budgets in dollars, and what has been spent against them."""

from collections.abc import Iterable, Sequence
from typing import Annotated, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from tipstaff.model.branches import is_long_lived_name
from tipstaff.model.policy import Policy

SCOPES = ("session", "task", "day")
"""Each has the policy key `budgets.SCOPE_usd`."""
NEARLY_SPENT = 0.8
_AMOUNTS = ("tokens", "cache_read_tokens", "usd", "unpriced_tokens")
# An imported event may hold anything, and one that says `nan` would defeat every budget.
Count = Annotated[int, Meta(ge=0, le=10**15)]
_Dollars = Annotated[float, Meta(ge=0, le=1e12)]


class SpendTotal(Struct, kw_only=True):
    """All that one session has spent so far with one model, on one branch, on one day."""

    session: str
    agent: str
    day: str
    """In UTC, so that every machine agrees on it."""
    branch: str = ""
    task_id: str = ""
    model: str = ""
    tokens: Count = 0
    cache_read_tokens: Count = 0
    usd: _Dollars = 0.0
    unpriced_tokens: Count = 0

    @property
    def key(self) -> str:
        return "\n".join((self.session, self.day, self.branch, self.task_id, self.model))

    def subject(self, scope: str) -> str:
        """Name what it counts towards. Without a task, a branch has the task's budget."""
        return {"session": self.session, "task": self.task_id or self.branch, "day": self.day}[scope]


S = TypeVar("S", bound=SpendTotal)


class Budget(Struct, kw_only=True):
    """One limit, held against one session, task, branch or day. The record `budgets` lists them."""

    scope: str
    subject: str
    limit: float
    origin: str = ""
    """The policy file and line, or the variable, that sets it."""
    set_on: str = ""
    """The trunk's name, if that file is the trunk's."""
    usd: float = 0.0
    unpriced_tokens: int = 0
    unpriced_models: tuple[str, ...] = ()
    is_branch: bool = False

    @property
    def key(self) -> str:
        return f"budgets.{self.scope}_usd"

    @property
    def is_spent(self) -> bool:
        return self._reaches(self.limit)

    @property
    def is_nearly_spent(self) -> bool:
        return self._reaches(self.limit * NEARLY_SPENT)

    def _reaches(self, usd: float) -> bool:
        """Compare with a little slack, since a sum of prices may fall a hair short of its true amount."""
        return round(self.usd - usd, 9) >= 0

    @property
    def holder(self) -> str:
        if self.scope == "task":
            return f"the {'branch' if self.is_branch else 'task'} {self.subject}"
        return (
            "this session" if self.scope == "session" else f"this repository's work on {self.subject} (UTC)"
        )

    @property
    def way_on(self) -> str:
        """What a person does to let the work go on."""
        other_way = {"session": ", or start a new session", "day": ", or wait for midnight UTC"}
        where = f" on the branch {self.set_on}" if self.set_on else ""
        return f"raise {self.key} ({self.origin}){where}{other_way.get(self.scope, '')}"

    @property
    def standing(self) -> str:
        return f"{_amount(self.usd)} of its budget of {_amount(self.limit)}"


def _amount(usd: float) -> str:
    """Format dollars, with more than cents for a small budget."""
    return f"${usd:,.2f}" if usd >= 0.1 or round(usd, 2) == usd else f"${usd:.4f}"


def budget_of(policy: Policy, scope: str, subject: str, rows: Sequence[SpendTotal]) -> Budget:
    """Hold the policy's limit against the rows, which are those that count towards the subject."""
    key = f"budgets.{scope}_usd"
    return Budget(
        scope=scope,
        subject=subject,
        limit=policy[key],
        origin=policy.origin(key),
        usd=round(sum(row.usd for row in rows), 8),
        unpriced_tokens=sum(row.unpriced_tokens for row in rows),
        unpriced_models=tuple(
            sorted({row.model or "an unnamed model" for row in rows if row.unpriced_tokens})
        ),
        is_branch=scope == "task" and not any(row.task_id for row in rows),
    )


def is_shared_branch(branch: str, trunk: str | None) -> bool:
    """Say whether work lands on this branch. It is never done, so a budget would lock it for good."""
    return branch == trunk or is_long_lived_name(branch)


def limited_scopes(policy: Policy) -> list[str]:
    return [scope for scope in SCOPES if f"{scope}_usd" in policy["budgets"]]


def has_shared_budget(policy: Policy) -> bool:
    """Say whether a budget is set that several sessions count towards."""
    return any(scope != "session" for scope in limited_scopes(policy))


def catch_up(known: dict[str, SpendTotal], totals: Iterable[SpendTotal]) -> list[SpendTotal]:
    """Bring one session's rows up to these totals, and give those that changed.

    What is new on a day, with a model, goes to the branch and task of its total. What is known stays put.
    """
    before = dict(known)
    for total in totals:
        earlier = [
            _priced_like(total, it) for it in known.values() if (it.day, it.model) == (total.day, total.model)
        ]
        known |= {row.key: row for row in earlier}
        new = {name: getattr(total, name) - sum(getattr(row, name) for row in earlier) for name in _AMOUNTS}
        if new["tokens"] >= 0 and any(abs(amount) > 1e-7 for amount in new.values()):
            row = known.get(total.key)
            amounts = {it: max(round(new[it] + (getattr(row, it) if row else 0), 8), 0) for it in _AMOUNTS}
            known[total.key] = replace(total, **amounts)
    return [row for key, row in known.items() if row != before.get(key)]


def _priced_like(total: SpendTotal, row: SpendTotal) -> SpendTotal:
    """Give an unpriced row its share of the dollars once its model has a price, or one row pays for all."""
    if total.unpriced_tokens or not 0 < row.unpriced_tokens <= row.tokens <= total.tokens:
        return row
    return replace(row, usd=round(total.usd * row.tokens / total.tokens, 8), unpriced_tokens=0)


def added_up(rows: Iterable[S]) -> list[S]:
    """Add up the rows that have one key."""
    sums: dict[str, S] = {}
    for row in rows:
        if (known := sums.setdefault(row.key, row)) is not row:
            sums[row.key] = replace(
                row, **{name: getattr(row, name) + getattr(known, name) for name in _AMOUNTS}
            )
    return list(sums.values())


def latest_totals(rows: Iterable[S]) -> dict[str, S]:
    """Give the highest row for each key. Rows are running totals, so one may be recorded many times."""
    found: dict[str, S] = {}
    for row in rows:
        known = found.get(row.key)
        if not known or row.tokens + row.cache_read_tokens >= known.tokens + known.cache_read_tokens:
            found[row.key] = row
    return found
