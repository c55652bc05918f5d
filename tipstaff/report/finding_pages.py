"""Findings a page at a time, for a reader whose room is limited."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from tipstaff.errors import BadInput, suggestion
from tipstaff.model.finding import LEVELS, Finding
from tipstaff.model.wording import shortened
from tipstaff.report.json import finding_as_object

# Of a tool's answer over 20 KB, Copilot CLI shows its model only the first 500 characters.
_PAGE_BYTES = 16_000
_FINDING_BYTES = 4_000
_TEXT_CHARACTERS = 500
_MOST_PATHS = 10


def page_of(findings: Sequence[Finding], rule: str, offset: int, limit: int) -> dict[str, Any]:
    """Gives one page. The counts are of all findings, and `total` is of those that `rule` selects."""
    chosen = _worst_first(_of_rule(findings, rule) if rule else findings)
    page: list[dict[str, Any]] = []
    room = _PAGE_BYTES
    for finding in chosen[offset : offset + limit]:
        row = _row(finding)
        if (room := room - _size(row)) < 0 and page:
            break
        page.append(row)
    end = offset + len(page)
    levels = Counter(finding.level for finding in findings)
    return {
        "counts": {level: levels[level] for level in LEVELS if levels[level]},
        "counts_by_rule": Counter(it.rule or it.kind for it in findings if it.level not in ("OK", "SKIP")),
        "total": len(chosen),
        "next_offset": end if end < len(chosen) else None,
        "findings": page,
    }


def _of_rule(findings: Sequence[Finding], rule: str) -> list[Finding]:
    def names(finding: Finding) -> tuple[str, ...]:
        named = finding.rule.partition("@")[0]
        return finding.rule, named, named.rpartition(".")[2], finding.kind

    if chosen := [finding for finding in findings if rule in names(finding)]:
        return chosen
    known = {name for finding in findings for name in names(finding)}
    raise BadInput(f"no finding has the rule or kind {rule}{suggestion(rule, known)}")


def _worst_first(findings: Sequence[Finding]) -> list[Finding]:
    """Sorts by level. Within one the rules take turns, so that a rule with many findings hides no other."""
    seen: Counter[tuple[str, str | None]] = Counter()
    keys = []
    for place, finding in enumerate(findings):
        seen[finding.rule, finding.level] += 1
        # A rule that passed says more than one that had nothing to check.
        rank = len(LEVELS) if finding.level == "SKIP" else LEVELS.index(finding.level or "WARN")
        keys.append((rank, seen[finding.rule, finding.level], place))
    return [findings[place] for _, _, place in sorted(keys)]


def _row(finding: Finding) -> dict[str, Any]:
    row = finding_as_object(finding)
    if _size(row) <= _FINDING_BYTES:
        return row
    texts = {name: shortened(it, _TEXT_CHARACTERS) for name, it in row.items() if isinstance(it, str)}
    return (
        row
        | texts
        | {"evidence": {}, "paths": finding.paths[:_MOST_PATHS], "licenses": [], "shortened": True}
    )


def _size(row: dict[str, Any]) -> int:
    return len(str(msgspec.to_builtins(row, str_keys=True)).encode(errors="replace"))
