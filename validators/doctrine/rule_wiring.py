from collections.abc import Iterator

from tipstaff.api import Doctrine, Finding, Rule, few


def rule_wiring(doctrine: Doctrine) -> Iterator[Finding]:
    for path in doctrine.unused_validators:
        yield Finding(
            kind="validator_without_rule",
            subject=path,
            message="no rule points to this validator, so it never runs",
            fix="write its rule, or delete it",
            paths=(path,),
        )
    for rule in doctrine.rules:
        if missing := doctrine.missing_tests.get(rule.path):
            cause = f"lists a test that does not exist: {few(missing)}"
            yield _fault("test_missing", rule, "tests", cause, "write the test, or take it off the list")
        expected = 10 if rule.declared_blocking else 0
        if rule.block == "x-tipstaff" and rule.declared_exit_code not in (None, expected):
            rule_class = "blocking" if rule.declared_blocking else "advisory"
            cause = f"exit_code {rule.declared_exit_code} contradicts class {rule_class}"
            yield _fault(
                "exit_code_contradicts_class", rule, "exit_code", cause, f"set exit_code: {expected}"
            )


def _fault(kind: str, rule: Rule, key: str, cause: str, fix: str) -> Finding:
    line = rule.line_of(key)
    message = f"{rule.path}:{line}: {cause}"
    return Finding(kind=kind, subject=rule.path, message=message, fix=fix, paths=(rule.path,), line=line)
