"""One JSON object a finding."""

from typing import Any

from tipstaff.engine.check import Result
from tipstaff.model.finding import Finding
from tipstaff.report.lines import json_line


def finding_as_object(finding: Finding) -> dict[str, Any]:
    return {
        "level": finding.level,
        "category": finding.category,
        "rule": finding.rule,
        "kind": finding.kind,
        "subject": finding.subject,
        "message": finding.message,
        "reproduce": finding.reproduce,
        "fix": finding.fix,
        "evidence": finding.evidence,
        "fingerprint": finding.fingerprint,
        "title": finding.title,
        "paths": finding.paths,
        "line": finding.line,
        "licenses": [{"verb": step.verb, "target": step.target} for step in finding.licenses],
        "waiver": finding.waiver,
    }


def render(result: Result) -> str:
    return "".join(json_line(finding_as_object(finding)) + "\n" for finding in result.findings)
