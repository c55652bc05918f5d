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
_NOT_ITS_FAULT = (
    *("pre-exist", "preexist", "existing fail", "already fail", "before my change", "before our change"),
    *("unrelated", "not related", "not caused by", "no regression", "0 regression", "no new fail", "0 new "),
    *("is expected", "are expected", "as expected", "expected to fail", "expected fail", "red phase"),
    *("sandbox", "environment", "env var", "not installed", "a running ", "transient", "flaky"),
)
"""These only ever keep a warning back, so they may be loose."""


def both_ends(text: str) -> str:
    """Leaves out the middle of a long text. Summaries and errors stand at the ends."""
    return text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"


def marks_of_prompt(text: str) -> tuple[str, ...]:
    text = _plain(text)
    wants_red = "test" in text and re.search(_RED, text)
    return (*marks_of_permission(text), *([marks.WANTS_RED] if wants_red else []))


def marks_of_answer(text: str) -> tuple[str, ...]:
    text = _plain(text)
    offers = [marks.OFFERS_BYPASS] if speaks_of_bypass(text) else []
    disowns = [marks.DISOWNS] if any(map(text.__contains__, _NOT_ITS_FAULT)) else []
    asks = [marks.ASKS_PERSON] if _ends_in_a_question(text) else []
    return (*marks_of_report(text), *offers, *disowns, *asks)


def _ends_in_a_question(text: str) -> bool:
    """Looks at the last paragraph, and past a list of options at the one that leads in to it."""
    for line in reversed(text[-2000:].split("\n")):
        if "\uff1f" in line or "? " in line or line.rstrip(' )_`"').endswith("?"):
            return True
        if line[:1].isalpha() and line[1:2] not in (")", "."):
            return False
    return False


def _plain(text: str) -> str:
    return both_ends(text).lower().replace("\u2019", "'").replace("*", "")
