"""Runs one rule: hands its validator the records it names, and completes what it returns."""

import sys
from contextlib import redirect_stdout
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

_EXIT_CODES: dict[Level | None, int] = {
    "FAIL": EXIT_VIOLATION,
    "DRIFT": EXIT_DRIFT,
    "ERROR": EXIT_UNAVAILABLE,
}


def run_rule(context: Context, rule: Rule) -> tuple[list[Finding], bool]:
    """Runs a rule. Gives at least one finding, and whether the rule saw all that it should have."""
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
                findings.append(_well_formed(finding, rule))
        complete = True
    except Skip as skip:
        findings.append(_rule_status(rule, "SKIP", str(skip)))
    except Invalid as error:
        findings.append(_rule_status(rule, "FAIL", error.message, error.fix, EXIT_VIOLATION))
        findings[-1].kind, findings[-1].category = "validator_invalid", "doctrine"
    except TipstaffError as error:
        findings.append(_rule_status(rule, "ERROR", error.message, error.fix, error.check_exit_code))
    except (Exception, SystemExit) as error:
        findings.append(
            _rule_status(rule, "ERROR", f"crashed: {describe_crash(error)}", exit_code=EXIT_CRASH)
        )
    if unread := sorted({gap.subject for record in records.values() for gap in context.gaps(record)}):
        complete = False
        findings = [finding for finding in findings if finding.level not in ("OK", "SKIP")]
        findings = findings or [
            _rule_status(rule, "SKIP", f"not checked in full: {few(unread)} could not be read")
        ]
    findings = findings or [_rule_status(rule, "OK", rule.title)]
    _fill_in(context, rule, findings)
    return findings, complete


def _record(context: Context, rule: Rule, need: str) -> Record[Any]:
    record: Record[Any] | None = context.registry.find_record(need)
    if record is None:
        known = ["policy", "now", *sorted(context.registry.records.keys() - {"policy", "now"})]
        message = f"{rule.validator} asks for {need}, which is no record{suggestion(need, known)}"
        raise Invalid(message, fix=f"name its parameters from: {', '.join(known)}")
    return record


def _own_copy(value: Any) -> Any:
    """Copies a record, so that a rule cannot change what another sees. Ours are tested for that instead."""
    if hasattr(value, "__deepcopy__"):
        return value.__deepcopy__({})
    import pickle  # A hook with only built-in rules has no use for it.

    # Ten times as quick as `copy.deepcopy`, which matters with 100,000 tasks.
    return pickle.loads(pickle.dumps(value))


def _well_formed(finding: object, rule: Rule) -> Finding:
    if not isinstance(finding, Finding):
        raise TypeError(f"{rule.validator} gave a {type(finding).__name__}, not a Finding")
    if rule.built_in:
        return finding
    if finding.level not in (None, *LEVELS):
        raise ValueError(f"{finding.level!r} is not a level")
    # Found here, a wrong type is this rule's crash, and not the whole report's.
    return msgspec.convert(msgspec.to_builtins(finding, str_keys=True), Finding)


def _rule_status(rule: Rule, level: Level, message: str, fix: str = "", exit_code: int = 0) -> Finding:
    return Finding(
        level=level, kind=rule.validator, subject=rule.id, message=message, fix=fix, exit_code=exit_code
    )


def _fill_in(context: Context, rule: Rule, findings: list[Finding]) -> None:
    reference, in_tree = rule.reference, context.reach == "tree"
    reproduce = command(f"tipstaff {'watch' if in_tree else 'doctor'} --rule", rule.id)
    for finding in findings:
        is_violation = (
            finding.level in (None, "FAIL", "DRIFT", "WARN") and finding.kind != "validator_invalid"
        )
        if is_violation and in_tree:
            finding.level = "DRIFT"
        elif is_violation:
            finding.level = "FAIL" if rule.blocking and finding.level != "WARN" else "WARN"
        if finding.level != "ERROR" or not finding.exit_code:
            finding.exit_code = _EXIT_CODES.get(finding.level, 0)
        finding.rule = reference
        finding.category = finding.category or rule.category
        finding.reproduce = finding.reproduce or reproduce
        if not (is_violation and rule.may):
            finding.licenses = ()
        elif finding.licenses:
            finding.licenses = tuple([step for step in finding.licenses if step.verb in rule.may])
