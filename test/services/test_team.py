"""Several clones and one PostgreSQL, with the real Gitea and the real Backlog.md."""

import os
import shutil
import subprocess

import pytest

from support.fleet import Fleet
from support.gitea import Hosted, running_gitea
from support.live_session import LiveSession
from support.loopback import Loopback
from support.sandbox import tool
from support.team import POLICY, Origin
from tipstaff.model.events import new_event
from tipstaff.store.postgres import Postgres
from tipstaff.store.rows import row_of
from tipstaff.store.store import Store


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture(autouse=True)
def database(server, home, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_STORE", url := server.new_database())
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    return url


def create(clone, task):
    clone.run("ledger", "record", "task.created", f"task={task}", expect=0)


def tasks(clone):
    return {row["task"] for row in clone.run("ledger", "export", expect=0).rows if "task" in row}


def test_two_repositories_share_neither_an_undo_nor_a_budget(tmp_path):
    policy = {POLICY: "act: {max_actions_per_hour: 1}"}
    shop, blog = (Origin(tmp_path / f"{name}.git", policy).clone(name) for name in ("shop", "blog"))
    closes = []
    for clone in (shop, blog):
        clone.task("t-1", "cancelled")
        clone.pull(1, "t-1")
        clone.save()
        closes += clone.run("act", "--apply", "--json", expect=0).rows
    assert [row["status"] for row in closes] == ["done", "done"]
    blog.run("act", "undo", closes[0]["id"], expect=12)
    blog.run("act", "undo", closes[1]["id"], expect=0)
    with shop.store() as store:
        assert store.pull_request(1).state == "closed"


@pytest.mark.parametrize("first", range(4))
def test_all_clones_agree_whichever_writes_first(tmp_path, first):
    create(Origin(tmp_path / "blog.git").clone("blog"), "theirs")
    origin = Origin(tmp_path / "shop.git")
    origin.push({"more": "history"})
    clones = [origin.clone("shallow", "--depth=1"), origin.clone("named", "--origin=up"), origin.person]
    origin.person.git("clone", "--quiet", clones[0].root, tmp_path / "second-hand")
    clones.append(Fleet(tmp_path / "second-hand"))
    create(clones[first], "ours")
    assert [tasks(clone) for clone in clones] == [{"ours"}] * 4


@pytest.mark.parametrize("shallow", [False, True])
@pytest.mark.parametrize(
    ("url", "is_same"),
    [
        ("https://bot:s3cr/et@Git.Example.com/Acme/Shop/", True),
        ("git@git.example.com:acme/shop.git", True),
        ("ssh://git@ssh.example.com:2222/acme/shop", True),
        ("work:acme/shop.git", True),
        ("https://git.example.com/fork/shop.git", False),
        ("git@git.example.com:acme/shop-2.git", False),
        ("https://git.example.com:3000/acme/shop.git", False),
        ("https://other.example/acme/shop.git", False),
    ],
)
def test_a_repository_is_known_in_every_spelling_and_a_fork_is_another(
    tmp_path, server, url, is_same, shallow
):
    origin = Origin(tmp_path / "shop.git")
    origin.push({"more": "history"})
    one, other = origin.clone("one"), origin.clone("other", *["--depth=1"] * shallow)
    one.git("remote", "set-url", "origin", "https://git.example.com/acme/shop.git")
    other.git("remote", "set-url", "origin", url)
    for clone, task in ((one, "one"), (other, "other")):
        clone.record("task.created", task=task)
    with one.store() as store:
        assert {task.id for task in store.tasks()} == ({"one", "other"} if is_same else {"one"})
        assert not store.database.rows("SELECT 1 FROM tipstaff_events WHERE strpos(body, 's3cr') > 0")


def test_a_repository_keeps_its_events_when_it_gets_its_first_remote(tmp_path):
    create(Origin(tmp_path / "blog.git").clone("blog"), "theirs")
    alone = Fleet(tmp_path / "alone")
    alone.commit("first"), alone.commit("second")
    create(alone, "ours")
    alone.git("clone", "--quiet", "--depth=1", f"file://{alone.root}", tmp_path / "shallow")
    assert tasks(Fleet(tmp_path / "shallow")) == {"ours"}
    alone.git("clone", "--quiet", "--bare", ".", tmp_path / "alone.git")
    alone.git("remote", "add", "origin", tmp_path / "alone.git")
    assert tasks(alone) == {"ours"}


def test_old_events_stay_with_the_first_to_write_and_both_are_told(tmp_path, database):
    shop, blog = (Origin(tmp_path / f"{name}.git").clone(name) for name in ("shop", "blog"))
    with Store(Postgres(database, "default", write=True)) as old:
        old.append([row_of(new_event("task.created", shop.now(), task="old"))])

    def note(clone):
        return clone.doctor(now=None).of("store_shared")[0]["message"]

    assert tasks(blog) == {"old"} and "first repository that writes" in note(blog)
    assert "stay with this repository" in shop.run("act", "--apply", expect=0).err
    create(blog, "new")
    assert (tasks(shop), tasks(blog)) == ({"old"}, {"new"})
    assert f"stay with {tmp_path / 'shop'}, and are not read here" in note(blog)


@pytest.fixture
def hosted(gitea, request, monkeypatch):
    monkeypatch.setenv("GITEA_URL", gitea.url)
    monkeypatch.setenv("GITEA_TOKEN", gitea.tokens["owner"])
    return Hosted(gitea, "".join(filter(str.isalnum, request.node.name))[-50:])


def clone_of(hosted, folder, *options):
    """Its git has no credentials, like that of a job."""
    hosted.git(folder.parent, "clone", *options, hosted.remote, folder.name)
    return Fleet(folder)


def publish(hosted, clone, branch="main"):
    clone.commit()
    hosted.git(clone.root, "push", "origin", f"HEAD:{branch}")


def refusal(clone, home):
    return LiveSession(clone.root, home).ask().refusal


def test_a_backlog_stop_reaches_the_worker_and_the_service_can_still_pull(
    hosted, tmp_path, home, monkeypatch
):
    monkeypatch.setenv("PATH", os.path.dirname(tool("backlog")), prepend=os.pathsep)

    def backlog(clone, *arguments):
        subprocess.run(["backlog", *arguments], cwd=clone.root, stdin=subprocess.DEVNULL, check=True)

    worker = clone_of(hosted, tmp_path / "worker")
    backlog(worker, "init", "Shop", "--defaults", "--integration-mode", "none", "--check-branches", "false")
    service = clone_of(hosted, tmp_path / "service", "--depth=1")
    backlog(worker, "task", "create", "Search", "-s", "In Progress")
    publish(hosted, worker)
    worker.git("switch", "--quiet", "--create", "task-1-search")
    worker.record("usage.recorded", task="TASK-1", input_tokens=401_100, output_tokens=0)
    assert not refusal(worker, home)

    (stop,) = service.run("act", "--apply", "--json", expect=0).rows
    assert (stop["status"], stop["target"], stop["reach"]) == ("done", "TASK-1", None)
    assert "TASK-1 is stopped" in refusal(worker, home)
    backlog(worker, "task", "edit", "1", "--append-notes", "Half way")
    publish(hosted, worker)
    hosted.git(service.root, "pull", "--rebase")
    for clone in (service, worker):
        assert clone.run("act", "--apply", "--json", expect=0).rows == []
    assert "reversed" not in service.run("act", "log").out and refusal(worker, home)

    worker.run("act", "undo", stop["id"], expect=0)
    assert not refusal(worker, home)
    assert service.git("status", "--porcelain") == worker.git("status", "--porcelain") == ""


def test_a_stop_that_is_an_edit_is_not_reversed_by_another_machines_copy(tmp_path, home, monkeypatch):
    """With no remote the file is edited. The other machine has the same path, and has not heard."""
    monkeypatch.setenv("PATH", os.path.dirname(tool("backlog")), prepend=os.pathsep)
    first = Fleet(tmp_path / "shop")
    first.write("backlog/config.yml", 'project_name: "Shop"\nstatuses: ["In Progress", "Deferred", "Done"]\n')
    first.write("backlog/tasks/task-1 - A.md", "---\nid: task-1\ntitle: A\nstatus: In Progress\n---\n")
    first.commit()
    first.record("usage.recorded", task="task-1", input_tokens=401_100, output_tokens=0)
    second = Fleet(shutil.copytree(first.root, tmp_path / "copy"))
    monkeypatch.chdir(first.root)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("socket.gethostname", lambda: "another-machine")
        assert first.cycle(0) == ["done stop_task task-1"]
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(first.root)
    second.root.rename(first.root)
    first.git("switch", "--quiet", "--create", "task-1-a")
    assert first.run("act", "--apply", "--json", expect=0).rows == []
    assert first.audit()[0].in_force and refusal(first, home)


@pytest.mark.parametrize("known_by", ["pull request", "pattern", "name"])
def test_a_stop_of_an_issue_reaches_a_guard_that_has_no_token(hosted, tmp_path, home, monkeypatch, known_by):
    worker, issue = clone_of(hosted, tmp_path / "worker"), hosted.issue()
    branch = f"claude/issue-{issue}-search" if known_by == "name" else f"fix-{issue}"
    if known_by == "pattern":
        worker.policy(r"sources: {forge: {branch_pattern: '^fix-(\d+)'}}")
        publish(hosted, worker)
    elif known_by == "pull request":
        hosted.open("Work", branch, f"Fixes #{issue}")
    service = clone_of(hosted, tmp_path / "service")
    service.record("usage.recorded", task=f"#{issue}", input_tokens=401_100, output_tokens=0)
    with Loopback() as slack:
        service.run("act", "--apply", env={"TIPSTAFF_WEBHOOK_URL": slack.url}, expect=0)
    text, page = slack.requests[0].body["text"], hosted.remote.removesuffix(".git")
    assert f"in {hosted.path.removeprefix('/repos/').lower()}" in text and f"{page}/issues/{issue}" in text
    with monkeypatch.context() as no_token:
        no_token.delenv("GITEA_TOKEN")
        worker.git("switch", "--quiet", "--create", f"issue-{issue}0")
        assert not refusal(worker, home) and ("branch_pattern" in text) == (known_by == "name")
        worker.git("switch", "--quiet", "--create", branch)
        assert f"#{issue} is stopped" in refusal(worker, home)
    hosted.call("PATCH", f"/issues/{issue}", state="closed")
    service.run("act", "--apply", expect=0)
    assert not refusal(worker, home)


def test_a_token_that_goes_missing_or_bad_fails_the_cycle_and_is_told_once(hosted, tmp_path):
    def cycle(number, token, expect):
        """Each on a new runner, whose git has credentials of its own."""
        runner = clone_of(hosted, tmp_path / f"runner-{number}")
        runner.git("config", "http.extraHeader", f"Authorization: token {hosted.gitea.tokens['bot']}")
        with Loopback() as slack:
            variables = {"TIPSTAFF_WEBHOOK_URL": slack.url, "GITEA_TOKEN": token}
            runner.run("act", "--apply", env=variables, expect=expect)
        return "".join(request.body["text"] for request in slack.requests)

    good = hosted.gitea.tokens["owner"]
    steps = [(good, 0), ("", 12), ("", 12), ("0" * 40, 12), ("0" * 40, 12), (good, 0), (good, 0)]
    told = [cycle(number, *step) for number, step in enumerate(steps)]
    assert [bool(text) for text in told] == [False, True, False, True, False, True, False]
    assert (
        "no token" in told[1] and "401" in told[3] and "recovered" not in told[3] and "recovered" in told[5]
    )


def test_one_hosts_good_cycle_does_not_end_anothers_fault(hosted, tmp_path):
    sick, well = (clone_of(hosted, tmp_path / name) for name in ("sick", "well"))

    def cycle(clone, **variables):
        with Loopback() as slack:
            clone.run("act", "--apply", env={"TIPSTAFF_WEBHOOK_URL": slack.url} | variables)
        return "".join(request.body["text"] for request in slack.requests)

    assert cycle(sick) == cycle(well) == ""
    assert str(sick.root) in cycle(sick, GITEA_TOKEN="0" * 40)
    assert cycle(well) == cycle(sick, GITEA_TOKEN="0" * 40) == ""
    assert "recovered" in cycle(sick)
