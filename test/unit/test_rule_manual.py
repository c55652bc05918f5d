"""docs/writing-a-rule.md and docs/policy.md say what the code does."""

import json
import re

import tipstaff.api
from support.pack import REGISTRY
from support.sandbox import PROJECT
from tipstaff.workspace.policy import VARIABLES
from tipstaff.workspace.trust import guarded_keys

RULE_PAGE = (PROJECT / "docs/writing-a-rule.md").read_text()
POLICY_PAGE = (PROJECT / "docs/policy.md").read_text()


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


def test_the_example_rule_finds_unowned_work(repo):
    repo.write(".ai/repo/rules/owned-work.md", block(RULE_PAGE, "markdown"))
    repo.write(".ai/repo/validators/owned_work.py", block(RULE_PAGE, "python"))
    repo.policy(block(POLICY_PAGE, "yaml"))
    running = {"status": "in_progress", "updated_at": "2026-06-01T09:00:00Z"}
    rows = [running | {"id": "bd-1"}, running | {"id": "bd-2", "assignee": "ada"}]
    repo.write(".beads/issues.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    (finding,) = repo.doctor(expect=0, env={"TIPSTAFF_TRUST": "1"}).of("unowned_work")
    assert (finding["subject"], finding["message"]) == ("bd-1", "running for 3 h with no owner")


def test_every_record_and_public_name_is_listed():
    records = list(REGISTRY.records)
    assert [
        name for name in records + tipstaff.api.__all__ if not re.search(rf"`{name}[`(]", RULE_PAGE)
    ] == []


def test_every_variable_and_guarded_key_is_listed():
    rows = [f"| `{name.removeprefix('MAC_JUDGEMENT_')}` | `{key}` |" for name, key in VARIABLES.items()]
    assert [row for row in rows if row not in POLICY_PAGE] == []
    assert [
        key for key in guarded_keys(REGISTRY) if f"`{key}`" not in POLICY_PAGE.partition("## Trust")[2]
    ] == []
