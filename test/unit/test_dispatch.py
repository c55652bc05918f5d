import copy
from contextlib import suppress
from itertools import combinations

import pytest

from support.pack import add_rule
from support.sandbox import Sandbox
from tipstaff.demo.building import build_demo
from tipstaff.engine.check import check
from tipstaff.errors import Skip, worst_exit

FINDING = 'Finding(kind="odd", subject="it", message="is odd"{})'


@pytest.fixture(autouse=True)
def trusted(home, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")


def outcome(repo, command="doctor", **options):
    result = check(repo.context(command), ["mine"], **options)
    return [finding.level for finding in result.findings], result.exit_code


def test_of_several_exit_codes_the_gravest_is_returned():
    order = [13, 12, 15, 11, 10, 0]
    for graver, milder in combinations(order, 2):
        assert worst_exit([milder, graver]) == worst_exit([graver, milder]) == graver


@pytest.mark.parametrize(
    ("rule_class", "given", "command", "level", "code"),
    [
        ("blocking", None, "doctor", "FAIL", 10),
        ("blocking", "WARN", "doctor", "WARN", 0),
        ("blocking", "INFO", "doctor", "INFO", 0),
        ("advisory", None, "doctor", "WARN", 0),
        ("advisory", "FAIL", "doctor", "WARN", 0),
        ("advisory", "ERROR", "doctor", "ERROR", 12),
        ("blocking", None, "watch", "DRIFT", 11),
        ("advisory", None, "watch", "DRIFT", 11),
        ("blocking", "INFO", "watch", "INFO", 0),
    ],
)
def test_the_level_follows_class_and_command(repo, rule_class, given, command, level, code):
    add_rule(repo, "mine", "yield " + FINDING.format(f", level={given!r}"), rule_class=rule_class)
    assert outcome(repo, command) == ([level], code)


@pytest.mark.parametrize(
    "statement",
    [
        "raise SystemExit(0)",
        "return ['text']",
        "return 3",
        "return mine()",
        "not Python at all",
        "import a_package_that_is_not_there",
        "yield " + FINDING.format(", level='BAD'"),
        "yield " + FINDING.format(", evidence={'x': object()}"),
        "yield Finding(kind='odd', subject=3, message='m')",
    ],
)
def test_a_faulty_validator_is_a_crash_and_never_a_pass(repo, statement):
    add_rule(repo, "mine", statement)
    assert outcome(repo) == (["ERROR"], 13)


def test_a_validator_may_skip(repo):
    add_rule(repo, "mine", "raise Skip('add a changelog')")
    assert outcome(repo, strict=True) == (["SKIP"], 0)


def test_a_misspelt_record_gets_a_suggestion(repo):
    add_rule(repo, "mine", "return []", needs="fils")
    (finding,) = check(repo.context(), ["mine"]).findings
    assert (finding.exit_code, finding.kind) == (10, "validator_invalid")
    assert "did you mean files?" in finding.message


def test_a_validator_gets_the_policy_the_time_and_the_files(repo):
    repo.policy("docs: {page: guide.md}")
    repo.write("guide.md", b"\xef\xbb\xbfone\r\n")
    report = 'yield Finding(kind="k", subject=format_time(now), message=files.text(policy["docs.page"]))'
    add_rule(repo, "mine", report, needs="now, policy, files")
    (finding,) = check(repo.context(), ["mine"]).findings
    assert (finding.subject, finding.message) == ("2026-06-01T12:00:00Z", "one\n")


def test_there_is_one_finding_for_a_kind_and_a_subject(repo):
    add_rule(repo, "mine", 'return [Finding(kind="k", subject="s", message=p, paths=(p,)) for p in "ab"]')
    (finding,) = check(repo.context(), ["mine"]).findings
    assert (finding.message, finding.paths) == ("a; b", ("a", "b"))


def test_a_finding_licenses_only_the_verbs_of_its_rule(repo):
    add_rule(repo, "mine", "yield " + FINDING.format(", licenses=(Intervention('redeploy', FLEET),)"))
    (finding,) = check(repo.context(), ["mine"]).findings
    assert (finding.level, finding.licenses) == ("FAIL", ())


def test_a_record_is_loaded_once_and_only_if_it_is_named(repo, monkeypatch):
    loads = []
    monkeypatch.setattr("tipstaff.records.files.load_files.load", loads.append)
    add_rule(repo, "mine", "return []")
    for name in ("one", "two"):
        add_rule(repo, name, "return []", needs="files")
    check(repo.context(), ["mine"])
    assert not loads
    check(repo.context(), ["one", "two"])
    assert len(loads) == 1


def test_each_graver_trouble_takes_over_the_exit_code(repo, monkeypatch):
    repo.write(".ai/repo/rules/prose.md", "no front matter")
    assert check(repo.context("watch")).exit_code == 10
    repo.write(".ai/repo/knowledge/curated/bad.md", "---\nid: [\n---\n")
    assert check(repo.context("watch")).exit_code == 11
    add_rule(repo, "mine", "files.text('gone')", needs="files")
    with monkeypatch.context() as untrusted:
        untrusted.delenv("TIPSTAFF_TRUST")
        assert check(repo.context("watch")).exit_code == 15
    assert check(repo.context("watch")).exit_code == 12
    add_rule(repo, "other", "1 / 0")
    assert check(repo.context("watch")).exit_code == 13


@pytest.mark.parametrize(
    "meddling",
    ["work.live.pop()", "work.live[0].state = 'completed'", "work.tasks.clear()", "policy.values.clear()"],
)
def test_no_rule_changes_what_another_sees(repo, meddling):
    repo.write(".beads/issues.jsonl", '{"id": "b-1", "status": "open"}\n')
    add_rule(repo, "first", meddling, needs="work, policy")
    seen = "work.live[0].state == work.tasks['b-1'].state == 'open' and policy['tipstaff']"
    add_rule(repo, "second", f"if {seen}: yield " + FINDING.format(""), needs="work, policy")
    findings = [it for it in check(repo.context(), ["first", "second"]).findings if it.level != "INFO"]
    assert [(it.rule, it.level) for it in findings] == [
        ("project.second@1", "FAIL"),
        ("project.first@1", "OK"),
    ]


def test_no_built_in_rule_changes_a_record(repo, tmp_path):
    build_demo(str(tmp_path / "shop"))
    context = Sandbox(tmp_path / "shop").context(now=None)
    records = []
    for record in context.registry.records.values():
        with suppress(Skip):
            records.append(record(context))
    records = [record for record in records if not hasattr(record, "__deepcopy__")]
    before = copy.deepcopy(records)
    assert check(context).exit_code == 10
    assert records == before


@pytest.mark.parametrize(
    "decorator",
    ["lambda f: functools.wraps(f)(lambda *a, **k: f(*a, **k))", "functools.partial"],
)
def test_a_decorated_validator_gets_its_records(repo, decorator):
    add_rule(repo, "mine", "yield " + FINDING.format(""), needs="now, files")
    path = repo.root / ".ai/repo/validators/mine.py"
    path.write_text(path.read_text().replace("def mine", f"import functools\n@({decorator})\ndef mine"))
    assert outcome(repo) == (["FAIL"], 10)
