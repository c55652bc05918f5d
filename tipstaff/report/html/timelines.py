"""The story of each troubled task, with its events in an operator's words."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from tipstaff.report.html.words import in_words, tone
from tipstaff.views.page import Page
from tipstaff.views.timeline import TaskEvent

_LAST_EVENTS = 100
_PLAIN_LABELS = {
    "pr.opened": "PR opened",
    "verification.started": "Verifying",
    "verification.ended": "Verification over",
    "judgement.action": "act",
}


class Entry(Struct):
    at: datetime
    label: str
    detail: str = ""
    tone: str = "plain"
    is_state: bool = False


def gather(page: Page) -> dict[str, Any] | None:
    stories = []
    for name in page.task_anchors:
        events = page.timeline(task := page.work.tasks[name])
        stories.append((task, [_entry(event) for event in events[-_LAST_EVENTS:]], len(events)))
    return {"stories": stories} if page.trouble else None


def _entry(event: TaskEvent) -> Entry:
    """Words an event. Only a ledger's events have fields; those of other sources have just their text."""
    at, fields, text = event.at, event.fields, event.text
    match event.event:
        case "task.created":
            needs = fields.get("depends_on")
            return Entry(at, "Created", f"depends on {', '.join(needs)}" if needs else "")
        case "task.state":
            state, _, rest = text.removeprefix("state ").partition(" ")
            state, rest = (fields["state"], fields.get("agent") or "") if fields else (state, rest)
            return Entry(at, in_words(state).capitalize(), rest, tone(state), is_state=True)
        case "evidence.recorded":
            passed = fields.get("passed", "passed yes" in text)
            pushed = "pushed" if fields.get("pushed", "pushed yes" in text) else "not pushed"
            attempt = f"attempt {fields['attempt']}" if fields else text.partition(",")[0]
            label, colour = ("Passed", "good") if passed else ("Did not pass", "bad")
            return Entry(at, label, f"{attempt}, {pushed}", colour)
        case "review.requested":
            return Entry(
                at, "Review asked", f"of {fields['reviewer']} ({fields['review']})" if fields else text
            )
        case "review.decided":
            outcome, _, rest = text.partition(" ")
            outcome, rest = (fields["outcome"], fields["review"]) if fields else (outcome, rest)
            return Entry(
                at, outcome.capitalize(), rest, {"approved": "good", "rejected": "bad"}.get(outcome, "plain")
            )
        case "usage.recorded":
            return Entry(at, "Spent", _spend(fields) if fields else text)
        case "publication.recorded":
            return Entry(at, "Published", tone="good")
        case "pr.merged":
            return Entry(at, "PR merged", text, "good")
    return Entry(at, _PLAIN_LABELS.get(event.event, event.event), text)


def _spend(fields: dict[str, Any]) -> str:
    tokens = f"{fields['input_tokens'] + fields['output_tokens']:,} tokens"
    return f"{tokens}, by {fields['agent']}" if fields.get("agent") else tokens
