"""`judge run --pr` against a real Gitea."""

from support.gitea import Hosted, running_gitea
from support.judging import ChatServer, judge


def test_a_pull_request_that_this_clone_has_never_fetched_is_judged(repo, monkeypatch):
    with running_gitea() as gitea, ChatServer() as server:
        hosted = Hosted(gitea, "judged")
        repo.git("remote", "add", "origin", hosted.remote)
        for name, value in gitea.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("TIPSTAFF_TRUST", "1")
        server.configure(repo, local="qwen3-coder")
        task = hosted.issue()
        number = hosted.open("Work", "work", f"Fixes #{task}")

        (verdict,) = judge(repo, "run", "--pr", number, "--generator", "human").rows

        assert (verdict["commit"], verdict["task"]) == (hosted.pull(number)["head"]["sha"], f"#{task}")
        assert "diff --git" in server.briefs[0]
        assert repo.git("for-each-ref") == ""


def test_red_checks_refuse_by_number_and_by_name_but_the_judges_own_status_does_not(repo, monkeypatch):
    with running_gitea() as gitea, ChatServer() as server:
        hosted = Hosted(gitea, "red")
        repo.git("remote", "add", "origin", hosted.remote)
        for name, value in (gitea.environment | {"TIPSTAFF_TRUST": "1"}).items():
            monkeypatch.setenv(name, value)
        server.configure(repo, local="qwen3-coder")
        number = hosted.open("Work", "work")
        hosted.git(repo.root, "fetch", "origin")
        by_number, by_name = (
            ("run", "--pr", number, "--generator=human"),
            ("run", "work", "--generator=human"),
        )

        hosted.check(number, "failure")
        for how in (by_number, by_name):
            assert f"the checks of #{number} failed" in judge(repo, *how, expect=15).err
        assert not server.requests

        hosted.check(number, "success")
        head = hosted.pull(number)["head"]["sha"]
        hosted.call("POST", f"/statuses/{head}", "owner", state="failure", context="tipstaff/judge")
        assert judge(repo, *by_name).rows[0]["checks_passed"]
