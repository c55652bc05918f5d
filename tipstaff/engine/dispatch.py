"""Runs one rule: hands its validator the records it names, and completes what it returns."""

import sys
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import msgspec

from tipstaff.engine.rule_set import load_rules
from tipstaff.engine.validators import needs_of
from tipstaff.errors import (
    EXIT_CRASH,
    EXIT_DRIFT,
    EXIT_UNAVAILABLE,
    EXIT_VIOLATION,
    Invalid,
    Skip,
    TipstaffError,
    describe_crash,
    suggestion,
)
from tipstaff.model.finding import LEVELS, Finding, Level
from tipstaff.model.rule import Rule
from tipstaff.model.wording import command, few
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import resolve

_EXIT_CODES: dict[Level | None, int] = {
    "FAIL": EXIT_VIOLATION,
    "DRIFT": EXIT_DRIFT,
    "ERROR": EXIT_UNAVAILABLE,
}


_OF_EVERY_RUN: dict[str, Record[Any]] = {
    "policy": Record(lambda context: context.policy),
    "now": Record(lambda context: context.now),
}


def run_rule(context: Context, rule: Rule) -> tuple[list[Finding], bool]:
    """The rule's findings, never none, and whether it saw all that it should have."""
    findings: list[Finding] = []
    complete = False
    records: dict[str, Record[Any]] = {}
    rule_set = load_rules(context)
    path = rule_set.validator_files[rule.reference]
    try:
        # Whatever a validator prints must not corrupt the report.
        with redirect_stdout(sys.stderr):
            validator = rule_set.validators.load(rule, path)
            records = {need: _record(context, rule, need) for need in needs_of(validator)}
            given = {need: record(context) for need, record in records.items()}
            if path not in rule_set.validators.built_in:
                given = {need: _own_copy(value) for need, value in given.items()}
            for finding in validator(**given) or ():
                findings.append(_checked(finding, rule))
        complete = True
    except Skip as skip:
        findings.append(_status(rule, "SKIP", str(skip)))
    except Invalid as error:
        findings.append(_status(rule, "FAIL", error.message, error.fix, EXIT_VIOLATION))
        findings[-1].kind, findings[-1].category = "validator_invalid", "doctrine"
    except TipstaffError as error:
        findings.append(_status(rule, "ERROR", error.message, error.fix, error.check_exit_code))
    except (Exception, SystemExit) as error:
        findings.append(_status(rule, "ERROR", f"crashed: {describe_crash(error)}", exit_code=EXIT_CRASH))
    if unread := sorted({gap.subject for record in records.values() for gap in context.gaps(record)}):
        complete = False
        findings = [finding for finding in findings if finding.level not in ("OK", "SKIP")]
        findings = findings or [
            _status(rule, "SKIP", f"not checked in full: {few(unread)} could not be read")
        ]
    findings = findings or [_status(rule, "OK", rule.title)]
    for finding in findings:
        _complete(context, rule, finding)
    return findings, complete


def _record(context: Context, rule: Rule, need: str) -> Record[Any]:
    known = _OF_EVERY_RUN | dict(sorted(context.registry.records.items()))
    if need not in known:
        message = f"{rule.validator} asks for {need}, which is no record{suggestion(need, known)}"
        raise Invalid(message, fix=f"name its parameters from: {', '.join(known)}")
    record: Record[Any] = resolve(known[need])
    return record


def _own_copy(value: Any) -> Any:
    """No rule may change what another sees. Ours are tested for that, and any other gets a copy."""
    if hasattr(value, "__deepcopy__"):
        return value.__deepcopy__({})
    # Ten times as quick as `copy.deepcopy`, which matters with 100,000 tasks.
    import pickle

    return pickle.loads(pickle.dumps(value))


def _checked(finding: object, rule: Rule) -> Finding:
    if not isinstance(finding, Finding):
        raise TypeError(f"{rule.validator} gave a {type(finding).__name__}, not a Finding")
    if rule.built_in:
        return finding
    if finding.level not in (None, *LEVELS):
        raise ValueError(f"{finding.level!r} is not a level")
    # Found here, a wrong type is this rule's crash, and not the whole report's.
    return msgspec.convert(msgspec.to_builtins(finding, str_keys=True), Finding)


def _status(rule: Rule, level: Level, message: str, fix: str = "", exit_code: int = 0) -> Finding:
    return Finding(
        level=level, kind=rule.validator, subject=rule.id, message=message, fix=fix, exit_code=exit_code
    )


def _complete(context: Context, rule: Rule, finding: Finding) -> None:
    is_violation = finding.level in (None, "FAIL", "DRIFT", "WARN") and finding.kind != "validator_invalid"
    if is_violation and context.reach == "tree":
        finding.level = "DRIFT"
    elif is_violation:
        finding.level = "FAIL" if rule.blocking and finding.level != "WARN" else "WARN"
    if finding.level != "ERROR" or not finding.exit_code:
        finding.exit_code = _EXIT_CODES.get(finding.level, 0)
    finding.rule = rule.reference
    finding.category = finding.category or rule.category
    if not (is_violation and rule.may):
        finding.licenses = ()
    elif finding.licenses:
        finding.licenses = tuple(step for step in finding.licenses if step.verb in rule.may)
    if not finding.reproduce:
        finding.reproduce = _command_to_run(rule.id, "watch" if context.reach == "tree" else "doctor")


@cache
def _command_to_run(rule_id: str, checker: str) -> str:
    return command(f"tipstaff {checker} --rule", rule_id)
