"""The judge comes after the tests."""

import pytest

from support.judging import BY_CLAUDE, GPT, ChatServer, change, judge
from tipstaff.model.verification import VerifyResult
from tipstaff.store.opening import open_store
from tipstaff.verify.results import record_result


@pytest.fixture
def server(repo, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    with ChatServer() as server:
        server.configure_trunk(repo, "\nverify: {command: [make, test]}", b=GPT)
        repo.git("switch", "--quiet", "--create", "work")
        change(repo)
        yield server


def record(repo, event, **fields):
    with open_store(repo.context(now=None), write=True) as store:
        store.record(event, **fields)


def red_pull(repo, **fields):
    record(repo, "pr.opened", **{"number": 4, "title": "Work", "branch": "work"} | fields)
    record(repo, "pr.checked", number=4, passed=False)


def verified(repo, result, **fields):
    context = repo.context(now=None)
    usual = {"tree": repo.git("rev-parse", "work^{tree}"), "command": ("make", "test"), "branch": "work"}
    record_result(context, VerifyResult(result=result, at=context.now, **usual | fields))


def refusals(repo, server, *more):
    """Asks in every way, and leaves `work` checked out."""
    found = []
    for checkout, how in (("main", ["work"]), ("work", ["--base", "main"]), ("work", more), ("work", [])):
        repo.git("switch", "--quiet", checkout)
        found.append(judge(repo, "run", *how, expect=15).err)
    assert not server.requests
    return found


@pytest.mark.parametrize("names_head", [True, False])
def test_red_checks_refuse_until_they_pass(repo, server, names_head):
    red_pull(repo, head=repo.git("rev-parse", "HEAD") if names_head else None)
    for said in refusals(repo, server, "--pr", 4):
        assert "the checks of #4 failed" in said and "--even-if-red" in said
    assert repo.run("judge", "run", "--pr", 4, expect=15).err.endswith(": tipstaff judge run --pr 4\n")
    assert judge(repo, "run", "--even-if-red").rows[0]["despite"] == "the checks of #4 failed"
    record(repo, "pr.checked", number=4, passed=True)
    (verdict,) = judge(repo, "run", "--even-if-red").rows
    assert verdict["checks_passed"] and "despite" not in verdict


def test_red_checks_follow_the_content(repo, server):
    red_pull(repo, head=repo.git("rev-parse", "HEAD"))
    repo.git("switch", "--quiet", "--detach")
    judge(repo, "run", expect=15)
    repo.git("switch", "--quiet", "work")
    repo.commit("Change nothing" + BY_CLAUDE)
    judge(repo, "run", expect=15)
    mended = change(repo, text="total = 2\n")
    judge(repo, "run")
    record(repo, "pr.opened", number=4, title="Work", branch="work", head=mended)
    judge(repo, "run", "--pr", 4)
    record(repo, "pr.checked", number=4, passed=False)
    judge(repo, "run", "--pr", 4, expect=15)


def test_checks_that_name_no_commit_say_nothing_of_a_later_one(repo, server):
    red_pull(repo)
    repo.write("cart.py", "total = 2\n")
    repo.commit("Mend it" + BY_CLAUDE, at="2099-01-01T00:00:00Z")
    judge(repo, "run")


def test_a_forks_or_a_closed_pull_request_of_the_same_name_is_other_work(repo, server):
    red_pull(repo)
    record(repo, "pr.closed", number=4)
    judge(repo, "run")
    record(repo, "pr.reopened", number=4)
    record(repo, "pr.opened", number=4, title="Work", branch="work", fork=True)
    judge(repo, "run")


def test_a_failed_result_refuses_whatever_the_branchs_policy_says(repo, server):
    repo.policy(server.policy("\nverify: {command: ['true']}", b=GPT))
    repo.commit("Test less" + BY_CLAUDE)
    record(repo, "pr.opened", number=4, title="Work", branch="work")
    verified(repo, "failed")
    by_name, _, by_number, here = refusals(repo, server, "--pr", 4)
    assert by_name.endswith("tipstaff verify work") and by_number.endswith("tipstaff verify --pr 4")
    assert here.endswith("tipstaff verify") and "--even-if-red" in here
    assert "make test" in judge(repo, "run", "--even-if-red").rows[0]["despite"]
    verified(repo, "flaky")
    judge(repo, "run")


def test_a_failure_of_other_content_or_another_command_does_not_refuse(repo, server):
    verified(repo, "failed", command=("make", "old"))
    judge(repo, "run")
    verified(repo, "failed")
    change(repo, text="total = 2\n")
    judge(repo, "run")


def test_a_failed_merge_counts_until_the_base_moves(repo, server):
    own, base = repo.git("rev-parse", "work^{tree}", "main").split()
    verified(repo, "failed", tree="a" * 40, branch_tree=own, base_commit=base, merged_with=("other",))
    judge(repo, "run")
    server.requests.clear()
    verified(repo, "failed", tree="b" * 40, branch_tree=own, base_commit=base)
    change(repo, text="total = 2\n")
    change(repo)
    refusals(repo, server, "--base", "HEAD~1")
    repo.git("switch", "--quiet", "main")
    change(repo, "Move on", "later.py")
    judge(repo, "run", "work")
