"""The data of each section of the page."""

import json
import re
from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.prices import dollars
from tipstaff.model.session import Session
from tipstaff.model.waiting import dependants
from tipstaff.model.wording import few
from tipstaff.report.html.words import in_words, rounded, tone
from tipstaff.report.sessions import marked_steps
from tipstaff.views.page import DEADLOCK, Page
from tipstaff.views.session_findings import findings_in
from tipstaff.views.timeline import TaskEvent
from tipstaff.views.usage import UsageRow

_LAST_EVENTS = 100
_PLAIN_LABELS = {
    "pr.opened": "PR opened",
    "verification.started": "Verifying",
    "verification.ended": "Verification over",
    "judgement.action": "act",
}


class TimelineEntry(Struct):
    at: datetime
    label: str
    detail: str = ""
    tone: str = "plain"
    is_state: bool = False


def gather_timelines(page: Page) -> dict[str, Any] | None:
    stories = []
    for name in page.task_anchors:
        events = page.timeline(task := page.work.tasks[name])
        stories.append((task, [_entry(event) for event in events[-_LAST_EVENTS:]], len(events)))
    return {"stories": stories} if page.trouble else None


def _entry(event: TaskEvent) -> TimelineEntry:
    """Words an event. Only a ledger's events have fields; those of other sources have just their text."""
    at, fields, text = event.at, event.fields, event.text
    match event.event:
        case "task.created":
            needs = fields.get("depends_on")
            return TimelineEntry(at, "Created", f"depends on {', '.join(needs)}" if needs else "")
        case "task.state":
            state, _, rest = text.removeprefix("state ").partition(" ")
            state, rest = (fields["state"], fields.get("agent") or "") if fields else (state, rest)
            return TimelineEntry(at, in_words(state).capitalize(), rest, tone(state), is_state=True)
        case "evidence.recorded":
            passed = fields.get("passed", "passed yes" in text)
            pushed = "pushed" if fields.get("pushed", "pushed yes" in text) else "not pushed"
            attempt = f"attempt {fields['attempt']}" if fields else text.partition(",")[0]
            label, colour = ("Passed", "good") if passed else ("Did not pass", "bad")
            return TimelineEntry(at, label, f"{attempt}, {pushed}", colour)
        case "review.requested":
            return TimelineEntry(
                at, "Review asked", f"of {fields['reviewer']} ({fields['review']})" if fields else text
            )
        case "review.decided":
            outcome, _, rest = text.partition(" ")
            outcome, rest = (fields["outcome"], fields["review"]) if fields else (outcome, rest)
            return TimelineEntry(
                at, outcome.capitalize(), rest, {"approved": "good", "rejected": "bad"}.get(outcome, "plain")
            )
        case "usage.recorded":
            return TimelineEntry(at, "Spent", _spend(fields) if fields else text)
        case "publication.recorded":
            return TimelineEntry(at, "Published", tone="good")
        case "pr.merged":
            return TimelineEntry(at, "PR merged", text, "good")
    return TimelineEntry(at, _PLAIN_LABELS.get(event.event, event.event), text)


def _spend(fields: dict[str, Any]) -> str:
    tokens = f"{fields['input_tokens'] + fields['output_tokens']:,} tokens"
    return f"{tokens}, by {fields['agent']}" if fields.get("agent") else tokens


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


_SHOWN_STEPS = 100
_AFTER_A_TROUBLE = 10


def gather_sessions(page: Page) -> dict[str, Any] | None:
    return {"story": _story} if page.sessions_in_all else None


def _story(session: Session) -> dict[str, Any]:
    findings = findings_in(session)
    rows = marked_steps(session, findings)
    # A long session is shown up to just past its last trouble, or else to its end.
    marked = [number for number, row in enumerate(rows) if row.troubles]
    end = min(len(rows), max(marked[-1] + _AFTER_A_TROUBLE, _SHOWN_STEPS)) if marked else len(rows)
    return {"findings": findings, "rows": rows[max(0, end - _SHOWN_STEPS) : end], "steps": len(rows)}


_COMMAND = r"(?:^|(?<=see )|(?<=: ))((?:tipstaff|git|gh|bd|br|backlog|task-master|openspec) [^;]*$)"
"""A fix may be words, a command, or words that end in one."""
_LONGEST_EVIDENCE = 1000


