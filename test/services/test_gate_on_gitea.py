"""`--post`, and the action's verify and judge, against a real Gitea."""

import base64
import re

import pytest

from support.action import step_runner
from support.gitea import Hosted, running_gitea
from support.sandbox import Sandbox
from support.scoring_server import ScoringServer
from support.verifying import Project
from support.waiting import wait_for
from tipstaff.adapters.forges.result_comment import MARKER
from tipstaff.records.work import load_work

SCRIPT = """\
echo what-the-tests-print; echo ::set-output name=x::y; echo '##[error]x'
env > "$OUTSIDE/environment"
cat "$OUTSIDE"/../job/.git/config "$OUTSIDE"/../credentials > "$OUTSIDE/settings" 2>/dev/null
test ! -e broken"""
VERIFY, JUDGE = "tipstaff/verify", "tipstaff/judge"


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


class Gated(Project):
    """It is on Gitea, and its trunk's policy has tests and a judge."""

    def __init__(self, root, hosted, chat):
        super().__init__(root, SCRIPT)
        self.hosted, self.chat = hosted, chat
        self.write_policy(chat.url)
        self.write("tests/test_one.py", "def test_one():\n    assert 1\n")
        self.commit("Add a judge")
        self.git("remote", "add", "origin", hosted.remote)
        self.push("+main")

    def push(self, *refspecs, remote="origin"):
        self.hosted.git(self.root, "push", remote, *refspecs)

    def open(self, branch, file="more.txt", fork=False):
        self.git("switch", "--create", branch, "main")
        self.write(file, "more\n")
        commit = self.commit("Work")
        if fork:
            made = self.hosted.call("POST", "/forks", "bot", name=self.hosted.path.rpartition("/")[2])
            self.push(f"+{branch}", remote=made["clone_url"])
        else:
            self.push(branch)
        head = f"bot:{branch}" if fork else branch
        return self.hosted.call("POST", "/pulls", "bot", title="Work", head=head, base="main")[
            "number"
        ], commit

    def statuses(self, commit):
        found = self.hosted.call("GET", f"/commits/{commit}/status")["statuses"] or ()
        return {it["context"]: it["status"] for it in found}


@pytest.fixture
def project(gitea, tmp_path):
    with ScoringServer() as chat:
        yield Gated(tmp_path / "work", Hosted(gitea, tmp_path.name), chat)


@pytest.fixture
def person(project, gitea, monkeypatch):
    for name, value in gitea.environment.items():
        monkeypatch.setenv(name, value)
    project.run("trust", expect=0)
    return project


def test_both_commands_share_one_comment_through_a_failure_and_its_mending(person, gitea):
    number, red = person.open("work", "broken")
    person.verify("--post", expect=10)
    person.run("judge", "run", "--post", "--generator", "human", expect=15)
    assert person.statuses(red) == {VERIFY: "failure"}
    person.git("mv", "broken", "mended")
    person.git("rm", "tests/test_one.py")
    green = person.commit("Mend it")
    person.hosted.push_to(number, lambda: person.push("work"))
    critique = "@alice Fixes #1 ![x](http://127.0.0.1/x.png) <b>x</b>\n```\n# Heading"
    person.chat.critique = critique
    person.run("judge", "run", "--pr", number, "--post", "--generator", "human", expect=0)
    person.verify("--pr", number, "--post")

    assert person.statuses(green) == {VERIFY: "success", JUDGE: "success"}
    (comment,) = person.hosted.comments(number)
    assert re.findall(r"\*\*(\S+)\*\* on (\w+)", comment) == [(VERIFY, green), (JUDGE, green)]
    assert "tests/test_one.py" in comment and "Heading" in comment and "what-the-tests-print" not in comment
    page = gitea.render(comment, person.hosted)
    assert not re.search(r"<img|<b>|<h1|mention|ref-issue|tipstaff: results", page)


