"""The results of `verify` as `branches`, `status` and the page show them."""

import json
from datetime import timedelta

import pytest

from support.agent_logs import START
from support.sandbox import NOW
from support.screen import on_screen
from support.tested import Workshop
from tipstaff.model.verification import VERIFY_RESULT
from tipstaff.records import verified_content
from tipstaff.verify.content import read_content

POLICY = "tipstaff: 1\nverify: {{command: [{}]}}\n"


@pytest.fixture
def shop(repo, home):
    repo.policy(POLICY.format("pytest"))
    return Workshop(repo, home)


def verify(shop, result="passed", **more):
    at = START + timedelta(seconds=shop.tick())
    event = {"event": VERIFY_RESULT, "ts": at.isoformat(), "result": result, "command": ["pytest"]}
    event |= {"branch": "work", "tree": read_content(str(shop.root)).tree} | more
    shop.repo.run("ledger", "import", "-", stdin=json.dumps(event), expect=0)


def test_a_result_holds_until_the_content_changes(shop):
    shop.save("new.py")
    verify(shop)
    assert (shop.verdict(), shop.verdict("main")) == ("passed", "never")
    shop.commit()
    shop.git("switch", "main")
    assert shop.verdict() == "passed"
    shop.git("switch", "work")
    shop.save("untracked.py")
    assert (shop.verdict(), shop.tested().by) == ("stale", "verify")


def test_another_command_on_the_trunk_makes_it_stale(shop):
    shop.save()
    shop.commit()
    verify(shop)
    shop.git("switch", "main")
    shop.repo.policy(POLICY.format("tox"))
    assert shop.tested().account.endswith("the trunk's verify command has changed")


def test_a_merged_result_holds_until_the_base_moves(shop):
    shop.save()
    shop.commit()
    own, base = shop.repo.git("rev-parse", "work^{tree}", "main").split()
    verify(shop, "failed", tree="1" * 40, branch_tree=own, base_commit=base)
    assert shop.verdict() == "failed"
    shop.git("switch", "main")
    shop.commit()
    assert shop.tested().notes == ("main has moved since the two were tested together",)


def test_a_result_with_other_branches_merged_in_is_not_its_own(shop):
    shop.save()
    verify(shop, "failed", tree="1" * 40, merged_with=["other"])
    assert shop.verdict() == "never"


def test_a_stale_result_follows_a_rename_and_not_a_name(shop):
    shop.save()
    verify(shop)
    shop.save()
    shop.git("branch", "--move", "better")
    shop.git("branch", "work", "main")
    assert (shop.verdict("better"), shop.verdict()) == ("stale", "never")


def test_a_fresh_result_outranks_the_agent_and_a_stale_one_only_its_earlier_runs(shop):
    agent = shop.agent().edits().passes()
    verify(shop, "failed")
    agent.passes()
    assert shop.verdict() == "failed"
    agent.edits().passes()
    assert shop.verdict() == "passed (agent)"
    verify(shop)
    agent.edits()
    assert shop.verdict() == "stale"


def test_without_results_no_worktree_is_hashed(shop, monkeypatch):
    monkeypatch.setattr(verified_content, "read_content", None)
    assert shop.verdict() == "never"


def test_every_screen_says_it(shop, tmp_path):
    shop.save()
    verify(shop, "flaky", notes=["it deletes test_<a>.py"])
    shop.agent(folder=shop.worktree("other")).edits().fails()

    def show(*command):
        return shop.repo.run(*command, "--now", NOW)

    rows = {row["branch"]: (row["tested"], row["tested_by"]) for row in show("branches", "--json").rows}
    assert rows == {"work": ("passed", "verify"), "other": ("failed", "agent")}
    for text in (show("branches").out, show("status").out):
        for words in ("passed (flaky)", "it deletes test_<a>.py", "failed (agent)"):
            assert words in text
    tests = show("status", "--json").rows[0]["tests"]
    assert [(it["branch"], it["tested"]) for it in tests] == [
        ("other", "failed"),
        ("work", "passed"),
        ("main", "never"),
    ]
    page = show("doctor", "--format", "html").out
    for words in (">passed<", ">flaky<", "it deletes test_&lt;a&gt;.py", "the agent's own run"):
        assert words in page


def test_a_note_is_not_lost_among_the_branches_that_share_a_line(shop):
    verify(shop, branch="main")
    shop.save()
    verify(shop, notes=["it deletes a test"])
    assert any("work  it deletes a test" in line for line in on_screen(shop.root, "status", "--now", NOW))
