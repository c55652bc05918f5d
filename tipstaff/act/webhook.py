"""Tells a Slack-compatible webhook what is new, and remembers that it has."""

import html
import os
from collections import Counter

import httpx
from msgspec.structs import replace

from tipstaff.act.commands import this_place
from tipstaff.act.cycle_result import CycleResult
from tipstaff.act.news import CycleCheckout, NewsLine, NewsMemory, news
from tipstaff.errors import Unavailable
from tipstaff.git.remotes import RemoteLocation, upstream_of
from tipstaff.model.wording import printable, shortened
from tipstaff.records.sources import read_sources
from tipstaff.records.work import load_work
from tipstaff.store.store import Store, batches
from tipstaff.workspace.context import Context

_LINES = 50
_MOST_MESSAGES = 10
_LONGEST_LINE = 400


def webhook_url(context: Context) -> str:
    return os.environ.get("TIPSTAFF_WEBHOOK_URL", "").strip() or str(context.policy["act.webhook_url"])


def tell_webhook(context: Context, store: Store | None, outcome: CycleResult, applied: bool) -> None:
    memory = NewsMemory(context, store)
    checkout = CycleCheckout(this_place(context), context.now.date(), memory.has_run_before)
    lines, told = news(outcome, memory.told, checkout)
    try:
        for text in _messages(context, outcome, lines, applied):
            _post(context, text)
    except Unavailable:
        unsent = [(line.text, line.about) for line in lines if not line.repeats]
        memory.keep(replace(memory.told, unsent=unsent[-_LINES * _MOST_MESSAGES :]))
        raise
    memory.keep(told)


def _messages(context: Context, outcome: CycleResult, lines: list[NewsLine], applied: bool) -> list[str]:
    if not lines:
        return []
    name, site = _repository(context, outcome)
    counts = Counter(action.status for action in outcome.actions)
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    title = f"tipstaff act in {name}{'' if applied else ', changing nothing'}{totals and ': '}{totals} {site}"
    links = _links(outcome, site)
    shown = lines[: _LINES * _MOST_MESSAGES]
    texts = [
        f"{shortened(printable(line.text), _LONGEST_LINE)} {links.get(line.about, '')}" for line in shown
    ]
    ending = [f"and {len(lines) - len(shown):,} more; see tipstaff doctor"] if len(shown) < len(lines) else []
    ending += outcome.limits_of_reach
    messages = [[title, *batch] for batch in batches(texts, _LINES)]
    messages[-1] += ending
    return ["\n".join(map(_escaped, message)) for message in messages]


def _repository(context: Context, outcome: CycleResult) -> tuple[str, str]:
    """Gives its name, and its web page if it has one."""
    upstream = upstream_of(context.repo, context.policy["sources.forge.remote"])
    states = outcome.checked and outcome.checked.context.loaded(read_sources)
    page = next((it.reading.location for it in states or () if it.name == "forge" and it.reading), "")
    if not isinstance(upstream, RemoteLocation):
        return os.path.basename(next(iter(upstream.worktrees))), page
    name = upstream.name if upstream.host else os.path.basename(upstream.path)
    return name, page or (str(upstream) if upstream.web else "")


def _links(outcome: CycleResult, site: str) -> dict[str, str]:
    """Gives the page of each pull request and issue. Any other task gets its open pull request's."""
    work = outcome.checked and outcome.checked.context.loaded(load_work)
    if not work:
        return {}
    pulls = [pull for pull in work.pull_requests if pull.url.startswith(("https://", "http://"))]
    links = {pull.task: pull.url for pull in pulls if pull.task and pull.state == "open"}
    links |= {it.id: f"{site}/issues/{it.id[1:]}" for it in work.tasks.values() if it.source == "forge"}
    return links | {pull.subject: pull.url for pull in pulls}


def _escaped(line: str) -> str:
    """Escapes what would ping or link: Slack reads `<!channel>`, and its imitators read `@channel`."""
    return html.escape(printable(line).rstrip(), quote=False).replace("@", "@\u200b")


def _post(context: Context, text: str) -> None:
    body = {"text": text, "mrkdwn": False, "unfurl_links": False}
    # The URL is the secret, and the library's messages may quote it.
    try:
        reply = httpx.post(
            webhook_url(context), json=body, timeout=context.policy["act.command_timeout_seconds"]
        )
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise Unavailable(f"the webhook could not be reached ({type(error).__name__})") from None
    if not reply.is_success:
        raise Unavailable(f"the webhook answered {reply.status_code}")