def by_kind(page: Page) -> list[list[Finding]]:
    groups: dict[tuple[str | None, str], list[Finding]] = {}
    for finding in page.result.findings:
        if finding.level == "ERROR" or finding.level in VIOLATIONS:
            groups.setdefault((finding.level, finding.kind), []).append(finding)
    return list(groups.values())


def gather_findings(page: Page) -> dict[str, Any]:
    everything = page.result.findings
    notes = [finding for finding in everything if finding.level == "INFO"]
    skipped: dict[str, list[str]] = {}
    for finding in everything:
        if finding.level == "SKIP":
            skipped.setdefault(finding.message, []).append(finding.subject)
    return {
        "groups": by_kind(page),
        "lesser": {
            "Notes": [it for it in notes if not it.waiver],
            "Waived": [it for it in notes if it.waiver],
        },
        "skipped": skipped,
        "passed": [finding for finding in everything if finding.level == "OK"],
        "facts": _facts,
        "split_fix": lambda fix: [*re.split(_COMMAND, fix, maxsplit=1), ""][:2],
    }


def _facts(finding: Finding) -> Iterator[tuple[str, str]]:
    for name, value in finding.evidence.items():
        if value is not None:
            yield in_words(str(name)), _plain(value)
    if finding.paths:
        first = finding.paths[0] + (f":{finding.line}" if finding.line else "")
        yield "where", few([first, *finding.paths[1:]])
    if finding.licenses:
        yield "act may", few(f"{in_words(step.verb)} {step.target}" for step in finding.licenses)


def _plain(value: object) -> str:
    value = msgspec.to_builtins(value, str_keys=True)
    if isinstance(value, list | tuple) and all(isinstance(item, str | int) for item in value):
        text = ", ".join(map(str, value)) or "none"
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_EVIDENCE else f"{text[:_LONGEST_EVIDENCE]}... (--json has the rest)"


_CHAINS = 30
_TASKS_A_CHAIN = 20


def gather_deadlocks(page: Page) -> dict[str, Any] | None:
    tasks = page.work.tasks
    stuck_behind: dict[str, list[str]] = {}
    cycles = []
    for finding in page.violations:
        if finding.kind == DEADLOCK:
            for name in finding.evidence["dependencies"]:
                stuck_behind.setdefault(name, []).append(finding.subject)
        elif finding.kind == "dependency_cycle":
            cycles.append([tasks[name] for name in finding.evidence["cycle"]])
    # Stopping a task ends its finding, but it still waits.
    for name, entry in page.work.stops.items():
        if entry.kind == DEADLOCK and name in tasks:
            for parent in page.work.dead_ends(tasks[name]):
                stuck_behind.setdefault(parent.id, []).append(name)
    if not stuck_behind and not cycles:
        return None
    waiting = dependants(page.work)
    return {
        "chains": [_chain(root, stuck, waiting) for root, stuck in list(stuck_behind.items())[:_CHAINS]],
        "cycles": [(cycle, [*cycle, cycle[0]][:_TASKS_A_CHAIN]) for cycle in cycles[:_CHAINS]],
        "hidden": max(len(stuck_behind) - _CHAINS, 0) + max(len(cycles) - _CHAINS, 0),
    }


def _chain(
    root: str, stuck: list[str], waiting: dict[str, list[str]]
) -> tuple[str, int, list[tuple[str, str]]]:
    """Gives the failed task, how many wait behind it, and those to draw, each with what it waits for."""
    # Breadth first: each task is drawn once, as near to the cause as it is.
    reached_from = dict.fromkeys(stuck, root)
    queue = deque(stuck)
    while queue:
        name = queue.popleft()
        for behind in waiting.get(name, ()):
            if behind not in reached_from:
                reached_from[behind] = name
                queue.append(behind)
    return root, len(reached_from), list(reached_from.items())[:_TASKS_A_CHAIN]


_RESULTS = {"done": ("done", "good"), "failed": ("failed", "bad"), "noop": ("no change", "plain")}


def gather_actions(page: Page) -> dict[str, Any] | None:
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
