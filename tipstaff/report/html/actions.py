"""What `act` did, the newest cycle first, and whether it still stands."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from tipstaff.model.audit import AuditEntry
from tipstaff.model.wording import command, counted
from tipstaff.report.html.labels import subject_link
from tipstaff.report.html.markup import Content, Html, folded, in_words, left_out, moment, table, tag
from tipstaff.views.page import Page

_OPEN_ROWS = 10
_LISTED_ROWS = 200
_HEADER = ("When", "Action", "Why", "Result")


def section(page: Page) -> Iterator[Content]:
    cycles: dict[str, list[AuditEntry]] = {}
    for entry in page.audit():
        cycles.setdefault(entry.cycle, []).append(entry)
    # A cycle takes its costliest finding first.
    entries = [entry for cycle in reversed(cycles.values()) for entry in cycle]
    if not entries:
        yield tag(
            "p.quiet", "Nothing is on record. ", tag("code", "tipstaff act"), " shows what it would do."
        )
        return
    recent = [entry for entry in entries if page.context.now - entry.at < timedelta(days=1)]
    failed = sum(entry.status == "failed" for entry in recent)
    verbs = Counter(in_words(entry.action) for entry in recent).most_common()
    yield tag(
        "p",
        f"{counted(len(recent), 'action')} in the last 24 hours",
        f", of which {failed:,} failed" if failed else None,
        f": {', '.join(f'{verb} ({number:,})' for verb, number in verbs)}." if verbs else ".",
    )
    rows = [_cells(page, entry) for entry in entries[:_LISTED_ROWS]]
    more = folded(
        counted(len(entries) - _OPEN_ROWS, "more action"),
        table("actions", _HEADER, rows[_OPEN_ROWS:]),
        left_out(len(entries) - len(rows), "action", "tipstaff act log"),
    )
    yield tag("div.card", table("actions", _HEADER, rows[:_OPEN_ROWS]), more if rows[_OPEN_ROWS:] else None)


def _cells(page: Page, entry: AuditEntry) -> tuple[Content, ...]:
    can_be_undone = entry.in_force and entry.action != "redeploy"
    undo = tag("p", tag("code", command("tipstaff act undo", entry.id))) if can_be_undone else None
    task = page.work.tasks.get(entry.target)
    target = subject_link(page, entry.target), f" {task.title}" if task else None
    action = tag("b", in_words(entry.action).capitalize().replace(" pr", " PR")), " ", target, undo
    why = in_words(entry.kind)
    if entry.reverses:
        how = "a person undid" if entry.by_person else "an agent undid" if entry.undo else "released"
        why = f"{how} the action for {why}"
    elif entry.subject not in ("", entry.target):
        why += f" of {entry.subject}"
    return moment(entry.at), action, why, (_result(entry), tag("p", entry.error) if entry.error else None)


def _result(entry: AuditEntry) -> Html:
    if entry.reversed_at:
        return tag("span.badge.plain", "undone" if entry.reversed_by == "person" else "released")
    styles = {"done": ("good", "done"), "failed": ("bad", "failed"), "noop": ("plain", "no change")}
    style, word = styles.get(entry.status, ("warn", "no result"))
    return tag(f"span.badge.{style}", word)
