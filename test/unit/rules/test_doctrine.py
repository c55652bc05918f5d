"""Both sides of each boundary of the rules on wiring."""

from support.records import kinds, table
from tipstaff.model.doctrine import Doctrine
from tipstaff.model.hooks import Hook
from tipstaff.model.rule import Rule


@table(
    {
        "sound": ((True, ""), []),
        "not executable": ((False, ""), ["FAIL hook_not_executable"]),
        "swallowed": ((True, "|| true"), ["FAIL hook_swallows_exit_code"]),
        "both": ((False, "|| true"), ["FAIL hook_not_executable", "FAIL hook_swallows_exit_code"]),
    }
)
def test_hook_wiring(given, expected):
    hook = Hook(path="pre-commit", executable=given[0], line=2, swallowed_by=given[1])
    assert kinds("hook_wiring", hooks=[hook]) == expected


def test_one_cause_that_cuts_off_both_hooks_is_one_finding():
    hooks = [Hook(name, True, 1, "", name, not_reached="no folder") for name in ("pre-commit", "pre-push")]
    assert kinds("hook_wiring", hooks=hooks) == ["FAIL hook_not_reached"]
    hooks[1].not_reached = "another cause"
    assert kinds("hook_wiring", hooks=hooks) == ["FAIL hook_not_reached"] * 2


def wired(blocking=True, exit_code=None, block="x-tipstaff", unused=(), missing=()):
    declared = {"declared_blocking": blocking, "declared_exit_code": exit_code}
    rule = Rule(id="project.r", version=1, title="It holds", path="r.md", block=block, **declared)
    return Doctrine([rule], list(unused), {"r.md": list(missing)})


CONTRADICTION = ["FAIL exit_code_contradicts_class"]


@table(
    {
        "no exit code": (wired(), []),
        "blocking, 10": (wired(True, 10), []),
        "blocking, 0": (wired(True, 0), CONTRADICTION),
        "advisory, 0": (wired(False, 0), []),
        "advisory, 10": (wired(False, 10), CONTRADICTION),
        "majordomus has codes of its own": (wired(True, 11, "x-majordomus"), []),
        "a validator with no rule": (wired(unused=["v.py"]), ["FAIL validator_without_rule"]),
        "a test that is not there": (wired(missing=["t.bats"]), ["FAIL test_missing"]),
    }
)
def test_rule_wiring(given, expected):
    assert kinds("rule_wiring", doctrine=given) == expected
