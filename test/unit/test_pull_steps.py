"""What an open pull request needs next, in the model and in the findings, and that the commands work."""

import subprocess

import pytest
from msgspec.structs import replace

from support.branches import branch, commit, land, numbered, start
from support.github import GitHub, account, ago
from support.loopback import Reply
from support.sandbox import NOW, Sandbox
from tipstaff.adapters.forges import github as adapter
from tipstaff.model.merges import BaseMerge
from tipstaff.model.pull_steps import Checkout, WorkBase, pull_step, rebase_command, steps_by_task
from tipstaff.model.times import parse_time
from tipstaff.model.work import Attempt, PullHost, PullRequest, Review, Task, Work
from tipstaff.records.pull_needs import steps_for
from tipstaff.records.pull_steps import load_pull_steps
from tipstaff.records.work import load_work
from tipstaff.testing import run_rule

AT, OLD = parse_time(NOW), ago(days=5)
HOST = PullHost(program="gh", repository="github.com/acme/widgets", remote="origin")
GREEN = PullRequest(
    number=7,
    source="forge",
    title="Work",
    branch="work",
    base="main",
    opened_at=AT,
    head="new",
    checks_passed=True,
    host=HOST,
    attempts=(Attempt(1, AT, True, True, "old"), Attempt(2, AT, True, True, "new")),
)
ASKED = Review("1", "ann", "ann", 2, AT)


def objection(attempt, *more):
    rejected = Review("2", "ann", "ann", attempt, AT, "rejected", AT)
    return {"changes_requested_by": ("ann",), "reviews": (rejected, *more)}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, "land ready"),
        ({"checks_passed": None}, "land ready"),
        ({"approved": True, "reviews": (ASKED,)}, "land ready"),
        ({"labels": ("bug", "threshold", "unblocked", "swipe")}, "land ready"),
        ({"mergeable": False, "checks_passed": False, "auto_merge": True}, "rebase conflict"),
        ({"checks_passed": False, "approved": True, "auto_merge": True}, "mend red"),
        (objection(2) | {"approved": True}, "mend changes"),
        (objection(1) | {"approved": True}, "wait review"),
        (objection(2, ASKED), "wait review"),
        ({"reviews": (ASKED,)}, "wait review"),
        ({"checks_passed": None, "checks_running": True, "approved": True}, "wait checks"),
        ({"checks_passed": None, "checks_unread": True}, "wait unread"),
        ({"auto_merge": True}, "wait queue"),
        ({"draft": True, "mergeable": False}, "wait draft"),
        ({"labels": ("do-not-merge/hold",)}, "wait held"),
        ({"labels": ("Don't merge",)}, "wait held"),
        ({"labels": ("status: on-hold",)}, "wait held"),
    ],
)
def test_the_step(facts, expected):
    step = pull_step(replace(GREEN, **facts))
    assert f"{step.next} {step.cause}" == expected


def test_what_git_finds_outranks_the_forges_word():
    step = pull_step(replace(GREEN, mergeable=True), BaseMerge("conflict", ("a.py",)))
    assert step.summary == "#7 conflicts with main in a.py: rebase it"


def test_a_task_is_told_of_the_bottom_of_its_stack():
    bottom = replace(GREEN, task="a")
    steps = {7: pull_step(bottom), 8: pull_step(replace(bottom, number=8), below=WorkBase(waits_for="#7"))}
    assert steps_by_task(steps)["a"].pull.number == 7


def test_a_ledgers_pull_request_gets_words():
    step = pull_step(replace(GREEN, host=None))
    assert (step.command, step.fix) == ("", "merge #7")


def paste(clone, command):
    folder = clone.root / "some folder"
    folder.mkdir(exist_ok=True)
    return subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True)


@pytest.fixture
def clone(repo, tmp_path):
    start(repo)
    clone = Sandbox(tmp_path / "clone")
    clone.git("remote", "add", "origin", repo.root)
    clone.git("pull", "origin", "main")
    return clone


