"""For GitHub Actions: annotations on standard output, and the job summary where the runner asks for one."""

import html
import re

from tipstaff.engine.check import Result
from tipstaff.model.finding import Finding
from tipstaff.model.wording import counted, printable
from tipstaff.report.phrases import files_of, lines_about
from tipstaff.report.text import summary

_COMMANDS = {"ERROR": "error", "FAIL": "error", "DRIFT": "error", "WARN": "warning", "INFO": "notice"}
_SUMMARY_BYTES = 500_000
"""GitHub drops a step's whole summary if it passes 1 MiB."""
_LONGEST_TEXT = 2000
_MARKDOWN = r"[\\`*\[\]~$|@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."


def render(result: Result) -> str:
    lines = [
        _log_line(finding) for finding in result.findings if finding.level != "OK" and not finding.waiver
    ]
    return "".join(f"{line}\n" for line in [*lines, summary(result)])


def _log_line(finding: Finding) -> str:
    if finding.level == "SKIP":
        return f"SKIP {lines_about(finding)[0]}"
    properties: dict[str, object] = {}
    for path, line in files_of(finding)[:1]:
        properties = {"file": path, "line": line}
    properties["title"] = f"{finding.level} {finding.kind}"
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
    command = "error" if finding.exit_code else _COMMANDS[str(finding.level)]
    return f"::{command} {listed}::" + "%0A".join(line.replace("%", "%25") for line in lines_about(finding))


def _property(text: str) -> str:
    return printable(text).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")


def job_summary(result: Result) -> str:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in result.findings:
        if finding.level != "OK":
            key = ("SKIP", "not checked") if finding.level == "SKIP" else (str(finding.level), finding.kind)
            groups.setdefault(key, []).append(finding)
    lines = [f"## tipstaff {summary(result)}"]
    for (level, kind), findings in groups.items():
        lines += ["", f"### {level} {_markdown(kind)} ({len(findings):,})", ""]
        lines += _items(findings, _SUMMARY_BYTES // len(groups))
    return "\n".join(lines) + "\n\n"


def _items(findings: list[Finding], room: int) -> list[str]:
    items: list[str] = []
    for finding in findings:
        item = f"- <code>{_markdown(finding.subject)}</code> "
        item += f"<b>{_markdown(finding.title)}</b>: " if finding.title else ""
        item += _markdown(finding.message) + (f"<br>fix: {_markdown(finding.fix)}" if finding.fix else "")
        if (room := room - len(item.encode()) - 1) < 0:
            return [*items, f"- {counted(len(findings) - len(items), 'more finding')}, in the step's log"]
        items.append(item)
    return items


def _markdown(text: str) -> str:
    """Escapes text so that Markdown shows it as it is, in the middle of a line."""
    shown = printable(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}...")
    return html.escape(re.sub(_MARKDOWN, r"\\\g<0>", shown, flags=re.IGNORECASE), quote=False)
