"""Prints sessions, and what was found in them."""

import os
import sys
from collections import Counter
from datetime import datetime

from tipstaff.cli.commands.usage import ESTIMATES, print_columns, to_the_right
from tipstaff.cli.terminal import print_table, say, say_wrapped
from tipstaff.model.finding import LEVELS, Finding
from tipstaff.model.prices import Cost, dollars
from tipstaff.model.session import OK, Session, Step
from tipstaff.model.times import EPOCH, format_age, format_time
from tipstaff.model.wording import counted, few, with_fix
from tipstaff.views.sessions import SessionDetail, for_a_terminal

_SHORTEST_ID = 8


def print_sessions(sessions: list[Session], now: datetime) -> None:
    columns: dict[str, list[object]] = {
        "SESSION": [it.id for it in sessions],
        "AGENT": [it.agent for it in sessions],
        "LAST": [f"{format_age(now - it.last_at)} ago" for it in sessions],
        "CALLS": [it.calls for it in sessions],
        "TOKENS": [it.tokens for it in sessions],
        **to_the_right("USD", (dollars(it.usd, it.unpriced_tokens) for it in sessions)),
        "BRANCH": [it.branch or "" for it in sessions],
    }
    if any(it.task for it in sessions):
        columns["TASK"] = [it.task or "" for it in sessions]
    print_columns(columns, spare=("AGENT", "TOKENS", "CALLS"))
    say_wrapped(f"{ESTIMATES} For one session: tipstaff sessions show ID", quiet=True)


def print_detail(detail: SessionDetail) -> None:
    # What goes into a pipe may end in a CI log or an agent's context.
    detail = for_a_terminal(detail) if sys.stdout.isatty() else detail
    session = detail.session
    where = [f"on {session.branch}" * bool(session.branch), f"for {session.task}" * bool(session.task)]
    say_wrapped(" ".join(filter(None, [f"{session.id}: {session.agent}", *where])))
    span = f"{format_time(session.started_at)} to {format_time(session.last_at)}"
    say(f"{span}, {counted(session.calls, 'call')}")
    say()
    if session.steps:
        print_table(("TIME (UTC)", "CALL", "STEP", "RESULT", "WHAT"), _timeline_rows(detail))
    else:
        say("It has no steps to show: its log is not on this machine.")
    say()
    costs = {model or "(not named)": cost for model, cost in detail.models.items()}
    if len(costs) != 1:
        costs["total"] = Cost(session.tokens, session.cache_read_tokens, session.usd, session.unpriced_tokens)
    print_columns(
        {
            "MODEL": [*costs],
            "TOKENS": [it.tokens for it in costs.values()],
            "CACHE READS": [it.cache_read_tokens for it in costs.values()],
            **to_the_right("USD", (dollars(it.usd, it.unpriced_tokens) for it in costs.values())),
        }
    )
    say_wrapped(ESTIMATES, quiet=True)
    for finding in detail.findings:
        say_wrapped(f"{finding.kind}: {finding.message}")
    for it in detail.interventions:
        say_wrapped(f"guard, {format_time(it.at)}, {it.kind.replace('_', ' ')}: {it.reason}")


def _timeline_rows(detail: SessionDetail) -> list[tuple[object, ...]]:
    troubles = [(it.kind, case) for it in detail.findings for case in it.evidence.get("cases", ())]
    rows: list[tuple[object, ...]] = []
    day = None
    for step in detail.timeline:
        when = "" if step.at == EPOCH else f"{step.at:%T}" if step.at.date() == day else f"{step.at:%m-%d %T}"
        day = step.at.date()
        marks = {
            kind
            for kind, case in troubles
            if (case["subagent"] or "") == step.actor
            and case["first_call"] <= step.number <= case["last_call"]
        }
        what = " ".join([*(f"[{mark}]" for mark in sorted(marks)), _what(step, detail.session.folder)])
        name = (f"{step.actor[:_SHORTEST_ID]}: " if step.actor else "") + (step.tool or step.kind)
        rows.append(
            (when.rjust(14), step.number or "", name, "" if step.outcome == OK else step.outcome, what)
        )
    return rows


def _what(step: Step, folder: str) -> str:
    return step.command or few(path.removeprefix(folder + os.sep) for path in step.paths)


def print_findings(findings: list[Finding], files: int) -> None:
    for finding in findings:
        about = f"{finding.paths[0]}  {finding.kind}: " if finding.level == "WARN" else ""
        say_wrapped(f"{finding.level:<5} {about}{with_fix(finding.message, finding.fix)}")
    counts = Counter(finding.level for finding in findings)
    found = ", ".join(f"{counts[level]:,} {level}" for level in LEVELS if counts[level])
    say(f"sessions check: {counted(files, 'file')}, {found or 'nothing found'}")
