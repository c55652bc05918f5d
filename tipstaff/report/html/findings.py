"""What is wrong now: the findings by kind, worst first, with the lesser ones folded away."""

import json
import re
from collections.abc import Iterator

import msgspec

from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.wording import counted, few
from tipstaff.report.html.labels import subject_link
from tipstaff.report.html.markup import Content, Html, folded, in_words, left_out, rounded, tag
from tipstaff.views.page import Page

_TONES = {"ERROR": "bad", "FAIL": "bad", "DRIFT": "bad", "WARN": "warn"}
_COMMAND = r"(?:^|(?<=see )|(?<=: ))((?:tipstaff|git|gh|bd|backlog|task-master) [^;]*$)"
"""A fix may be words, a command, or words that end in one."""
_OPEN_OF_A_KIND = 3
_LISTED_OF_A_KIND = 200
_LONGEST_EVIDENCE = 1000


def overview(page: Page) -> Html | None:
    """Each kind of trouble, as a link to its findings."""
    links = [
        tag(
            f"a.chip.{tone(group[0])}",
            tag("b", f"{len(group):,}"),
            " ",
            in_words(group[0].kind),
            href=f"#{name}",
        )
        for name, group in _groups(page).items()
    ]
    return tag("p.chips", links) if links else None


def section(page: Page) -> Iterator[Content]:
    everything = page.result.findings
    groups = _groups(page)
    for anchor, group in groups.items():
        heading = tag("h3", _level(group[0]), " ", in_words(group[0].kind).capitalize(), _count(group))
        yield tag(f"article.card.{tone(group[0])}", heading, _listed(page, group), id=anchor)
    if not groups:
        yield tag("p.quiet", "No rule that ran found anything wrong.")
    notes = [finding for finding in everything if finding.level == "INFO"]
    for label, group in (
        ("Notes", [note for note in notes if not note.waiver]),
        ("Waived", [note for note in notes if note.waiver]),
    ):
        if group:
            yield folded([label, _count(group)], tag("div.card", _listed(page, group)))
    if skipped := [finding for finding in everything if finding.level == "SKIP"]:
        reasons: dict[str, list[str]] = {}
        for finding in skipped:
            reasons.setdefault(finding.message, []).append(finding.subject)
        items = (
            tag("li", reason, " ", tag("span.quiet", f"({few(names)})")) for reason, names in reasons.items()
        )
        yield folded(["Not checked", _count(skipped)], tag("ul", items))
    if passed := [finding for finding in everything if finding.level == "OK"]:
        yield folded(
            ["Passed", _count(passed)], tag("ul", (tag("li", finding.message) for finding in passed))
        )


def tone(finding: Finding) -> str:
    return _TONES.get(str(finding.level), "plain")


def _groups(page: Page) -> dict[str, list[Finding]]:
    """By anchor."""
    groups: dict[tuple[str | None, str], list[Finding]] = {}
    for finding in page.result.findings:
        if finding.level == "ERROR" or finding.level in VIOLATIONS:
            groups.setdefault((finding.level, finding.kind), []).append(finding)
    return {f"kind-{number}": group for number, group in enumerate(groups.values(), 1)}


def _level(finding: Finding) -> Html:
    return tag(f"span.badge.{tone(finding)}", str(finding.level))


def _count(group: list[Finding]) -> Html:
    return tag("span.count", f" ({len(group):,})")


def _listed(page: Page, group: list[Finding]) -> Iterator[Content]:
    entries = [_entry(page, finding) for finding in group[:_LISTED_OF_A_KIND]]
    shown = len(group) if len(group) <= _OPEN_OF_A_KIND + 1 else _OPEN_OF_A_KIND
    yield entries[:shown]
    if rest := len(group) - shown:
        note = left_out(len(group) - len(entries), "finding", f"tipstaff {page.result.command} --verbose")
        yield folded(counted(rest, "more finding"), entries[shown:], note)


def _entry(page: Page, finding: Finding) -> Html:
    cost = tag("span.cost", f"{rounded(finding.cost)} tokens") if finding.cost else None
    words, *command = re.split(_COMMAND, finding.fix, maxsplit=1)
    return tag(
        "div.finding",
        tag(
            "p.subject",
            tag("span", subject_link(page, finding.subject), " ", tag("span.title", finding.title)),
            cost,
        ),
        tag("p", finding.message),
        tag("p", tag("span.quiet", "Fix: "), words, tag("code", command[0]) if command else None)
        if finding.fix
        else None,
        tag("details.evidence", tag("summary", "Evidence"), tag("dl", _facts(finding))),
    )


def _facts(finding: Finding) -> Iterator[Content]:
    facts: list[tuple[str, Content]] = [
        (in_words(str(name)), _plain(value)) for name, value in finding.evidence.items() if value is not None
    ]
    if finding.paths:
        first = finding.paths[0] + (f":{finding.line}" if finding.line else "")
        facts.append(("where", few([first, *finding.paths[1:]])))
    if finding.licenses:
        facts.append(("act may", few(f"{in_words(step.verb)} {step.target}" for step in finding.licenses)))
    facts += [
        ("reproduce", tag("code", finding.reproduce)),
        ("fingerprint", tag("code", finding.fingerprint)),
    ]
    for name, value in facts:
        yield tag("dt", name), tag("dd", value)


def _plain(value: object) -> str:
    value = msgspec.to_builtins(value, str_keys=True)
    if isinstance(value, list | tuple) and all(isinstance(item, str | int) for item in value):
        text = ", ".join(map(str, value)) or "none"
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_EVIDENCE else f"{text[:_LONGEST_EVIDENCE]}... (--json has the rest)"
