"""`tipstaff.testing`, as the author of a rule uses it: in a folder with no git and no trust."""

import re

import pytest

from support.pack import rule
from support.records import SECOND, task, work
from support.sandbox import NOW, PROJECT
from tipstaff.errors import BadInput, Invalid
from tipstaff.testing import run_rule

FINDING = "yield Finding(kind='k', subject={}, message='m', licenses=(Intervention('stop_task', 't'),))"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(statement, needs="work", **options):
        validator = f"from tipstaff.api import *\ndef mine({needs}):\n    {statement}\n"
        for path, text in (("rules/mine.md", rule("mine", **options)), ("validators/mine.py", validator)):
            (file := tmp_path / ".ai/repo" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    return write


def test_a_finding_is_completed_as_doctor_and_watch_complete_it(mine, tmp_path, home):
    mine("for task in work.live: " + FINDING.format("task.id"))
    before = sorted([*tmp_path.rglob("*"), *home.rglob("*")])
    (found,) = run_rule("mine", work=work(task()))
    assert (found.level, found.subject, found.rule, found.licenses) == ("FAIL", "t", "project.mine@1", ())
    assert [found.level for found in run_rule("mine", work=work(task()), watch=True)] == ["DRIFT"]
    assert run_rule("mine", work=work()) == []
    assert sorted([*tmp_path.rglob("*"), *home.rglob("*")]) == before


def test_an_edit_takes_effect_and_the_root_can_be_named(mine, tmp_path, monkeypatch):
    mine(FINDING.format("'one'"), needs="")
    assert [found.level for found in run_rule("mine")] == ["FAIL"]
    mine(FINDING.format("'two'"), needs="", rule_class="advisory")
    monkeypatch.chdir("/")
    assert [(found.level, found.subject) for found in run_rule("mine", root=tmp_path)] == [("WARN", "two")]


@pytest.mark.parametrize("policy", [{"limit": 3}, "limit: 3"])
def test_it_is_given_the_time_and_the_policy(mine, policy):
    mine(FINDING.format("f'{now.year} {policy.get(\"limit\")}'"), needs="now, policy")
    assert [found.subject for found in run_rule("mine", now=NOW, policy=policy)] == ["2026 3"]


def test_no_variable_changes_a_threshold(monkeypatch):
    monkeypatch.setenv("MAC_JUDGEMENT_REVIEWING_STUCK_SECONDS", "60")
    given = work(task(state="reviewing", since=120 - SECOND))
    assert run_rule("stuck-reviewing", work=given, now=NOW) == []
    assert run_rule("stuck-reviewing", work=given, now=NOW, policy={"judgement": {"stuck_minutes": 1}})


@pytest.mark.parametrize(
    ("statement", "needs", "error", "message"),
    [
        ("return 1 / 0", "", AssertionError, "ZeroDivisionError.*mine.py:3"),
        ("yield 'text'", "", AssertionError, "gave a str, not a Finding"),
        ("return []", "hooks", TypeError, r"pass hooks=\.\.\."),
        ("return []", "wrok", AssertionError, "wrok, which is no record"),
    ],
)
def test_a_mistake_fails_the_test(mine, statement, needs, error, message):
    mine(statement, needs)
    with pytest.raises(error, match=message):
        run_rule("mine", wrok=None)


def test_a_rule_that_cannot_run_is_named(mine, tmp_path):
    with pytest.raises(BadInput, match="did you mean stuck-reviewing"):
        run_rule("stuck-reviwing")
    mine("return []")
    (tmp_path / ".ai/repo/validators/mine.py").unlink()
    with pytest.raises(Invalid, match=r"mine\.md:\d+: .* has no validator"):
        run_rule("mine")


def test_the_manuals_example_passes():
    (source,) = re.findall(
        r"```python\n(.*?)```", (PROJECT / "docs/testing-a-rule.md").read_text(), re.DOTALL
    )
    exec(source, example := {})
    test = example["test_a_review_may_take_half_an_hour"]
    for case in test.pytestmark[0].args[1]:
        test(*case)