def test_a_token_that_cannot_ask_its_name_finds_its_comment_among_many(person, gitea):
    number, _ = person.open("work")
    for user in ["alice"] * 52 + ["bot"]:
        person.hosted.call("POST", f"/issues/{number}/comments", user, body=MARKER)
    for _ in range(2):
        person.verify("--post", env={"GITEA_TOKEN": gitea.narrow_token})
    *others, ours = person.hosted.call("GET", f"/issues/{number}/comments")
    assert [it["body"] for it in others] == [MARKER] * 53 and "passed" in ours["body"]


def test_our_statuses_are_read_back_as_one_check_at_most(person):
    number, commit = person.open("work")
    person.hosted.call("PATCH", f"/pulls/{number}", body=f"Fixes #{person.hosted.issue()}")

    def after(context, state, user="owner"):
        person.hosted.call("POST", f"/statuses/{commit}", user, state=state, context=context)
        return load_work(person.context(now=None)).pull_requests[0].checks_passed

    assert after(JUDGE, "success") is None
    assert after(VERIFY, "failure", "bot") is False
    assert after(VERIFY, "success") is True
    assert after(JUDGE, "failure") is True
    assert after(VERIFY, "error") is None


def test_what_cannot_be_posted_is_not_run(person, gitea):
    number, _ = person.open("work")
    person.hosted.call("PUT", "/collaborators/alice", permission="read")
    reader = person.run("verify", "--post", env={"GITEA_TOKEN": gitea.tokens["alice"]}, expect=12)
    assert "may not write" in reader.err
    person.commit("Not pushed")
    assert "git push origin work" in person.run("verify", "--post", expect=12).err
    assert (person.runs, person.hosted.comments(number)) == (0, [])


def test_a_pull_request_that_was_pushed_with_no_branch_counts_as_a_forks(person):
    """Gitea takes one at `refs/for/BASE` from anyone who may read the repository."""
    gone, _ = person.open("deleted")
    person.hosted.merge(gone, delete_branch_after_merge=True)
    person.write("theirs.txt", "")
    person.commit("Theirs")
    person.push("HEAD:refs/for/main/topic")
    assert "comes from a fork" in person.run("verify", "--pr", gone + 1, expect=15).err
    assert [pull.fork for pull in load_work(person.context(now=None)).pull_requests] == [False, True]


class Job(Sandbox):
    """A job after actions/checkout: one commit, detached, and the token in git's settings."""

    def __init__(self, project, gitea, ref, number="", event="pull_request", fork=False):
        folder = project.root.parent
        super().__init__(folder / "job")
        self.token = gitea.tokens["owner"]
        self.login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        self.header = f"http.{gitea.url}/.extraheader"
        self.git("remote", "add", "origin", project.hosted.remote.removesuffix(".git"))
        wait_for(lambda: self._fetch(project, ref))
        self.git("checkout", "--detach", "FETCH_HEAD")
        self.git("config", self.header, f"AUTHORIZATION: basic {self.login}")
        (folder / "temp").mkdir()
        self.variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": gitea.url,
            "GITHUB_API_URL": f"{gitea.url}/api/v1",
            "GITHUB_REPOSITORY": project.hosted.path.removeprefix("/repos/"),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_ENV": str(folder / "env"),
            "ACTIONS_RUNTIME_TOKEN": "of-the-runner",
            "INPUT_GITHUB-TOKEN": self.token,
            "RUNNER_TEMP": str(folder / "temp"),
            "DEFAULT_BRANCH": "main",
            "EVENT_PULL_REQUEST": str(number),
            "EVENT_IS_FORK": str(fork or not number).lower(),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "no_proxy": "*",
        }
        self._run = step_runner(self, folder)

    def _fetch(self, project, ref):
        project.hosted.git(self.root, "fetch", "--depth=1", "origin", ref)
        return True

    def step(self, command, expect=0, env=None, **inputs):
        inputs = {"github_token": self.token, "post": "true"} | inputs
        done = self._run(self.variables | (env or {}), command=command, **inputs)
        assert done.returncode == expect, done.stdout + done.stderr
        assert (self.root.parent / "output").read_text().endswith(f"exit-code={expect}\n")
        return done.stdout + done.stderr