@pytest.mark.parametrize("place", ["remote", "local", "worktree", "fork"])
def test_the_rebase_takes_the_branch_and_its_base_as_they_are_now(repo, clone, tmp_path, place):
    name, folder = "+it's$(x)", tmp_path / "a worktree"
    branch(repo, name, {"one.py": "1"})
    if place in ("local", "worktree"):
        clone.git("fetch", "origin", f"refs/heads/{name}:{name}")
    if place == "worktree":
        clone.git("worktree", "add", folder, name)
        (folder / "one.py").write_text("edited")
    repo.git("switch", name)
    repo.git("update-ref", "refs/pull/7/head", commit(repo, {"two.py": "2"}, "pushed since"))
    repo.git("switch", "main")
    base = commit(repo, {"three.py": "3"})
    where = Checkout(
        remote="origin",
        local=place in ("local", "worktree"),
        worktree=str(folder) * (place == "worktree"),
        new_worktree=str(folder),
    )
    done = paste(clone, rebase_command(replace(GREEN, branch=name, fork=place == "fork"), where))
    assert done.returncode == 0, done.stderr
    assert clone.git("branch", "--show-current") == "main"
    assert folder.exists() == (place in ("worktree", "fork"))
    tip = clone.git("-C", folder, "rev-parse", "HEAD") if place == "fork" else name
    assert clone.git("rev-parse", f"{tip}~2") == base
    assert clone.git("log", "-1", "--format=%s", tip) == "pushed since"
    assert place != "worktree" or (folder / "one.py").read_text() == "edited"


