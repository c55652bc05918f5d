"""JUnit XML: a suite for each category, and a case for each finding. Only what blocks fails."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tipstaff.engine.check import Result
from tipstaff.model.finding import Finding
from tipstaff.model.wording import printable
from tipstaff.report.phrases import files_of, lines_about


def render(result: Result) -> str:
    categories: dict[str, list[Finding]] = {}
    for finding in result.findings:
        categories.setdefault(finding.category, []).append(finding)
    root = Element("testsuites", _counts(result.findings), name=f"tipstaff {result.command}")
    for category, findings in categories.items():
        suite = SubElement(root, "testsuite", _counts(findings), name=printable(category))
        suite.set("timestamp", f"{result.context.now:%Y-%m-%dT%H:%M:%S}")
        suite.extend([_case(finding) for finding in findings])
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'


def _outcome(finding: Finding) -> str:
    if finding.level == "ERROR":
        return "error"
    if finding.exit_code:
        return "failure"
    return "skipped" if finding.level == "SKIP" else "passed"


def _counts(findings: list[Finding]) -> dict[str, str]:
    outcomes = Counter(map(_outcome, findings))
    return {
        "tests": str(len(findings)),
        "failures": str(outcomes["failure"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
    }


def _case(finding: Finding) -> Element:
    name = printable(f"{finding.kind} {finding.subject}")
    case = Element("testcase", classname=printable(finding.rule.partition("@")[0]), name=name, time="0")
    for path, line in files_of(finding)[:1]:
        case.attrib |= {"file": printable(path)} | ({"line": str(line)} if line else {})
    outcome, lines = _outcome(finding), lines_about(finding)
    if outcome == "skipped":
        SubElement(case, outcome, message=printable(finding.message))
    elif outcome != "passed":
        problem = SubElement(case, outcome, type=str(finding.level), message=printable(finding.message))
        problem.text = "\n".join(lines)
    elif finding.level != "OK":
        SubElement(case, "system-out").text = f"{finding.level} " + "\n".join(lines)
    return case
