"""The frame of the page, its headline, and the order of its sections."""

import os
from collections.abc import Callable
from importlib.resources import files

import tipstaff
from tipstaff.engine.check import Result
from tipstaff.errors import Skip, TipstaffError, describe_crash
from tipstaff.model.wording import counted
from tipstaff.report.html import actions, deadlocks, findings, spend, timelines
from tipstaff.report.html.markup import Content, Html, tag
from tipstaff.views.page import Page

_SECTIONS: tuple[tuple[str, str, Callable[[Page], Content]], ...] = (
    ("wrong", "What is wrong now", findings.section),
    ("tokens", "Where the tokens went", spend.section),
    ("deadlocks", "Deadlocks", deadlocks.section),
    ("timelines", "Timelines", timelines.section),
    ("act", "What act did", actions.section),
)
_HEAD = Html(
    '<meta charset="utf-8">'
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
)


def render(result: Result) -> str:
    page, context = Page(result), result.context
    sections = _SECTIONS if page.tells_of_work else _SECTIONS[:1]
    known_notes = len(context.notes)
    parts = [
        tag("section", tag("h2", title), _built(build, page), id=name) for name, title, build in sections
    ]
    # With `--rule`, the page may be the first to read a source.
    gaps = [_missing(note.message) for note in context.notes[known_notes:] if note.level == "ERROR"]
    repository, (tone, headline) = os.path.basename(context.repo.root), _headline(page)
    origin = f"tipstaff {result.command} · {repository} · {context.now:%a %d %b %Y, %H:%M} UTC"
    header = tag(
        "header",
        tag("p.quiet", origin),
        tag(f"h1.{tone}", headline),
        findings.overview(page),
        tag("nav", (tag("a", title, href=f"#{name}") for name, title, _ in sections))
        if sections[1:]
        else None,
    )
    footer = tag("footer.quiet", f"tipstaff {tipstaff.__version__} · exit {result.exit_code} · times are UTC")
    style = tag("style", Html(files("tipstaff.report.html").joinpath("page.css").read_text("utf-8")))
    head = tag("head", _HEAD, tag("title", f"{repository}: {headline}"), style)
    document = tag("html", head, tag("body", header, tag("main", gaps, parts), footer), lang="en")
    return f"<!DOCTYPE html>\n{document}\n".encode("ascii", "xmlcharrefreplace").decode()


def _built(build: Callable[[Page], Content], page: Page) -> Html:
    """A section that cannot be built says so. It takes neither the others nor the exit code with it."""
    try:
        return tag("div", build(page))
    except Skip as skip:
        return tag("p.quiet", str(skip))
    except TipstaffError as error:
        return _missing(error.message)
    except Exception as error:
        return _missing(f"crashed: {describe_crash(error)}")


def _missing(cause: str) -> Html:
    return tag("p.gap", tag("b", "Incomplete: "), cause)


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
