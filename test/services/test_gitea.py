"""A real Gitea, through the real command."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from support.branches import commit
from support.gitea import Hosted, running_gitea
from support.sandbox import Sandbox
from support.waiting import wait_for
from tipstaff.adapters.forges import catalogue
from tipstaff.adapters.forges.detection import detect
from tipstaff.records.work import load_work


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def hosted(gitea, repo, request, monkeypatch):
    project = Hosted(gitea, request.node.name[:60])
    repo.git("remote", "add", "origin", project.remote)
    for name, value in gitea.environment.items():
        monkeypatch.setenv(name, value)
    return project


def later(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


def work(repo):
    context = repo.context(now=None)
    loaded = load_work(context)
    assert [note.message for note in context.notes] == []
    return loaded


def test_trouble_is_found_on_every_page_of_over_100_pull_requests(repo, hosted, monkeypatch):
    twice, landed = hosted.issue(), hosted.issue()
    tasks = [hosted.issue() for _ in range(105)]
    older = hosted.open("First try", "first", f"Fixes #{twice}", file="twice")
    merged = hosted.open("Lands", "lands", f"Fixes #{landed}", file="landed")
    healthy = hosted.open_many([f"Fixes #{task}" for task in tasks])
    hosted.open("Second try", "second", f"Fixes #{twice}", file="twice")
    orphan = hosted.open("Too late", "late", f"Fixes #{landed}", file="landed")
    hosted.merge(merged, delete_branch_after_merge=True)

    run = repo.doctor(now=None, expect=10)
    troubles = {(row["kind"], row["subject"]) for row in run.rows if row["level"] not in ("OK", "SKIP")}
    assert troubles == {("duplicate_pull_request", f"#{older}"), ("orphaned_pull_request", f"#{orphan}")}
    assert len(repo.run("tasks", "--all", "--json", expect=0).rows) == 107

    monkeypatch.setattr(catalogue, "LONG_HISTORY", 100)
    pulls = {pull.number: pull for pull in work(repo).pull_requests}
    assert (len(pulls), pulls[merged].branch) == (109, "lands")
    hosted.merge(healthy[0])
    wait_for(lambda: hosted.call("GET", f"/issues/{tasks[0]}")["state"] == "closed")
    caught_up = work(repo)
    assert caught_up.tasks[f"#{tasks[0]}"].state == "completed"
    assert [pull.number for pull in caught_up.pull_requests if pull.state == "merged"] == [merged, healthy[0]]

    repo.policy("sources: {forge: {max_pages: 2}}")
    for file in repo.root.glob(".git/tipstaff-cache/forge-*"):
        file.unlink()
    assert "cut short" in repo.doctor(now=None, expect=12).of("source_failed")[0]["message"]


def test_a_skipped_check_or_another_users_hides_no_failure(repo, hosted):
    number = hosted.open("Work", "work", f"Fixes #{hosted.issue()}")

    def passed_after(*states, user="owner"):
        for state in states:
            hosted.check(number, state, user)
        return detect(repo.context()).fetch_pull_request(number).checks_passed

    assert passed_after("pending", "skipped") is None
    assert passed_after("pending", "failure", "pending", "skipped") is False
    assert passed_after("success", user="alice") is False
    assert passed_after("pending") is None
    assert passed_after(*["failure"] * 50, "success", "skipped") is True


def test_a_rejection_loop_shows_without_a_ledger(repo, hosted):
    def rejected_twice(branch, check, reviewer):
        task = hosted.issue()
        number = hosted.open("Work", branch, f"Fixes #{task}")
        for again in (False, True):
            if again:
                hosted.push_to(number)
            hosted.check(number, check)
            review = hosted.review(number, "REQUEST_CHANGES", reviewer)
        return f"#{task}", number, review

    repo.policy("agents: {fleet: [reviewer]}")
    looping, *_ = rejected_twice("loops", "success", "reviewer")
    rejected_twice("fails", "failure", "reviewer")
    rejected_twice("by-a-person", "success", "alice")
    _, number, review = rejected_twice("dismissed", "success", "reviewer")
    hosted.call("POST", f"/pulls/{number}/reviews/{review}/dismissals", message="mistaken")
    assert repo.doctor(now=None, expect=10).subjects("review_rejection_loop") == [looping]


def test_a_stalled_review_shows_without_a_ledger(repo, hosted):
    def awaiting(branch, reviewer="reviewer", title="Work"):
        task = hosted.issue()
        number = hosted.open(title, branch, f"Fixes #{task}")
        hosted.request_review(number, reviewer)
        return f"#{task}", number

    repo.policy("agents: {virtual: [reviewer]}")
    stalled, _ = awaiting("stalled")
    by_a_person, _ = awaiting("by-a-person", "alice")
    awaiting("draft", title="WIP: Work")
    hosted.review(awaiting("approved")[1], "APPROVED")
    hosted.review(awaiting("commented")[1], "COMMENT")
    hosted.call("DELETE", f"/pulls/{awaiting('withdrawn')[1]}/requested_reviewers", reviewers=["reviewer"])
    asked_again, number = awaiting("again")
    hosted.review(number, "REQUEST_CHANGES")
    hosted.request_review(number, "reviewer")

    assert repo.doctor(now=later(hours=1)).subjects("stuck_reviewing") == []
    assert repo.doctor(now=later(hours=3)).subjects("stuck_reviewing") == sorted([stalled, asked_again])
    assert by_a_person in repo.doctor(now=later(days=4)).subjects("stuck_reviewing")


def test_the_last_of_many_reviews_and_events_is_read(repo, hosted):
    number = hosted.open("Work", "work")
    for _ in range(55):
        hosted.review(number, "COMMENT")
    hosted.review(number, "APPROVED")
    for state in ("closed", "open"):
        hosted.call("PATCH", f"/pulls/{number}", state=state)
    pull = detect(repo.context()).fetch_pull_request(number)
    assert pull.approved and pull.reopened_at and pull.pushed_at


def test_a_fork_has_no_owner(repo, hosted, gitea):
    task = hosted.issue()
    fork = hosted.call("POST", "/forks", "alice", name="fork")["full_name"]
    gitea.call("POST", f"/repos/{fork}/contents/new.txt", "alice", content="eAo=", new_branch="theirs")
    hosted.call(
        "POST", "/pulls", "alice", title="Work", head="alice:theirs", base="main", body=f"Fixes #{task}"
    )
    assert [(pull.fork, pull.task) for pull in work(repo).pull_requests] == [(True, None)]


def test_a_repository_with_issues_or_pull_requests_turned_off_is_read(repo, hosted):
    hosted.issue()
    hosted.open("Work", "work")
    hosted.call("PATCH", "", has_issues=False)
    loaded = work(repo)
    assert (len(loaded.tasks), len(loaded.pull_requests)) == (0, 1)
    hosted.call("PATCH", "", has_issues=True, has_pull_requests=False)
    loaded = work(repo)
    assert (len(loaded.tasks), len(loaded.pull_requests)) == (1, 0)


def test_a_wrong_token_or_repository_is_an_error_and_no_token_a_skip(repo, hosted):
    assert (
        "GITEA_TOKEN" in repo.doctor(env={"GITEA_TOKEN": "0" * 40}, expect=12).of("source_failed")[0]["fix"]
    )
    assert "set GITEA_TOKEN" in repo.doctor(env={"GITEA_TOKEN": ""}, expect=0).out
    repo.git("remote", "set-url", "origin", hosted.remote.replace(".git", "-gone.git"))
    assert "404" in repo.doctor(expect=12).of("source_failed")[0]["message"]


def test_a_token_that_names_no_host_is_used_once_the_host_is_trusted(repo, hosted, monkeypatch):
    monkeypatch.delenv("GITEA_URL")
    task = hosted.issue()
    older = hosted.open("First try", "first", f"Fixes #{task}", file="twice")
    hosted.open("Second try", "second", f"Fixes #{task}", file="twice")
    assert f"export GITEA_URL={hosted.gitea.url}" in repo.doctor(now=None, expect=0).out
    repo.run("trust", expect=0)
    # The repository is private, so only a fetch with the token can have shown that they are rivals.
    (finding,) = repo.doctor(now=None).of("duplicate_pull_request")
    assert (finding["subject"], finding["evidence"]["relation"]) == (f"#{older}", "rival")


def test_a_users_text_in_a_comment_mentions_nobody_and_closes_nothing(repo, hosted, gitea):
    bystander, number = hosted.issue(), hosted.open("Work", "work")
    text = f"```\n@alice <img src=x> [a](/b) Fixes #{bystander}\n```\n@alice Closes #{bystander}"
    assert detect(repo.context()).close_pr(number, text)
    (comment,) = hosted.comments(number)
    shown = gitea.render(comment, hosted)
    assert "&lt;img" in shown and "<img" not in shown and "<a " not in shown
    assert "<a " in gitea.render(text, hosted)
    assert hosted.call("GET", f"/issues/{bystander}")["state"] == "open"
    assert not hosted.call("GET", f"/issues/{bystander}/timeline")
    assert not hosted.call("GET", "/issues?state=all&mentioned_by=alice")


def test_act_closes_only_what_it_may_and_never_twice(repo, hosted, tmp_path):
    def superseded(name, user="bot", before=lambda _: None, after=lambda _: None):
        task = hosted.issue()
        number = hosted.open("Work", f"{name}-1", f"Fixes #{task}", user, file=name)
        before(number)
        newest = hosted.open("Work", f"{name}-2", f"Fixes #{task}", file=name)
        # Gitea keeps whole seconds.
        opened = datetime.fromisoformat(hosted.pull(newest)["created_at"])
        wait_for(lambda: datetime.now(UTC) > opened + timedelta(seconds=1))
        after(number)
        return number

    def act(*arguments):
        rows = repo.run("act", *arguments, "--json", env={"TIPSTAFF_TRUST": "1"}, expect=0).rows
        return {int(row["target"][1:]): row for row in rows if "action" in row}

    def closed():
        return sorted(pull["number"] for pull in hosted.call("GET", "/pulls?state=closed"))

    def push_nothing_new(number):
        hosted.push_to(number, lambda: amend(hosted.pull(number)["head"]["ref"]))

    def amend(branch):
        hosted.git(tmp_path, "clone", "--branch", branch, hosted.remote, "agent")
        hosted.git(tmp_path / "agent", "commit", "--allow-empty", "--message", "Again")
        hosted.git(tmp_path / "agent", "push")

    def merge_when_green(number):
        required = {"enable_status_check": True, "status_check_contexts": ["ci"]}
        hosted.call("POST", "/branch_protections", rule_name="main", enable_push=True, **required)
        hosted.merge(number, merge_when_checks_succeed=True)

    undone, reopened = superseded("undone"), superseded("reopened")
    withheld = {
        superseded("person", user="alice"): "not listed as an agent",
        superseded("approved", before=lambda number: hosted.review(number, "APPROVED")): "approved",
        superseded("green", before=lambda number: hosted.check(number, "success")): "passing checks",
        superseded("pushed", after=push_nothing_new): "pushed to after",
        superseded("scheduled", before=merge_when_green): "automatically",
    }
    repo.commit()
    assert {row["status"] for row in act("--apply").values()} == {"withheld"}
    repo.policy("agents: {fleet: [bot]}\nact: {cycle_minutes: 0}")
    repo.commit()
    repo.run("act", "--apply", expect=15)
    assert act()[undone]["status"] == "planned"
    assert closed() == []

    actions = act("--apply")
    assert closed() == [undone, reopened]
    for number, reason in withheld.items():
        assert actions[number]["status"] == "withheld" and reason in actions[number]["reason"]
        assert hosted.comments(number) == []
    (comment,) = hosted.comments(undone)
    assert "duplicate_pull_request" in comment and actions[undone]["id"] in comment
    assert hosted.call("GET", "/branches/undone-1")

    assert act("undo", actions[undone]["id"])[undone]["status"] == "done"
    hosted.call("PATCH", f"/pulls/{reopened}", "alice", state="open")
    act("--apply")
    # The forge's own timeline is enough, with no audit record.
    shutil.rmtree(repo.root / ".git/tipstaff")
    act("--apply")
    assert closed() == []
    assert [len(hosted.comments(number)) for number in (undone, reopened)] == [2, 1]


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_act_fetches_what_the_clone_lacks_and_closes_no_other_work(gitea, tmp_path, monkeypatch, options):
    hosted = Hosted(gitea, f"commits-{len(options)}")
    hosted.git(tmp_path, "clone", *options, hosted.remote, "ours")
    hosted.git(tmp_path, "clone", hosted.remote, "agent")
    ours, agent = Sandbox(tmp_path / "ours"), Sandbox(tmp_path / "agent")
    ours.policy("agents: {fleet: [bot]}\nact: {cycle_minutes: 0}")
    for name, value in gitea.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")

    def opened(task, name, files, base="main"):
        agent.git("switch", "--quiet", "--create", name, base)
        commit(agent, files, name)
        hosted.git(agent.root, "push", "origin", name)
        return hosted.call("POST", "/pulls", "bot", title=name, head=name, base=base, body=f"Task: #{task}")[
            "number"
        ]

    parts, stack, retried, picked, reverted = (hosted.issue() for _ in range(5))
    schema, _ = opened(parts, "schema", {"schema.sql": "a"}), opened(parts, "page", {"page.html": "b"})
    lower = opened(stack, "lower", {"stack.py": "lower"})
    upper = opened(stack, "upper", {"stack.py": "upper"}, "lower")
    retry, _ = opened(retried, "try", {"app.py": "one"}), opened(retried, "retry", {"app.py": "two"})
    landed = opened(picked, "picked", {"picked.py": "work"})
    opened(reverted, "reverted", {"reverted.py": "work"})
    agent.git("switch", "--quiet", "main")
    agent.git("cherry-pick", "picked", "reverted")
    agent.git("revert", "--no-edit", "HEAD")
    hosted.git(agent.root, "push", "origin", "main")
    hosted.merge(schema, "squash", delete_branch_after_merge=True)
    hosted.merge(lower, "squash", delete_branch_after_merge=True)
    wait_for(lambda: hosted.pull(upper)["base"]["ref"] == "main")

    def stored():
        return {file: file.stat().st_mtime_ns for file in (ours.root / ".git/objects").rglob("*")}, ours.git(
            "show-ref"
        )

    before = stored()
    run = ours.doctor(now=None, expect=10)
    about_pulls = {
        (row["kind"], row["subject"])
        for row in run.rows
        if row["subject"].startswith("#") and row["licenses"]
    }
    assert about_pulls == {("duplicate_pull_request", f"#{retry}"), ("orphaned_pull_request", f"#{landed}")}
    assert stored() == before
    ours.run("act", "--apply", expect=0)
    closed = [pull["number"] for pull in hosted.call("GET", "/pulls?state=closed") if not pull["merged"]]
    assert sorted(closed) == [retry, landed]
    moved = set(stored()[1].splitlines()) - set(before[1].splitlines())
    assert {row.split()[1] for row in moved} == {"refs/remotes/origin/HEAD", "refs/remotes/origin/main"}
    secrets = (gitea.tokens["owner"].encode(), b"Authorization")
    assert not any(
        it in file.read_bytes() for file in ours.root.rglob("*") if file.is_file() for it in secrets
    )
