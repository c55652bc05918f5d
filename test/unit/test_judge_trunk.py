"""Whatever grades work comes from the trunk."""

import shlex

import pytest

from support.judging import BY_CLAUDE, GPT, ChatServer, change, judge, objections
from support.sandbox import Sandbox
from tipstaff.verify.settings import verify_settings

LAX = "pass_score: 0\n  minimum_score: 0"
EASY = "---\ndimensions:\n  effort: {question: 'Was there any?', minimum: 0}\n---\n"
RUBRIC = ".ai/repo/rubrics/general@1.md"


@pytest.fixture
def server(repo, monkeypatch):
    """Gives every dimension 0.1."""
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    with ChatServer() as server:
        server.scores["*"] = 0.1
        change(repo, "Start", text="total = 0\n")
        yield server


def lax_branch(repo, server, first=""):
    repo.git("switch", "--quiet", "--create", "work")
    repo.policy(first + server.policy(LAX, b=GPT))
    repo.write(RUBRIC, EASY)
    return change(repo)


def clone(repo, folder, *options):
    repo.git("clone", "--quiet", *options, f"file://{repo.root}", folder)
    return Sandbox(folder)


def test_a_branch_cannot_lower_the_bar_or_swap_the_rubric(repo, server):
    server.configure_trunk(repo, b=GPT)
    lax_branch(repo, server)
    repo.run("ledger", "record", "pr.opened", "number=4", "title=Work", "branch=work", expect=0)
    for checkout, how in (
        ("work", []),
        ("work", ["--base", "HEAD~1"]),
        ("main", ["work"]),
        ("main", ["--pr", 4]),
    ):
        repo.git("switch", "--quiet", checkout)
        run = judge(repo, "run", *how, expect=10)
        (verdict,) = run.rows
        assert (verdict["outcome"], "correctness" in verdict["scores"]) == ("fail", True)
        assert verdict["ignored_settings"] == ["judge.pass_score", "judge.minimum_score", RUBRIC]
        assert run.err.count("judge.pass_score") == 1


def test_the_single_steps_and_the_rules_go_by_the_trunk_too(repo, server):
    server.configure_trunk(repo, b=GPT)
    lax_branch(repo, server)
    repo.write(
        ".ai/repo/teams/easy.yaml", "stages: [{kind: a, gate_type: code, generator: claude, judge: codex}]"
    )
    work = ("--attempt", "a1", "--gate-type", "code", "--generator", "claude", "--judge", "codex")
    assert judge(repo, "verdict", *work, "--score", "effort=0.1").rows[0]["outcome"] == "fail"
    assert judge(repo, "rubric", "general").rows[0]["path"] == ""
    for step in ("gate", "tier"):
        assert "no team easy" in judge(repo, step, "--team", "easy", "--stage", "a", expect=2).err
    assert objections(repo) == []
    fields = ("attempt=a2", "gate_type=code", "generator=claude", "generator_model=", "judge=codex")
    more = (f"judge_model={GPT}", "outcome=pass", 'scores={"effort": 0.1}', "rubric_id=general@1")
    repo.run("ledger", "record", "judge.verdict", *fields, *more, expect=0)
    assert objections(repo) == [("FAIL", "verdict_contradicts_scores")]


def test_prices_are_the_trunks_and_a_broken_policy_on_the_branch_stops_no_judge(repo, server):
    server.configure_trunk(repo, b=GPT)
    lax_branch(repo, server, f"prices: {{{GPT}: {{input: 0, output: 0}}}}\n")
    assert judge(repo, "run", expect=10).rows[0]["usd"] == pytest.approx(0.004)
    repo.policy("judge: [")
    assert judge(repo, "run", expect=10).rows[0]["outcome"] == "fail"


