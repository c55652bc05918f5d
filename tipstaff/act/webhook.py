"""One Slack-compatible message for a cycle that acted or failed."""

import html
import os
from collections import Counter

import httpx

from tipstaff.act.cycle import Outcome
from tipstaff.errors import Unavailable
from tipstaff.model.wording import printable

_LINES = 25
_LONGEST_LINE = 400


def send_digest(outcome: Outcome) -> None:
    url = os.environ.get("TIPSTAFF_WEBHOOK_URL", "").strip() or outcome.webhook_url
    if not url or not (outcome.failed or any(action.status == "done" for action in outcome.actions)):
        return
    body = {"text": digest(outcome), "mrkdwn": False, "unfurl_links": False}
    # The URL is the secret, and the library's messages may quote it.
    try:
        reply = httpx.post(url, json=body, timeout=outcome.webhook_seconds)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise Unavailable(f"the webhook could not be reached ({type(error).__name__})") from None
    if not reply.is_success:
        raise Unavailable(f"the webhook answered {reply.status_code}")


def digest(outcome: Outcome) -> str:
    counts = Counter(action.status for action in outcome.actions)
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "nothing done"
    lines = [f"error: {message}" for _, message in outcome.problems]
    for status in ("failed", "unknown", "withheld", "done"):
        lines += [
            f"{status}: {action.verb} {action.target} ({action.kind}): {action.obstacle or action.cause}"
            for action in outcome.actions
            if action.status == status and (status != "withheld" or action.exit_code)
        ]
    rest = [f"and {len(lines) - _LINES:,} more"] if len(lines) > _LINES else []
    undo = [f"undo: tipstaff act undo --cycle {outcome.cycle}"] if outcome.acted else []
    title = f"tipstaff act in {os.path.basename(os.getcwd())}: {totals}"
    return "\n".join(map(_inert, [title, *lines[:_LINES], *rest, *undo]))


def _inert(line: str) -> str:
    """Slack reads `<!channel>` and links between angle brackets; its imitators read `@channel`."""
    return html.escape(printable(line)[:_LONGEST_LINE], quote=False).replace("@", "@\u200b")
