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