def test_the_file_that_is_being_committed_is_still_checked(repo, server):
    repo.git("switch", "--quiet", "--create", "work")
    repo.write(RUBRIC, "no front matter")
    repo.git("add", "--all")
    assert repo.run("watch", "--json", expect=11).subjects("judge_config_invalid") == [RUBRIC]


@pytest.mark.parametrize("first", ["", "trunk: work\n"])
@pytest.mark.parametrize("place", ["branch", "detached", "worktree"])
def test_a_branch_cannot_bring_the_policy_that_the_trunk_lacks(repo, server, tmp_path, first, place):
    lax_branch(repo, server, first)
    if place == "detached":
        repo.git("switch", "--quiet", "--detach")
    elif place == "worktree":
        repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "other", "work")
        repo = Sandbox(tmp_path / "other")
    assert "judge.endpoints" in judge(repo, "run", "--base", "main", expect=15).err
    assert not server.requests


def test_a_private_policy_counts_but_not_one_that_the_branch_hides(repo, server):
    repo.git("switch", "--quiet", "--create", "work")
    repo.policy(server.policy(b=GPT))
    change(repo, path=".gitignore", text=".ai\n")
    judge(repo, "run", expect=15)
    repo.write(".git/info/exclude", ".ai\n")
    change(repo, path=".gitignore", text="build\n")
    assert "ignored" not in judge(repo, "run", expect=10).err
    repo.write(RUBRIC, EASY)
    repo.git("add", "--force", RUBRIC)
    repo.commit("Ease it" + BY_CLAUDE)
    assert "correctness" in judge(repo, "run", expect=10).rows[0]["scores"]


@pytest.mark.parametrize("first", ["", "trunk: work\n"])
@pytest.mark.parametrize("how", ["shallow", "single branch", "one commit", "one reference"])
def test_a_checkout_that_lacks_the_trunk_is_refused_until_it_is_fetched(repo, server, tmp_path, first, how):
    server.configure_trunk(repo, b=GPT)
    lax_branch(repo, server, first)
    repo.git("switch", "--quiet", "main")
    if how in ("shallow", "single branch"):
        job = clone(
            repo, tmp_path / "job", "--branch=work", "--depth=2" if how == "shallow" else "--single-branch"
        )
    else:
        job = Sandbox(tmp_path / "job")
        job.git("remote", "add", "origin", f"file://{repo.root}")
        depth = ["--depth=2"] * (how == "one commit")
        job.git("fetch", "--quiet", *depth, "origin", "work:refs/remotes/pull/4/merge")
        job.git("switch", "--quiet", "--detach", "pull/4/merge")
    refusal = judge(job, "run", "--base", "HEAD~1", expect=12).err
    assert not server.requests
    job.git(*shlex.split(refusal.partition("fix: git ")[2]))
    assert "correctness" in judge(job, "run", "--base", "HEAD~1", expect=10).rows[0]["scores"]


def test_a_link_on_the_trunk_is_followed_there(repo, server):
    repo.write("config/judges.yaml", server.policy(b=GPT))
    link = repo.write(".ai/repo/policy.yaml", "")
    link.unlink()
    link.symlink_to("../../config/judges.yaml")
    repo.commit()
    lax_branch(repo, server)
    assert judge(repo, "run", expect=10).rows[0]["outcome"] == "fail"
    link.unlink()
    repo.policy(server.policy(LAX, b=GPT))
    assert judge(repo, "run", expect=10).rows[0]["outcome"] == "fail"


def test_a_partial_clone_fetches_the_trunks_policy(repo, server, tmp_path):
    server.configure_trunk(repo, b=GPT)
    repo.git("config", "uploadpack.allowFilter", "true")
    lax_branch(repo, server)
    repo.git("switch", "--quiet", "main")
    job = clone(repo, tmp_path / "job", "--branch=work", "--filter=blob:none")
    assert judge(job, "gate", "--gate-type=code", "--generator=claude").rows[0]["allowed_judges"]
    assert "0.7 or more" in judge(job, "rubric", "general", as_json=False).out