@pytest.mark.parametrize("credentials", ["in the checkout", "in a file of their own", "none"])
def test_the_action_tests_and_posts_and_the_tests_get_nothing_of_the_jobs(project, gitea, credentials):
    number, commit = project.open("work")
    job = Job(project, gitea, f"refs/pull/{number}/head", number)
    if credentials != "in the checkout":
        job.git("config", "--unset", job.header)
    if credentials == "in a file of their own":
        file = job.root.parent / "credentials"
        job.git("config", "--file", file, job.header, f"AUTHORIZATION: basic {job.login}")
        job.git("config", f"includeIf.gitdir:{job.root}/.git.path", file)
    before = sorted(job.git("config", "--list").split("\n"))

    said = job.step("verify")

    assert (project.statuses(commit), len(project.hosted.comments(number))) == ({VERIFY: "success"}, 1)
    assert "what-the-tests-print" in said and not re.search(r"(?m)^\s*::|##\[", said)
    seen = "".join((project.outside / name).read_text() for name in ("environment", "settings"))
    assert '[remote "origin"]' in seen and job.token not in seen and job.login not in seen
    assert not re.search(r"(?m)^(GITHUB_(?!ACTIONS=)|ACTIONS_|INPUT_|STRICT=|COMMAND=)", seen)
    assert sorted(job.git("config", "--list").split("\n")) == before
    assert (len(job.git("worktree", "list").split("\n")), [*(job.root.parent / "temp").iterdir()]) == (1, [])


@pytest.mark.parametrize("event", ["pull_request", "push"])
def test_a_branchs_own_policy_counts_for_nothing_in_the_action(project, gitea, event):
    number, _ = project.open("work", "broken")
    with ScoringServer() as theirs:
        project.write_policy(theirs.url, ["true"], sources={"forge": {"url": theirs.url, "kind": "gitea"}})
        commit = project.commit("Loosen it")
        project.hosted.push_to(number, lambda: project.push("work"))
        job = Job(project, gitea, "work", number if event == "pull_request" else "", event)
        job.step("verify", 10, {"TIPSTAFF_TRUST": "1"})
        assert "--even-if-red" in job.step("judge", 15, {"TIPSTAFF_TRUST": "1"}, generator="human")
        assert (theirs.requests, project.statuses(commit)) == ([], {VERIFY: "failure"})


def test_the_action_judges(project, gitea):
    number, commit = project.open("work")
    job = Job(project, gitea, "main", event="issue_comment")
    job.step("judge", 2, generator="human")
    job.step("judge", generator="human", pull_request=str(number))
    assert project.statuses(commit) == {JUDGE: "success"}


def test_a_fork_is_run_only_when_asked(project, gitea):
    number, commit = project.open("work", fork=True)
    job = Job(project, gitea, "main", number, "pull_request_target", fork=True)
    job.step("verify", 15)
    job.step("judge", 15, generator="human", post="false")
    assert (project.runs, project.chat.requests) == (0, [])
    said = job.step("verify", env={"GITHUB_EVENT_NAME": "pull_request"}, allow_fork="true")
    assert "nothing is posted" in said and (project.runs, project.statuses(commit)) == (1, {})
    assert "::warning" in job.step("verify", allow_fork="true")
    job.step("judge", generator="human", allow_fork="true")
    assert project.statuses(commit) == {VERIFY: "success", JUDGE: "success"}


def test_a_checkout_in_which_other_files_could_pass_for_the_trunks_is_refused(project, gitea):
    number, _ = project.open("work")
    job = Job(project, gitea, "main", number, "pull_request_target")
    assert "another repository" in job.step("verify", 15, {"GITHUB_REPOSITORY": "owner/other"})
    job.git("switch", "--create", "main")
    job.policy("verify: {command: ['true']}")
    assert "changed the policy" in job.step("verify", 15)
    job.commit()
    assert "a local branch" in job.step("verify", 15)
