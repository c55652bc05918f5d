"""The report for a pipe or a hook: a line a finding, worst first, and one line to sum up."""

from collections import Counter

from tipstaff.engine.check import Result
from tipstaff.errors import EXIT_DRIFT
from tipstaff.model.finding import LEVELS, Finding
from tipstaff.model.wording import counted, few, printable, shortened, with_fix
from tipstaff.report.lines import wants_colour

_SHOWN_OF_A_KIND = 5
_LONGEST_TITLE = 60
_WHAT_WAS_JUDGED = {
    "pre-commit": "tipstaff judged what is being committed, not the work tree: stage your fix\n",
    "pre-push": "tipstaff judged what is being pushed, not the work tree: commit your fix\n",
}
_COLOURS = {
    "ERROR": "1;35",
    "FAIL": "1;31",
    "DRIFT": "1;31",
    "WARN": "33",
    "INFO": "36",
    "SKIP": "2",
    "OK": "32",
}


def render(result: Result, verbose: bool = False) -> str:
    return _report(result, result.findings, verbose)


def render_for_hook(result: Result, hook: str, verbose: bool) -> str:
    """Renders nothing for a commit or a push that passes, and otherwise leaves out what was skipped."""
    if not verbose and not result.exit_code:
        return ""
    reminder = _WHAT_WAS_JUDGED[hook] if result.exit_code == EXIT_DRIFT else ""
    return reminder + _report(result, [it for it in result.findings if it.level != "SKIP"], verbose)


def _report(result: Result, shown: list[Finding], verbose: bool) -> str:
    lines = [_line(finding) for finding in result.findings] if verbose else _digest(shown)
    return "".join(f"{line}\n" for line in [*lines, summary(result)])


def summary(result: Result) -> str:
    counts = Counter(finding.level for finding in result.findings if not finding.waiver)
    parts = [f"{counts[level]:,} {level}" for level in LEVELS if counts[level]]
    if waived := sum(1 for finding in result.findings if finding.waiver):
        parts.append(f"{waived:,} waived")
    code = result.exit_code
    return f"{result.command}: {', '.join(parts) or 'nothing to check'}" + (f" (exit {code})" if code else "")


def _digest(findings: list[Finding]) -> list[str]:
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        if finding.level != "OK" and not finding.waiver:
            about_rule = finding.level in ("SKIP", "ERROR") and finding.rule.startswith(f"{finding.subject}@")
            key = ("rules", finding.message) if about_rule else ("kind", finding.kind)
            groups.setdefault((*key, str(finding.level), finding.category), []).append(finding)
    lines = []
    for (grouped_by, kind, *_), group in groups.items():
        first = group[0]
        if grouped_by == "rules" and len(group) > 1:
            lines.append(_columns(first, counted(len(group), "rule"), with_fix(first.message, first.fix)))
            continue
        shown = len(group) if len(group) <= _SHOWN_OF_A_KIND + 1 else _SHOWN_OF_A_KIND
        lines += [_line(finding) for finding in group[:shown]]
        if rest := group[shown:]:
            names = few(finding.subject for finding in rest)
            lines.append(_columns(first, f"{len(rest):,} more", f"{kind}: {names}; --verbose lists them all"))
    return lines


def _line(finding: Finding) -> str:
    title = shortened(finding.title, _LONGEST_TITLE)
    text = (f'"{title}": ' if title else "") + with_fix(finding.message, finding.fix)
    if finding.level not in ("OK", "SKIP"):
        text += f"  [reproduce: {finding.reproduce}]"
    if finding.level in ("FAIL", "DRIFT", "WARN") and finding.category != "doctrine":
        text += f"  ({finding.fingerprint[:8]})"
    return _columns(finding, finding.subject, text)


def _columns(finding: Finding, subject: str, text: str) -> str:
    level = str(finding.level)
    return f"{_paint(level.ljust(5), level)} " + printable(f"{finding.category:<9} {subject}  {text}")


def _paint(text: str, level: str) -> str:
    return f"\x1b[{_COLOURS[level]}m{text}\x1b[0m" if wants_colour() else text