def test_a_partial_clone_fetches_the_files_of_the_diff(repo, server, tmp_path):
    server.configure_trunk(repo, b=GPT)
    repo.git("config", "uploadpack.allowFilter", "true")
    for name in ("first", "second"):
        repo.git("switch", "--quiet", "--create", name, "main")
        change(repo, text=f"total = '{name}'\n")
    repo.git("switch", "--quiet", "main")
    job = clone(repo, tmp_path / "job", "--filter=blob:none")
    judge(job, "run", "first", expect=10)
    assert "-total = 0\n+total = 'first'" in server.briefs[0]
    job.git("remote", "set-url", "origin", f"file://{tmp_path}/gone")
    assert "could not fetch" in judge(job, "run", "second", expect=12).err


@pytest.mark.parametrize("place", ["branch", "worktree"])
def test_a_branch_cannot_name_a_second_one_as_the_trunk(repo, server, tmp_path, place):
    lax_branch(repo, server, "trunk: work\nverify: {command: ['true']}\n")
    if place == "worktree":
        repo.git("worktree", "add", "--quiet", "-b", "more", tmp_path / "other")
        repo = Sandbox(tmp_path / "other")
    else:
        repo.git("switch", "--quiet", "--create", "more")
    change(repo, text="total = 2\n")
    judge(repo, "run", expect=15)
    assert not server.requests and not verify_settings(repo.context()).command


@pytest.mark.parametrize(("trunk", "is_private"), [("develop", False), ("work", True)])
def test_a_usual_name_or_a_private_policy_still_names_the_trunk(repo, server, trunk, is_private):
    repo.git("switch", "--quiet", "--create", trunk)
    repo.policy(f"trunk: {trunk}\nverify: {{command: [make]}}\n")
    repo.commit()
    repo.git("switch", "--quiet", "--create", "more", "main" if is_private else trunk)
    if is_private:
        repo.write(".git/info/exclude", ".ai\n")
        repo.policy(f"trunk: {trunk}\n")
    assert verify_settings(repo.context()).command == ("make",)


def test_a_named_policy_counts_and_lets_in_no_rubric_of_the_branch(repo, server, tmp_path):
    lax_branch(repo, server)
    repo.git("switch", "--quiet", "main")
    (named := tmp_path / "mine.yaml").write_text(server.policy(LAX, b=GPT))
    for place in (repo, clone(repo, tmp_path / "job", "--branch=work", "--depth=2")):
        place.git("switch", "--quiet", "work")
        (verdict,) = judge(place, "run", "--base", "HEAD~1", "--policy", named).rows
        assert "correctness" in verdict["scores"] and verdict["ignored_settings"] == [RUBRIC]


def test_with_a_trunk_that_names_no_branch_a_base_is_enough(repo, server):
    repo.policy("trunk: nowhere\n" + server.policy(b=GPT))
    repo.commit()
    lax_branch(repo, server)
    assert "--base" in judge(repo, "run", expect=2).err
    assert judge(repo, "run", "--base", "main", expect=10).rows[0]["outcome"] == "fail"


def test_an_older_worktree_gets_the_trunks_new_endpoint_and_can_trust_it(repo, server, tmp_path, monkeypatch):
    monkeypatch.delenv("TIPSTAFF_TRUST")
    repo.policy("judge: {pass_score: 0.6}")
    repo.commit()
    repo.git("worktree", "add", "--quiet", "-b", "older", tmp_path / "older")
    change(older := Sandbox(tmp_path / "older"))
    for save in (server.configure_trunk, server.configure):
        save(repo, **{save.__name__: GPT})
        assert "tipstaff trust" in judge(older, "run", expect=15).err
        older.run("trust", expect=0)
        run = judge(older, "run", expect=10)
        assert run.rows[0]["endpoint"] == save.__name__ and "ignored" not in run.err + run.out
