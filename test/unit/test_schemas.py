import json
import subprocess
import sys

import frontmatter
import pytest
import yaml
from jsonschema import Draft202012Validator

from support.sandbox import PROJECT, Sandbox
from tipstaff.views.schemas import SCHEMAS, laid_out, schema


def faults(name, value):
    published = json.loads((PROJECT / f"schemas/{name}.schema.json").read_text())
    return [error.message for error in Draft202012Validator(published).iter_errors(value)]


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_schema_is_current_and_well_formed(name):
    path = f"schemas/{name}.schema.json"
    text = (PROJECT / path).read_text()
    assert text == laid_out(schema(name)) + "\n", f"run: tipstaff schema {name} > {path}"
    Draft202012Validator.check_schema(json.loads(text))


def test_the_shipped_policy_and_a_new_one_are_accepted(repo):
    repo.run("init", expect=0)
    for path in (PROJECT / "policy.yaml", repo.root / ".ai/repo/policy.yaml"):
        assert faults("policy", yaml.safe_load(path.read_text())) == []


def test_the_patterns_are_also_javascripts():
    check = [sys.executable, "-m", "check_jsonschema", "--check-metaschema", *PROJECT.glob("schemas/*")]
    subprocess.run(check, check=True)


def test_every_built_in_rule_is_accepted():
    found = {
        path.name: faults("rule", frontmatter.load(path).metadata) for path in PROJECT.glob("rules/*/*.md")
    }
    assert found
    assert found == {name: [] for name in found}


def test_the_demos_events_and_findings_are_accepted(repo, tmp_path):
    repo.run("demo", tmp_path / "demo", expect=0)
    demo = Sandbox(tmp_path / "demo")
    before = demo.doctor(now=None, expect=10).rows
    demo.run("act", "--apply")
    first = demo.doctor(now=None).rows[0]
    demo.run("waive", first["fingerprint"], "--reason", "later", "--until", "2999-01-01", expect=0)
    findings, events = before + demo.doctor(now=None).rows, demo.run("ledger", "export", expect=0).rows
    assert any(row["waiver"] for row in findings) and any(
        row["event"] == "judgement.result" for row in events
    )
    assert [fault for row in findings for fault in faults("finding", row)] == []
    assert [fault for row in events for fault in faults("event", row)] == []
    assert all(row.keys() == schema("finding")["properties"].keys() for row in findings)


_AT = {"ts": "2026-06-01T12:00:00Z"}
_RULE = {"id": "own.a", "version": 1, "title": "t", "status": "active", "class": "advisory"}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("policy", {"judgement": {"stuck_minutes": 5}}, {"judgement": {"stuck_minuets": 5}}),
        ("policy", {"judgement": None, "profiles": {}}, {"judgement": {"stalled_fraction": 2}}),
        ("policy", {"act": {"allow": ["stop_task"]}}, {"act": {"allow": ["merge_pr"]}}),
        ("rule", _RULE | {"x-majordomus": {"own": 1}}, _RULE | {"x-tipstaff": {"own": 1}}),
        ("rule", _RULE, _RULE | {"class": "fatal"}),
        ("event", _AT | {"event": "own.thing", "x": 1}, {"event": "own.thing"}),
        ("event", _AT | {"event": "pr.merged", "number": 1}, _AT | {"event": "pr.merged", "number": -1}),
        (
            "event",
            _AT | {"event": "task.created", "task": "a", "title": None},
            _AT | {"event": "task.created"},
        ),
    ],
)
def test_a_schema_tells_good_from_bad(name, good, bad):
    assert faults(name, good) == []
    assert len(faults(name, bad)) == 1
