"""The frame of the page, its headline, and the order of its sections."""

import os
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

import tipstaff
from tipstaff.engine.check import Result
from tipstaff.errors import Skip, TipstaffError, describe_crash
from tipstaff.model.prices import dollars
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import command, counted, few, printable
from tipstaff.report.html import sections
from tipstaff.report.html.words import grouped, in_words, percent, rounded, share, to_the_minute, tone
from tipstaff.views.page import Page

Gather = Callable[[Page], dict[str, Any] | None]
"""What a section's template is given, or None to leave the section out."""

_SECTIONS: tuple[tuple[str, str, Gather], ...] = (
    ("wrong", "What is wrong now", sections.gather_findings),
    ("dollars", "What the dollars bought", sections.gather_dollars),
    ("branches", "Branches", lambda page: {"rows": rows} if (rows := page.branches()) else None),
    ("sessions", "Sessions", sections.gather_sessions),
    ("tokens", "Where the tokens went", sections.gather_tokens),
    ("deadlocks", "Deadlocks", sections.gather_deadlocks),
    ("timelines", "Timelines", sections.gather_timelines),
    ("act", "What act did", sections.gather_actions),
)


def _shown(value: object) -> object:
    """Spells out control characters, which escaping leaves as they are."""
    return value if isinstance(value, Markup) else "" if value is None else printable(str(value))


_TEMPLATES = Environment(
    loader=FileSystemLoader(os.path.join(os.path.dirname(__file__), "templates")),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS = (
    counted,
    dollars,
    few,
    format_age,
    format_time,
    grouped,
    in_words,
    percent,
    rounded,
    share,
    to_the_minute,
    tone,
)
_TEMPLATES.filters |= {function.__name__: function for function in _FILTERS}
_TEMPLATES.globals["command"] = command


def render(result: Result) -> str:
    page = Page(result)
    known_notes = len(page.context.notes)
    wanted = _SECTIONS if page.tells_of_work else _SECTIONS[:1]
    filled = [(name, title, body) for name, title, gather in wanted if (body := _section(page, name, gather))]
    document = _TEMPLATES.get_template("page.html").render(
        page=page,
        version=tipstaff.__version__,
        repository=os.path.basename(page.context.repo.root),
        headline=_headline(page),
        groups=sections.by_kind(page),
        sections=filled,
        # With `--rule`, the page may be the first to read a source.
        gaps=[note.message for note in page.context.notes[known_notes:] if note.level == "ERROR"],
    )
    return f"{document}\n".encode("ascii", "xmlcharrefreplace").decode()


def _section(page: Page, name: str, gather: Gather) -> Markup | None:
    """Fills a section, or says why it cannot. A failure changes neither the others nor the exit code."""
    try:
        values = gather(page)
        return None if values is None else _filled(name, page=page, **values)
    except Skip as skip:
        return _filled("unread", cause=str(skip), skipped=True)
    except Exception as error:
        cause = error.message if isinstance(error, TipstaffError) else f"crashed: {describe_crash(error)}"
        return _filled("unread", cause=cause, skipped=False)


def _filled(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(values))


def _headline(page: Page) -> tuple[str, str]:
    everything = page.result.findings
    blocking = sum(1 for finding in page.violations if finding.exit_code)
    warnings = len(page.violations) - blocking
    parts = [counted(blocking, "blocking finding")] if blocking else []
    parts += [counted(warnings, "warning")] if warnings else []
    if any(finding.level == "ERROR" for finding in everything):
        return "bad", ", ".join(["Not everything could be checked", *parts])
    if blocking:
        return "bad", ", ".join(parts)
    if warnings:
        return "warn", f"Nothing blocks, {parts[0]}"
    checked = any(finding.level != "SKIP" for finding in everything)
    return ("good", "No trouble found") if checked else ("plain", "Nothing to check")
