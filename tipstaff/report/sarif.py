"""SARIF 2.1.0, in the form that GitHub's code scanning accepts."""

import gzip
import re
from collections import Counter
from typing import Any
from urllib.parse import quote

import tipstaff
from tipstaff.engine.check import Result
from tipstaff.model.finding import Finding
from tipstaff.model.rule import Rule
from tipstaff.model.wording import counted, few, printable
from tipstaff.report.lines import json_line
from tipstaff.report.phrases import files_of, lines_about

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"ERROR": "error", "FAIL": "error", "DRIFT": "error", "WARN": "warning", "INFO": "note"}
_RELATED_FILES = 100
# GitHub refuses a whole log that passes any of these. The size is that of the log under gzip.
_MOST_RESULTS = 25_000
_MOST_TAGS = 20
_MOST_BYTES = 10_000_000

Json = dict[str, Any]


def render(result: Result) -> str:
    findings = [finding for finding in result.findings if finding.level in _LEVELS]
    kept = min(len(findings), _MOST_RESULTS)
    log = _log(result, findings[:kept], findings[kept:])
    while kept and len(log) > _MOST_BYTES and (size := len(gzip.compress(log.encode(), 1))) > _MOST_BYTES:
        kept = int(kept * 0.9 * _MOST_BYTES / size)
        log = _log(result, findings[:kept], findings[kept:])
    return log


def _log(result: Result, findings: list[Finding], left_out: list[Finding]) -> str:
    unchecked = [finding for finding in result.findings if finding.level in ("ERROR", "SKIP")]
    ids = {name: index for index, name in enumerate(dict.fromkeys(map(_rule_id, result.findings)))}
    rules = {rule.id: rule for rule in result.rules}
    driver = {
        "name": "tipstaff",
        "version": tipstaff.__version__,
        "rules": [_rule(name, rules.get(name)) for name in ids],
    }
    invocation = {
        "executionSuccessful": all(finding.level != "ERROR" for finding in unchecked),
        "exitCode": result.exit_code,
        "toolExecutionNotifications": [_notification(finding) for finding in unchecked] + _omission(left_out),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(finding, ids[_rule_id(finding)]) for finding in findings],
    }
    return json_line({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _rule_id(finding: Finding) -> str:
    """Names the rule without its version, so that an alert outlives a new version."""
    return finding.rule.partition("@")[0]


def _rule(name: str, rule: Rule | None) -> Json:
    if rule is None:
        return {"id": name}
    description = rule.description or rule.statement or rule.title
    return {
        "id": name,
        "shortDescription": _text(rule.title),
        "fullDescription": _text(description),
        "help": _text(rule.statement or description) | {"markdown": _without_placeholders(rule.body)},
        "defaultConfiguration": {"level": "error" if rule.blocking else "warning"},
        "properties": {"tags": list(dict.fromkeys(filter(None, (rule.category, *rule.tags))))[:_MOST_TAGS]},
    }


def _result(finding: Finding, rule_index: int) -> Json:
    files = [_location(path, line) for path, line in files_of(finding)[: _RELATED_FILES + 1]]
    # GitHub refuses the whole log if one result has no file, and tells such results apart by this hash.
    location = files[0] if files else _location(".", None)
    fingerprints = {} if files else {"primaryLocationLineHash": finding.fingerprint}
    entry = {
        "ruleId": _rule_id(finding),
        "ruleIndex": rule_index,
        "level": "error" if finding.exit_code else _LEVELS[str(finding.level)],
        "message": _text(*lines_about(finding)),
        "locations": [location | {"logicalLocations": [{"name": printable(finding.subject)}]}],
        "partialFingerprints": fingerprints | {"tipstaff/v1": finding.fingerprint},
        "properties": {
            name: getattr(finding, name) for name in ("level", "category", "kind", "subject", "evidence")
        },
    }
    if files[1:]:
        entry["relatedLocations"] = [file | {"id": number} for number, file in enumerate(files[1:])]
    if finding.waiver:
        entry["suppressions"] = [{"kind": "external", "justification": printable(finding.waiver["reason"])}]
    return entry


def _notification(finding: Finding) -> Json:
    return {
        "level": _LEVELS.get(str(finding.level), "note"),
        "message": _text(*lines_about(finding)),
        "associatedRule": {"id": _rule_id(finding)},
    }


def _omission(left_out: list[Finding]) -> list[Json]:
    if not left_out:
        return []
    kinds = Counter(finding.kind for finding in left_out)
    text = (
        f"{counted(len(left_out), 'finding')}, the mildest and cheapest, did not fit within GitHub's limits: "
        f"{few(f'{number:,} {kind}' for kind, number in kinds.most_common())}. --json has them all."
    )
    return [{"level": "warning", "message": _text(text), "properties": {"leftOut": dict(kinds)}}]


def _location(path: str, line: int | None) -> Json:
    name = re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", path)  # The other surrogates stand for bytes.
    artifact = {"uri": quote(name, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {
        "physicalLocation": {"artifactLocation": artifact} | ({"region": {"startLine": line}} if line else {})
    }


def _text(*lines: str) -> dict[str, str]:
    """Makes a SARIF message. It escapes `[a](b)`, of which a viewer makes a link even in plain text."""
    text = "\n".join(map(printable, lines))
    return {"text": _without_placeholders(re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text)}


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
