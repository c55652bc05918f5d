"""The words of `tipstaff status`, which a terminal and a pipe share."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tipstaff.model.budgets import Budget
from tipstaff.model.prices import dollars
from tipstaff.model.tested import Tested
from tipstaff.model.times import format_age
from tipstaff.model.wording import counted
from tipstaff.report.guard_saves import describe_save, save_as_object, save_label, way_back
from tipstaff.views.guard_saves import GuardSave
from tipstaff.views.status import STUCK, Status, StatusItem, Worker


class Row(Struct):
    label: str
    subject: str
    text: str
    budget: Budget | None = None
    stands_alone: bool = False
    """Whether it has more to say than a shared line could."""
    command: str = ""
    """A screen never cuts it, and a pipe gets it last."""


class Section(Struct):
    heading: str
    rows: list[Row]
    if_empty: str = ""
    is_by_kind: bool = False
    """Whether rows with one label may share a line."""
    most: int = 20
    """Of the rows that a screen shows, however tall it is."""


def sections(status: Status) -> list[Section]:
    nobody, nothing = ("none known",) * 2 if status.errors else ("nobody", "nothing")
    unread = [Row("error", it.subject, it.message) for it in status.errors]
    unread += [Row("skipped", name, "`tipstaff sources` says why") for name in status.skipped]
    tests = [_tested(it, status) for it in status.tests]
    saved = [_saved(it, status) for it in status.saved]
    return [
        Section("Working", [_worker(it, status) for it in status.working], nobody),
        Section("Stuck or stopped", list(map(_item, status.stuck)), nobody, is_by_kind=True),
        Section("Spend, estimated at list prices", list(_spend(status)), most=5),
        Section("Waiting for a person", list(map(_item, status.waiting)), nothing, is_by_kind=True),
        *([Section("Saved by the guard", saved, most=5)] if saved else []),
        *([Section("Tests", tests, is_by_kind=True)] if tests else []),
        *([Section("Verdicts", list(map(_item, status.verdicts)), most=5)] if status.verdicts else []),
        *([Section("Not read", unread, is_by_kind=True)] if unread else []),
    ]


def status_lines(status: Status) -> Iterator[str]:
    """Renders every row whole, for a pipe."""
    for section in sections(status):
        yield f"{section.heading}:" + ("" if section.rows else f" {section.if_empty}")
        for row in section.rows:
            yield "  " + "  ".join(filter(None, (row.label, row.subject, row.text, row.command)))


def status_as_object(status: Status) -> dict[str, Any]:
    budgets = [
        {"scope": _scope(it), "subject": it.subject, "usd": it.usd, "budget_usd": it.limit}
        | {"unpriced_tokens": it.unpriced_tokens}
        for it in status.budgets
    ]
    tests = [
        {
            "branch": it.branch,
            "tested": it.state,
            "tested_by": it.by,
            "flaky": it.is_flaky,
            "test_notes": it.notes,
        }
        | {"tested_at": it.at and it.at.replace(microsecond=0)}
        for it in status.tests
    ]
    names = ("at", "working", "stuck", "today", "waiting", "verdicts", "errors", "skipped")
    more = {"budgets": budgets, "tests": tests, "saved": list(map(save_as_object, status.saved))}
    return {name: getattr(status, name) for name in names} | more


def _worker(worker: Worker, status: Status) -> Row:
    title = f'"{worker.title}"' if worker.title else ""
    if worker.session:
        parts = [
            f"{worker.task} {title}".strip() if worker.task else f"on {worker.branch}" * bool(worker.branch),
            f"{format_age(status.at - (worker.last_at or status.at))} ago",
            dollars(worker.usd, worker.unpriced_tokens),
        ]
    else:
        age = f" for {format_age(status.at - worker.since)}" if worker.since else ""
        parts = [title, worker.state + age]
    return Row(
        worker.agent or "(no owner)", worker.session or worker.task or "", ", ".join(filter(None, parts))
    )


def _item(item: StatusItem) -> Row:
    return Row(STUCK.get(item.kind) or item.kind.replace("_", " "), item.subject, item.message)


def _tested(tested: Tested, status: Status) -> Row:
    parts = []
    if tested.at:
        parts += [tested.summary] if tested.summary and tested.state == "failed" else []
        parts.append(f"{format_age(status.at - tested.at)} ago, by {tested.run}")
    text = "; ".join((*tested.notes, *parts))
    return Row(tested.verdict, tested.branch, text, stands_alone=bool(tested.by and tested.notes))


def _saved(save: GuardSave, status: Status) -> Row:
    text = f"{describe_save(save)}, {format_age(status.at - save.at)} ago"
    return Row(save_label(save), "", text, command=way_back(save))


def _scope(budget: Budget) -> str:
    return "branch" if budget.is_branch else budget.scope


def _spend(status: Status) -> Iterator[Row]:
    today = status.today
    day = next((it for it in status.budgets if it.scope == "day"), None)
    parts = [_against(day) if day else f"{dollars(today.usd or 0, today.unpriced_tokens)}, and no budget"]
    parts += [f"{counted(today.unpriced_tokens, 'token')} unpriced"] if today.unpriced_tokens else []
    parts += ["may be more"] if status.errors else []
    yield Row("today (UTC)", "", "; ".join(parts), day)
    for budget in status.budgets:
        if budget is not day:
            yield Row(_scope(budget), budget.subject, _against(budget), budget)


def _against(budget: Budget) -> str:
    return f"{dollars(budget.usd, budget.unpriced_tokens)} of {dollars(budget.limit)}"
