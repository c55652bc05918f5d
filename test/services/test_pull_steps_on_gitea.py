"""Finished pull requests on a real Gitea: what is said of them, and the commands, run with the real `tea`."""

import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from support.gitea import Hosted, running_gitea
from support.sandbox import tool
from support.waiting import wait_for
from tipstaff.adapters.forges import activity
from tipstaff.adapters.forges.detection import forge_host
from tipstaff.model.pull_steps import open_pull_command
from tipstaff.records.pull_steps import load_pull_steps
from tipstaff.records.work import load_work


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def hosted(gitea, repo, request, monkeypatch):
    project = Hosted(gitea, request.node.name[:60])
    repo.git("remote", "add", "origin", project.remote)
    repo.git("config", "http.extraHeader", f"Authorization: token {gitea.tokens['owner']}")
    for name, value in gitea.environment.items():
        monkeypatch.setenv(name, value)
    return project


@pytest.fixture
def paste(gitea, repo, tmp_path):
    """Runs a command in the clone, for someone who is logged in with `tea`."""
    path = os.pathsep.join([os.path.dirname(tool("tea")), os.defpath])
    variables = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    options = {"cwd": repo.root, "env": variables | {"HOME": str(tmp_path), "PATH": path}}

    def run(command, expect=0):
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, input="", **options)
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout

    run(f"tea login add --name test --url {gitea.url} --token {gitea.tokens['owner']}")
    return run


def test_the_commands_merge_rebase_and_show_what_to_mend(repo, hosted, paste):
    hosted.call("PATCH", "", has_pull_requests=True, default_merge_style="squash", allow_merge_commits=False)
    names = ("green", "conflicting", "red", "refused")
    green, conflicting, red, refused = (
        hosted.open(name, name, f"Fixes #{hosted.issue()}", file=name) for name in names
    )
    hosted.push("main", file="conflicting")
    for number in (green, conflicting, red, refused):
        hosted.check(number, "failure" if number == red else "success")
    hosted.review(green, "APPROVED")
    hosted.review(refused, "REQUEST_CHANGES")
    paste("git pull origin main && git remote add upstream /nowhere/else.git")

    steps = load_pull_steps(repo.context(now=None))
    assert [step.cause for step in steps.values()] == ["ready", "conflict", "red", "changes"]
    run = repo.doctor(now=(datetime.now(UTC) + timedelta(days=3, minutes=5)).isoformat())
    idle = {row["subject"]: row["fix"] for row in run.of("idle_pull_request")}
    assert idle == {f"#{number}": steps[number].command for number in (conflicting, red, refused)}

    assert "CI" in paste(steps[red].command)
    assert "reviewer" in paste(steps[refused].command)
    wait_for(lambda: hosted.pull(green)["mergeable"])
    paste(steps[green].command)
    assert hosted.pull(green)["merged"]
    assert "Merge conflict in conflicting.txt" in paste(steps[conflicting].command, expect=1)

    hosted.push("it's", new=True)
    paste(open_pull_command(forge_host(repo.context(now=None)), "it's", "main", "-a $title"))
    new = hosted.pull(refused + 1)
    assert (new["title"], new["head"]["ref"]) == ("-a $title", "it's")


def test_the_top_of_a_stack_is_retargeted_once_the_bottom_has_landed(repo, hosted, paste):
    lower = hosted.open("Lower", "lower", f"Fixes #{hosted.issue()}")
    upper = hosted.open("Upper", "upper", f"Fixes #{hosted.issue()}", base="lower")
    paste("git pull origin main")
    assert load_pull_steps(repo.context(now=None))[upper].next == "wait"
    hosted.merge(lower, "squash")
    assert "HTTP/1.1 20" in paste(load_pull_steps(repo.context(now=None))[upper].command + " 2>&1")
    assert hosted.pull(upper)["base"]["ref"] == "main"


def test_a_bots_label_and_comment_are_no_life_but_a_persons_are(repo, hosted, monkeypatch):
    repo.policy("agents: {fleet: [reviewer]}\njudgement: {abandoned_minutes: 60}")
    monkeypatch.setattr(activity, "_LAG", timedelta(seconds=60))
    task = hosted.call("POST", "/issues", title="A task", assignees=["reviewer"])["number"]
    number = hosted.open("Work", "work", f"Fixes #{task}")
    hosted.push_to(number)
    label = hosted.call("POST", "/labels", name="stale", color="#aaaaaa")["id"]

    def next_second():
        now = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        wait_for(lambda: datetime.now(UTC) >= now)
        return now

    def signs_after(user):
        since = next_second()
        next_second()
        for it in (task, number):
            hosted.call("POST", f"/issues/{it}/labels", user, labels=[label])
            hosted.call("POST", f"/issues/{it}/comments", user, body="Is this stale, @alice?")
        work = load_work(repo.context(now=(since + timedelta(minutes=60)).isoformat()))
        assert work.pull_requests[0].updated_at > since
        return work.tasks[f"#{task}"].updated_at > since, work.pull_requests[0].last_sign_at > since

    assert signs_after("bot") == (False, False)
    assert signs_after("alice") == (True, True)