@pytest.fixture
def github(repo, clone, monkeypatch):
    """The forge of `clone`, which serves the commits of `repo`."""
    clone.policy("agents: {fleet: [builder]}")
    with GitHub() as server:
        server.repository = repo
        clone.git("remote", "set-url", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def opened(github, name, *commits, check="success", base="main", has_task=True, **task):
    head = branch(github.repository, name, *commits, base=base)
    body = f"Fixes #{github.issue(at=OLD, **task)}" if has_task else ""
    number = github.pull(body=body, branch=name, at=OLD, author="builder")
    github.pulls[number]["head"]["sha"] = github.timelines[number][0]["sha"] = head
    github.repository.git("update-ref", f"refs/pull/{number}/head", head)
    github.check(number, check)
    return number


def three_finished(repo, github, **task):
    green = opened(github, "green", {"new.py": "1"}, **task)
    github.review(green, "ann", "APPROVED", OLD)
    conflicting = opened(github, "conflicting", {"app.py": numbered(l5="ours")}, **task)
    red = opened(github, "red", {"other.py": "1"}, check="failure", **task)
    commit(repo, {"app.py": numbered(l5="theirs")})
    return green, conflicting, red


def test_each_step_comes_with_its_command(repo, clone, github):
    green, conflicting, red = three_finished(repo, github)
    github.settings |= {"allow_merge_commit": False, "allow_squash_merge": True}
    where, head = f"--repo {github.authority}/acme/widgets", github.pulls[green]["head"]["sha"]
    folder = f"{clone.root}-conflicting"
    assert {step.summary: step.command for step in load_pull_steps(clone.context()).values()} == {
        f"#{green} is approved, passes its checks and merges cleanly: merge it": (
            f"gh pr merge {green} {where} --squash --match-head-commit {head}"
        ),
        f"#{conflicting} conflicts with main in app.py: rebase it": (
            f"git fetch origin conflicting:conflicting && git worktree add {folder} conflicting"
            f" && git -C {folder} pull --rebase --autostash origin main && git worktree remove {folder}"
        ),
        f"#{red} fails its checks: mend it": f"gh pr checks {red} {where}",
    }


@pytest.mark.parametrize("state", ["open", "claimed", "done", "in review"])
def test_a_conflicting_or_red_one_gets_one_finding_despite_a_bot(repo, clone, github, state):
    task = {"claimed": {"assignee": account("builder")}, "done": {"state": "closed", "closed_at": OLD}}
    _, conflicting, red = three_finished(repo, github, **task.get(state, {}))
    for number in (conflicting, red):
        if state == "in review":
            github.request_review(number, "ann", OLD)
        for touched in (number, number - 1):
            github.comment(touched, "Is this stale?", "stale[bot]", ago(hours=1))
    rows = [row for row in clone.doctor().rows if row["level"] in ("WARN", "FAIL")]
    for number, advice, command in (
        (conflicting, "rebase it", "git fetch"),
        (red, "mend it", "gh pr checks"),
    ):
        (row,) = (row for row in rows if row["subject"] in (f"#{number}", f"#{number - 1}"))
        assert advice in row["message"] and row["fix"].startswith(command)


def test_a_rebase_replaces_no_ignored_file(repo, clone, github):
    number = opened(github, "work", {"app.py": numbered(l5="ours"), ".env": "sample"})
    commit(repo, {"app.py": numbered(l5="theirs"), "local.db": "sample"})
    clone.git("fetch", repo.root, "main:refs/remotes/origin/main")
    clone.write(".git/info/exclude", ".env\nlocal.db\n")
    secret = clone.write(".env", "mine")
    command = load_pull_steps(clone.context())[number].command
    clone.git("remote", "set-url", "origin", repo.root)
    assert "CONFLICT" in paste(clone, command).stdout and secret.read_text() == "mine"

    clone.git("remote", "set-url", "origin", github.remote)
    folder = clone.root.with_name("clone-work")
    clone.git("-C", folder, "rebase", "--abort")
    assert load_pull_steps(clone.context())[number].command
    (folder / "local.db").write_text("mine")
    assert load_pull_steps(clone.context())[number].fix == f"rebase #{number}"


def test_within_the_limit_nothing_is_said(repo, clone, github):
    three_finished(repo, github)
    assert len(clone.doctor(now=ago(days=2, minutes=-1)).of("idle_pull_request")) == 2
    assert not clone.doctor(now=ago(days=2)).of("idle_pull_request")


def test_a_stack_waits_for_its_bottom_and_leaves_that_out_once_it_is_squashed(repo, clone, github):
    bottom = opened(github, "bottom", {"app.py": numbered(l5="a")}, {"app.py": numbered(l5="b")})
    top = opened(github, "top", {"app.py": numbered(l5="c")}, base="bottom")
    github.pulls[top]["base"]["ref"] = "bottom"
    assert load_pull_steps(clone.context())[top].why == f"is stacked on #{bottom}, which lands first"
    land(repo, "bottom")
    github.merge(bottom, OLD)
    github.pulls[top]["base"]["ref"] = "main"
    command = load_pull_steps(clone.context())[top].command
    clone.git("remote", "set-url", "origin", repo.root)
    assert paste(clone, command).returncode == 0
    assert clone.git("rev-parse", "top~") == repo.git("rev-parse", "main")


def test_without_the_commits_github_is_asked(repo, clone, github):
    green, conflicting, red = three_finished(repo, github)
    github.repository, github.mergeable = None, {green: True, conflicting: False}
    merges = {number: step.merges for number, step in load_pull_steps(clone.context()).items()}
    assert merges == {green: "clean", conflicting: "conflict", red: None}


@pytest.mark.parametrize("batch_above", [0, 1000])
def test_checks_that_run_are_told_from_none(clone, github, monkeypatch, batch_above):
    monkeypatch.setattr(adapter, "BATCH_ABOVE", batch_above)
    opened(github, "running", {"a.py": "1"}, check=None)
    opened(github, "none", {"b.py": "1"}, check="skipped")
    assert [step.cause for step in load_pull_steps(clone.context()).values()] == ["checks", "ready"]


def test_one_whose_checks_cannot_be_read_is_not_to_be_merged(clone, github):
    number = opened(github, "red", {"a.py": "1"}, check="failure")
    github.fault("check-runs", Reply({"message": "Forbidden"}, 403))
    assert load_pull_steps(clone.context())[number].next == "wait"


def test_one_with_no_task_is_read_only_when_asked_for_and_only_once(clone, github):
    number = opened(github, "red", {"a.py": "1"}, check="failure", has_task=False)
    context = clone.context()
    assert not load_pull_steps(context) and not github.asked("/reviews")
    pulls = load_work(context).pull_requests
    assert [steps_for(context, pulls)[number].next for _ in range(2)] == ["mend", "mend"]
    assert len(github.asked("/reviews")) == 1 and pulls[0].checks_passed is None


def test_a_completed_tasks_unlanded_work_is_not_to_be_merged_as_it_is(fleet):
    start(fleet)
    for number, files in ((1, {"new.py": "1"}), (2, {"app.py": numbered(l5="ours")}), (3, {"red.py": "1"})):
        head = branch(fleet, f"agent/task-{number}/{number}", files)
        fleet.task(f"task-{number}", "completed", ago=10)
        fleet.pull(number, f"task-{number}", ago=10, passed=number != 3, head=head)
    commit(fleet, {"app.py": numbered(l5="theirs")})
    fixes = [it.fix.partition("if not, ")[2] for it in fleet.findings("orphaned_pull_request")]
    assert sorted(fixes) == ["mend #3", "merge #1", "rebase #2"]


def test_a_failed_parent_with_a_pull_request_is_to_be_landed_and_not_retried():
    parent, child = Task("a", "ledger", "failed"), Task("b", "ledger", "waiting", depends_on=("a",))
    work = Work(tasks={"a": parent, "b": child}, live=[child], pull_requests=[replace(GREEN, task="a")])
    (finding,) = run_rule("failed-dependency-deadlock", work=work)
    assert finding.fix == "land #7 and mark a as done, drop the dependency, or cancel b"
