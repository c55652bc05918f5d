"""`verify --post` and `judge run --post`, at the stand-in for GitHub."""

import json

import pytest

from support.github import GitHub
from support.loopback import Reply
from support.scoring_server import ScoringServer
from support.verifying import PAUSE, Project, finish

VERIFY, JUDGE = "tipstaff/verify", "tipstaff/judge"
JUDGE_RUN = ("judge", "run", "--generator", "human")
SECRET = "ghp_" + "Zx81kQw7Lm3Vb9Ty5Rn2Hc6Jd4Fs0GaPe7Uo"


class Posting(Project):
    """It is on the branch `work`, which has a pull request. The file `does` holds more of its tests."""

    def __init__(self, root, github, chat):
        super().__init__(root, "echo what-the-tests-print; . ./does")
        self.github, self.chat = github, chat
        self.write_policy(chat.url)
        self.write("does", "")
        self.commit()
        self.run("trust", expect=0)
        self.git("remote", "add", "origin", github.remote)
        self.git("switch", "--create", "work")
        self.number = github.pull(branch="work")
        github.repository = self
        self.push("true")

    def push(self, script):
        self.write("does", f"{script}\n")
        self.head = self.github.pulls[self.number]["head"]["sha"] = self.commit()
        self.git("update-ref", f"refs/pull/{self.number}/head", self.head)
        return self.head

    @property
    def posted(self):
        every = self.github.statuses.items()
        return [(commit, it["context"], it["state"]) for commit, statuses in every for it in statuses]

    @property
    def comment(self):
        (comment,) = self.github.comments[self.number]
        return comment["body"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    with GitHub() as github, ScoringServer() as chat:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        yield Posting(tmp_path / "repo", github, chat)


@pytest.mark.parametrize(
    ("script", "code", "state", "said"),
    [
        ("exit 1", 10, "failure", "failed"),
        ('test -e "$OUTSIDE/again" || ! touch "$OUTSIDE/again"', 0, "success", "flaky"),
        ("no-such-program", 12, "error", "could not run"),
    ],
)
def test_each_result_has_its_status_and_no_output_is_posted(project, script, code, state, said):
    project.push(script)
    project.verify("--post", expect=code)
    assert project.posted == [(project.head, VERIFY, state)]
    assert f"{project.head}: {said}" in project.comment
    assert "what-the-tests-print" not in json.dumps([it.body for it in project.github.requests])


def test_a_conflict_is_a_failure(project):
    project.git("switch", "main")
    project.write("does", "false\n")
    project.commit()
    project.verify("work", "--post", expect=10)
    assert project.posted == [(project.head, VERIFY, "failure")] and "conflict" in project.comment


def test_a_commit_that_has_landed_is_not_given_its_bases_result(project):
    project.push("false")
    project.git("switch", "main")
    project.git("merge", "work")
    project.write("does", "true\n")
    project.commit()
    assert "in its place" in project.run("verify", "work", "--post", expect=12).err
    assert project.posted == []


def test_a_commit_with_no_pull_request_gets_only_a_status(project):
    project.git("switch", "main")
    project.verify("--post")
    assert project.posted == [(project.git("rev-parse", "main"), VERIFY, "success")]
    assert not project.github.asked("POST .*/comments")


def test_a_head_that_moves_during_the_run_gets_no_status(project):
    tested = project.push(PAUSE)
    running = project.start("--pr", str(project.number), "--post")
    project.await_file("paused")
    project.push("false")
    (project.outside / "go").touch()
    assert finish(running)[0] == 0
    assert project.posted == [(tested, VERIFY, "success")] and tested in project.comment


def test_a_killed_run_has_posted_nothing(project):
    project.push(PAUSE)
    running = project.start("--post")
    project.await_file("paused")
    running.kill()
    finish(running)
    assert not project.github.asked("POST|PATCH")


def test_files_that_are_not_the_commits_get_no_status(project):
    project.github.fault("GET .*/pulls", lambda _: project.write("code.txt", "two\n") and None, times=1)
    done = project.run("verify", "--post", expect=12)
    assert "not those of the commit" in done.err and (project.runs, project.posted) == (1, [])


def test_what_stands_in_the_way_is_found_before_running_or_paying(project):
    def refused(*arguments, code=12, **options):
        return project.run(*arguments, "--post", expect=code, **options).err

    for command in (("verify",), ("verify", "work"), JUDGE_RUN):
        assert "no token" in refused(*command, env={"GH_ENTERPRISE_TOKEN": ""})
        assert "401" in refused(*command, env={"GH_ENTERPRISE_TOKEN": "wrong"})
    for command in (("verify", "work", "main"), ("verify", "--offline")):
        refused(*command, code=2)
    for more in (("code.txt",), ("--base", "HEAD~1")):
        refused(*JUDGE_RUN, *more, code=2)
    project.write("new.txt", "")
    assert "untracked" in refused("verify")
    project.github.repository = None
    project.commit()
    for command in (("verify",), ("verify", "work"), JUDGE_RUN):
        assert "git push origin work" in refused(*command)
    project.git("remote", "remove", "origin")
    assert "no remote origin" in refused("verify")
    assert (project.runs, project.chat.briefs, project.posted) == (0, [], [])


def test_a_failure_to_post_leaves_the_result_shown_and_recorded(project):
    project.github.fault("POST .*/statuses", Reply({"message": "Resource not accessible"}, 403))
    done = project.run("verify", "--post", "--json", expect=12)
    assert [it["result"] for it in (*done.rows, *project.results)] == ["passed", "passed"]
    assert "statuses: write" in done.err and "passed" in project.comment
    assert project.run(*JUDGE_RUN, "--post", "--json", expect=12).rows[0]["outcome"] == "pass"


def test_a_verdict_is_posted_without_secrets_and_a_failed_one_blocks_no_other(project):
    project.chat.score, project.chat.critique = 0.1, f"It leaks {SECRET}."
    project.run(*JUDGE_RUN, "--post", expect=10)
    assert "It leaks" in project.comment and SECRET not in project.comment
    project.chat.score = 0.9
    project.run(*JUDGE_RUN, "--pr", project.number, "--post", expect=0)
    assert [state for _, _, state in project.posted] == ["failure", "success"]
    assert "the first on this commit was fail" in project.comment


def test_a_secret_in_a_note_is_withheld(project):
    project.git("switch", "main")
    project.write(f"tests/test_{SECRET[:3]}/{SECRET}/test_it.py", "def test_it():\n    assert 1\n")
    project.commit()
    project.git("switch", "work")
    project.git("merge", "main")
    project.git("rm", "-r", "tests")
    project.push("true")
    project.verify("--post")
    assert "test_it.py" in project.comment and SECRET not in project.comment


def test_a_judge_that_gives_no_answer_is_an_error(project):
    project.chat.fault("POST", Reply({"error": "down"}, 400))
    project.run(*JUDGE_RUN, "--post", expect=12)
    assert project.posted == [(project.head, JUDGE, "error")] and project.chat.url not in project.comment


def test_a_fork_is_judged_with_post_only_when_asked(project):
    project.github.pulls[project.number]["head"]["repo"] = {"id": 2, "full_name": "mallory/widgets"}
    command = (*JUDGE_RUN, "--pr", project.number)
    for option in ("--post", "--refuse-fork"):
        assert "--allow-fork" in project.run(*command, option, expect=15).err
    assert not project.chat.briefs
    project.run(*command, expect=0)
    project.run(*command, "--post", "--allow-fork", expect=0)
    assert project.posted == [(project.head, JUDGE, "success")]
