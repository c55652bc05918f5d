"""What the dollars bought, and where the tokens went."""

from datetime import timedelta
from typing import Any

from tipstaff.model.prices import dollars
from tipstaff.report.html.words import rounded, tone
from tipstaff.views.page import Page
from tipstaff.views.usage import UsageRow

_OUTCOMES = {
    "landed": "landed",
    "active": "in flight",
    "stranded": "stranded",
    "reverted": "landed, and taken out",
    "trunk": "spent on the trunk",
    "unknown": "not known",
}
_TASKS = {
    "bad": "on troubled tasks",
    "good": "on published work",
    "busy": "on other tasks",
    "plain": "on no task",
}
_DAYS = 30


def gather_dollars(page: Page) -> dict[str, Any] | None:
    by_day = {row.key: row for row in page.usage("day")}
    if not any(row.usd for row in by_day.values()):
        return None
    last = max(row.last_at for row in by_day.values() if row.usd).date()
    days = [last - timedelta(back) for back in reversed(range(_DAYS))]
    return {
        "total": sum(row.usd or 0 for row in by_day.values()),
        "unpriced": sum(row.unpriced_tokens for row in by_day.values()),
        "outcomes": [
            (tone(row.key), row.usd, dollars(row.usd), _OUTCOMES[row.key or "unknown"])
            for row in page.usage("outcome")
            if row.usd
        ],
        "days": [(day, (row.usd or 0) if (row := by_day.get(day.isoformat())) else 0) for day in days],
        "earlier": sum(row.usd or 0 for key, row in by_day.items() if str(key) < days[0].isoformat()),
    }


def gather_tokens(page: Page) -> dict[str, Any] | None:
    rows = sorted(page.usage("task"), key=lambda row: -row.tokens)
    if not any(row.key and row.tokens for row in rows):
        return None

    def colour(row: UsageRow) -> str:
        if row.key is None:
            return "plain"
        return "bad" if row.key in page.trouble else "good" if row.published else "busy"

    sums = {name: sum(row.tokens for row in rows if colour(row) == name) for name in _TASKS}
    shares = [(name, tokens, rounded(tokens), _TASKS[name]) for name, tokens in sums.items() if tokens]
    return {"rows": rows, "shares": shares, "colour": colour}
