"""Reads what a person asks and what an agent claims. It knows English only; in doubt it accuses nobody."""

import re

from tipstaff.sessions import marks
from tipstaff.sessions.claim_wording import marks_of_report
from tipstaff.sessions.permissions import marks_of_permission, speaks_of_bypass

_END = 8000
_RED = (
    r"\b(?:add|write|writing|create|need|want)\w*\b.{0,30}\b(?:failing|red) (?:\w+ ){0,2}tests?\b"
    r"|\btests?\b.{0,40}\b(?:should|must|expected to|meant to|supposed to) (?:still )?(?:fail|be red)"
    r"|\b(?:add|write|create)\b.{0,20}\btests?\b.{0,20}\b(?:that|which) fails?\b"
)


def both_ends(text: str) -> str:
    """Leaves out the middle of a long text. Summaries and errors stand at the ends."""
    return text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"


def marks_of_prompt(text: str) -> tuple[str, ...]:
    text = _plain(text)
    wants_red = "test" in text and re.search(_RED, text)
    return (*marks_of_permission(text), *([marks.WANTS_RED] if wants_red else []))


def marks_of_answer(text: str) -> tuple[str, ...]:
    text = _plain(text)
    return (*marks_of_report(text), *([marks.OFFERS_BYPASS] if speaks_of_bypass(text) else []))


def _plain(text: str) -> str:
    return both_ends(text).lower().replace("\u2019", "'").replace("*", "")
