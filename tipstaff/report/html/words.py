"""How the page words and colours things. Each of these is a filter in the templates."""

from datetime import datetime

from tipstaff.model.times import format_time

_TONES = {
    "bad": ("ERROR", "FAIL", "DRIFT", "failed", "cancelled", "stranded"),
    "warn": ("WARN", "interrupted", "stale"),
    "good": ("completed", "landed", "passed"),
    "busy": ("claimed", "running", "active"),
    "review": ("needs_review", "reviewing", "trunk"),
}


def tone(word: str | None) -> str:
    """Gives the colour of a finding's level, or of the state of a task, a branch or a call."""
    return next((name for name, words in _TONES.items() if word in words), "plain")


def in_words(name: str) -> str:
    return name.replace("_", " ")


def rounded(number: int) -> str:
    """Writes a number as `950`, `12.3 k` or `17.2 M`."""
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.99995:
            return f"{number / size:,.1f}".removesuffix(".0") + f"\u00a0{unit}"
    return str(number)


def grouped(number: int) -> str:
    return f"{number:,}"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if part * 100 >= whole else "<1%"


def percent(part: float, whole: float) -> str:
    """Writes a share as a length in CSS."""
    return f"{part / (whole or 1):.2%}"


def to_the_minute(at: datetime) -> str:
    return format_time(at)[:16].replace("T", " ")
