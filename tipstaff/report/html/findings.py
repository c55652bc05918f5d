"""What is wrong now: the findings by kind, worst first, with the lesser ones folded away."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.wording import few
from tipstaff.report.html.words import in_words
from tipstaff.views.page import Page

_COMMAND = r"(?:^|(?<=see )|(?<=: ))((?:tipstaff|git|gh|bd|br|backlog|task-master|openspec) [^;]*$)"
"""A fix may be words, a command, or words that end in one."""
_LONGEST_EVIDENCE = 1000


def by_kind(page: Page) -> list[list[Finding]]:
    groups: dict[tuple[str | None, str], list[Finding]] = {}
    for finding in page.result.findings:
        if finding.level == "ERROR" or finding.level in VIOLATIONS:
            groups.setdefault((finding.level, finding.kind), []).append(finding)
    return list(groups.values())


def gather(page: Page) -> dict[str, Any]:
    everything = page.result.findings
    notes = [finding for finding in everything if finding.level == "INFO"]
    skipped: dict[str, list[str]] = {}
    for finding in everything:
        if finding.level == "SKIP":
            skipped.setdefault(finding.message, []).append(finding.subject)
    return {
        "groups": by_kind(page),
        "lesser": {
            "Notes": [it for it in notes if not it.waiver],
            "Waived": [it for it in notes if it.waiver],
        },
        "skipped": skipped,
        "passed": [finding for finding in everything if finding.level == "OK"],
        "facts": _facts,
        "split_fix": lambda fix: [*re.split(_COMMAND, fix, maxsplit=1), ""][:2],
    }


def _facts(finding: Finding) -> Iterator[tuple[str, str]]:
    for name, value in finding.evidence.items():
        if value is not None:
            yield in_words(str(name)), _plain(value)
    if finding.paths:
        first = finding.paths[0] + (f":{finding.line}" if finding.line else "")
        yield "where", few([first, *finding.paths[1:]])
    if finding.licenses:
        yield "act may", few(f"{in_words(step.verb)} {step.target}" for step in finding.licenses)


def _plain(value: object) -> str:
    value = msgspec.to_builtins(value, str_keys=True)
    if isinstance(value, list | tuple) and all(isinstance(item, str | int) for item in value):
        text = ", ".join(map(str, value)) or "none"
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_EVIDENCE else f"{text[:_LONGEST_EVIDENCE]}... (--json has the rest)"
