"""The recent sessions' timelines, with each loop and other trouble marked."""

from typing import Any

from tipstaff.model.session import Session
from tipstaff.report.sessions import marked_steps
from tipstaff.views.page import Page
from tipstaff.views.session_findings import findings_in

_SHOWN_STEPS = 100
_AFTER_A_TROUBLE = 10


def gather(page: Page) -> dict[str, Any] | None:
    return {"story": _story} if page.sessions_in_all else None


def _story(session: Session) -> dict[str, Any]:
    findings = findings_in(session)
    rows = marked_steps(session, findings)
    # A long session is shown up to just past its last trouble, or else to its end.
    marked = [number for number, row in enumerate(rows) if row.troubles]
    end = min(len(rows), max(marked[-1] + _AFTER_A_TROUBLE, _SHOWN_STEPS)) if marked else len(rows)
    return {"findings": findings, "rows": rows[max(0, end - _SHOWN_STEPS) : end], "steps": len(rows)}
