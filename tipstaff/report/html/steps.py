"""A timeline's events in an operator's words."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from tipstaff.report.html.labels import tone_of
from tipstaff.report.html.markup import in_words
from tipstaff.views.timeline import Moment

_PLAIN_LABELS = {
    "pr.opened": "PR opened",
    "verification.started": "Verifying",
    "verification.ended": "Verification over",
    "judgement.action": "act",
}


class Step(Struct):
    at: datetime
    label: str
    detail: str = ""
    tone: str = "plain"
    is_state: bool = False


def step_of(moment: Moment) -> Step:
    """Only a ledger's events have fields. Those of other sources have just their text."""
    at, fields, text = moment.at, moment.fields, moment.text
    match moment.event:
        case "task.created":
            needs = fields.get("depends_on")
            return Step(at, "Created", f"depends on {', '.join(needs)}" if needs else "")
        case "task.state":
            state, _, rest = text.removeprefix("state ").partition(" ")
            state, rest = (fields["state"], fields.get("agent") or "") if fields else (state, rest)
            return Step(at, in_words(state).capitalize(), rest, tone_of(state), is_state=True)
        case "evidence.recorded":
            passed = fields.get("passed", "passed yes" in text)
            pushed = "pushed" if fields.get("pushed", "pushed yes" in text) else "not pushed"
            attempt = f"attempt {fields['attempt']}" if fields else text.partition(",")[0]
            label, tone = ("Passed", "good") if passed else ("Did not pass", "bad")
            return Step(at, label, f"{attempt}, {pushed}", tone)
        case "review.requested":
            return Step(
                at, "Review asked", f"of {fields['reviewer']} ({fields['review']})" if fields else text
            )
        case "review.decided":
            outcome, _, rest = text.partition(" ")
            outcome, rest = (fields["outcome"], fields["review"]) if fields else (outcome, rest)
            return Step(
                at, outcome.capitalize(), rest, {"approved": "good", "rejected": "bad"}.get(outcome, "plain")
            )
        case "usage.recorded":
            return Step(at, "Spent", _spend(fields) if fields else text)
        case "publication.recorded":
            return Step(at, "Published", tone="good")
        case "pr.merged":
            return Step(at, "PR merged", text, "good")
    return Step(at, _PLAIN_LABELS.get(moment.event, moment.event), text)


def _spend(fields: dict[str, Any]) -> str:
    tokens = f"{fields['input_tokens'] + fields['output_tokens']:,} tokens"
    return f"{tokens}, by {fields['agent']}" if fields.get("agent") else tokens
