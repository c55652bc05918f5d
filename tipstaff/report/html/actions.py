"""What `act` did, the newest cycle first, and whether it still stands."""

from collections import Counter
from datetime import timedelta
from typing import Any

from tipstaff.model.audit import AuditEntry
from tipstaff.report.html.words import in_words
from tipstaff.views.page import Page

_RESULTS = {"done": ("done", "good"), "failed": ("failed", "bad"), "noop": ("no change", "plain")}


def gather(page: Page) -> dict[str, Any] | None:
    cycles: dict[str, list[AuditEntry]] = {}
    for entry in page.audit():
        cycles.setdefault(entry.cycle, []).append(entry)
    # A cycle takes its costliest finding first.
    entries = [entry for cycle in reversed(cycles.values()) for entry in cycle]
    if not entries and not any(finding.licenses for finding in page.violations):
        return None
    recent = [entry for entry in entries if page.now - entry.at < timedelta(days=1)]
    verbs = Counter(in_words(entry.action) for entry in recent).most_common()
    return {
        "entries": entries,
        "recent": len(recent),
        "failed": sum(entry.status == "failed" for entry in recent),
        "verbs": ", ".join(f"{verb} ({number:,})" for verb, number in verbs),
        "why": _why,
        "result": _result,
    }


def _why(entry: AuditEntry) -> str:
    kind = in_words(entry.kind)
    if entry.reverses:
        how = "a person undid" if entry.by_person else "an agent undid" if entry.undo else "released"
        return f"{how} the action for {kind}"
    return kind if entry.subject in ("", entry.target) else f"{kind} of {entry.subject}"


def _result(entry: AuditEntry) -> tuple[str, str]:
    """Gives a word for how the action ended, and its colour."""
    if entry.reversed_at:
        return "released" if entry.reversed_by == "act" else "undone", "plain"
    return _RESULTS.get(entry.status, ("no result", "warn"))
