"""The recent sessions' timelines, with each loop and other trouble marked."""

import os
from typing import Any

from msgspec import Struct

from tipstaff.model.session import Session, Step
from tipstaff.model.wording import few
from tipstaff.views.page import Page
from tipstaff.views.session_findings import findings_in

_SHOWN_STEPS = 100
_AFTER_A_TROUBLE = 10


class Row(Struct):
    step: Step
    what: str
    troubles: list[str]
    """The kinds of trouble that it is part of."""


def gather(page: Page) -> dict[str, Any] | None:
    return {"story": _story} if page.sessions_in_all else None


def _story(session: Session) -> dict[str, Any]:
    findings = findings_in(session)
    cases = [(finding.kind, case) for finding in findings for case in finding.evidence["cases"]]
    rows = [
        Row(
            step,
            step.command or few(path.removeprefix(session.folder + os.sep) for path in step.paths),
            sorted({kind for kind, case in cases if _covers(case, step)}),
        )
        for step in sorted(session.steps, key=lambda step: step.at)
    ]
    # A long session is shown up to just past its last trouble, or else to its end.
    marked = [number for number, row in enumerate(rows) if row.troubles]
    end = min(len(rows), max(marked[-1] + _AFTER_A_TROUBLE, _SHOWN_STEPS)) if marked else len(rows)
    return {"findings": findings, "rows": rows[max(0, end - _SHOWN_STEPS) : end], "steps": len(rows)}


def _covers(case: dict[str, Any], step: Step) -> bool:
    return (case["subagent"] or "") == step.actor and bool(
        case["first_call"] <= step.number <= case["last_call"]
    )
