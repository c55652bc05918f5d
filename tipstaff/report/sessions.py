"""The list of sessions, one session with its steps, and what was found in transcripts."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.model.finding import LEVELS, Finding
from tipstaff.model.prices import Cost, dollars
from tipstaff.model.session import OK, Session, Step
from tipstaff.model.times import EPOCH, format_age, format_time
from tipstaff.model.wording import counted, few, with_fix
from tipstaff.report.blocks import Block, Columns, Prose, Table, table_of, to_the_right
from tipstaff.report.guard_saves import describe_save, save_as_object, save_label, way_back
from tipstaff.report.usage import ESTIMATES
from tipstaff.views.sessions import SessionDetail, session_row, step_row

_SHORTEST_ID = 8


class MarkedStep(Struct):
    step: Step
    what: str
    troubles: list[str]
    """The kinds of trouble that it is part of."""


def session_table(sessions: list[Session], now: datetime) -> Iterator[Block]:
    columns: Columns = {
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
    yield table_of(columns, spare=("AGENT", "TOKENS", "CALLS"))
    yield Prose(f"{ESTIMATES} For one session: tipstaff sessions show ID", quiet=True)


def session_page(detail: SessionDetail) -> Iterator[Block]:
    if detail.session.agent:
        yield from _steps_and_cost(detail)
    else:
        yield Prose(f"{detail.session.id}: only its saves are known, since no log of this repository has it")
    for finding in detail.findings:
        yield Prose(f"{finding.kind}: {finding.message}")
    for it in detail.interventions:
        yield Prose(f"guard, {format_time(it.at)}, {it.kind.replace('_', ' ')}: {it.reason}")
    for save in detail.saved:
        yield Prose(f"guard, {format_time(save.at)}, {save_label(save)} {describe_save(save)}")
        if command := way_back(save):
            yield f"  {command}"


def _steps_and_cost(detail: SessionDetail) -> Iterator[Block]:
    session = detail.session
    where = [f"on {session.branch}" * bool(session.branch), f"for {session.task}" * bool(session.task)]
    yield Prose(" ".join(filter(None, [f"{session.id}: {session.agent}", *where])))
    span = f"{format_time(session.started_at)} to {format_time(session.last_at)}"
    yield f"{span}, {counted(session.calls, 'call')}"
    yield ""
    if session.steps:
        yield Table(("TIME (UTC)", "CALL", "STEP", "RESULT", "WHAT"), _timeline_rows(detail))
    else:
        yield "It has no steps to show: its log is not on this machine."
    yield ""
    costs = {model or "(not named)": cost for model, cost in detail.models.items()}
    if len(costs) != 1:
        costs["total"] = Cost(session.tokens, session.cache_read_tokens, session.usd, session.unpriced_tokens)
    yield table_of(
        {
            "MODEL": [*costs],
            "TOKENS": [it.tokens for it in costs.values()],
            "CACHE READS": [it.cache_read_tokens for it in costs.values()],
            **to_the_right("USD", (dollars(it.usd, it.unpriced_tokens) for it in costs.values())),
        }
    )
    yield Prose(ESTIMATES, quiet=True)


def session_page_as_object(detail: SessionDetail) -> dict[str, Any]:
    return session_row(detail.session) | {
        "models": [
            {"model": model or None, **msgspec.structs.asdict(it)} for model, it in detail.models.items()
        ],
        "findings": [{"kind": it.kind, "message": it.message, **it.evidence} for it in detail.findings],
        "interventions": [
            {"at": it.at, "kind": it.kind, "reason": it.reason, "subagent": it.subagent or None}
            for it in detail.interventions
        ],
        "saved": list(map(save_as_object, detail.saved)),
        "steps": [step_row(step) for step in detail.timeline],
    }


def marked_steps(session: Session, findings: Sequence[Finding]) -> list[MarkedStep]:
    """Lists the steps by time, those of subagents among them, each with the findings that are about it."""
    cases = [(finding.kind, case) for finding in findings for case in finding.evidence.get("cases", ())]
    return [
        MarkedStep(
            step,
            step.command or few(path.removeprefix(session.folder + os.sep) for path in step.paths),
            sorted({kind for kind, case in cases if _covers(case, step)}),
        )
        for step in sorted(session.steps, key=lambda step: step.at)
    ]


def _covers(case: dict[str, Any], step: Step) -> bool:
    is_its_agent = (case["subagent"] or "") == step.actor
    return is_its_agent and bool(case["first_call"] <= step.number <= case["last_call"])


def _timeline_rows(detail: SessionDetail) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    day = None
    for marked in marked_steps(detail.session, detail.findings):
        step = marked.step
        when = "" if step.at == EPOCH else f"{step.at:%T}" if step.at.date() == day else f"{step.at:%m-%d %T}"
        day = step.at.date()
        what = " ".join([*(f"[{kind}]" for kind in marked.troubles), marked.what])
        name = (f"{step.actor[:_SHORTEST_ID]}: " if step.actor else "") + (step.tool or step.kind)
        rows.append(
            (when.rjust(14), step.number or "", name, "" if step.outcome == OK else step.outcome, what)
        )
    return rows


def transcript_lines(findings: list[Finding], files: int) -> Iterator[Block]:
    for finding in findings:
        about = f"{finding.paths[0]}  {finding.kind}: " if finding.level == "WARN" else ""
        yield Prose(f"{finding.level:<5} {about}{with_fix(finding.message, finding.fix)}")
    counts = Counter(finding.level for finding in findings)
    found = ", ".join(f"{counts[level]:,} {level}" for level in LEVELS if counts[level])
    yield f"sessions check: {counted(files, 'file')}, {found or 'nothing found'}"
