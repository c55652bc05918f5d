"""Which pull requests `ready_to_land` warns of, on the stand-in for GitHub and in the ledger."""

import pytest

from support.branches import branch, commit, land, numbered, revert, start
from support.github import GitHub, ago
from support.trackers import BEADS, bead
from support.verifying import Project
from tipstaff.engine.check import check

OLD, LATER = ago(days=6), ago(days=5)


class Hosted:
    """A clone that has the branch of each pull request."""

    def __init__(self, repo, github):
        self.repo, self.github = repo, github

    def open(self, name, conclusion="success", files=None, base="main", **fields):
        number = self.github.pull(branch=name, **{"at": OLD} | fields)
        pull = self.github.pulls[number]
        pull["head"]["sha"] = branch(self.repo, name, files or {f"{number}.py": name}, base=base, at=OLD)
        pull["base"]["ref"] = base
        self.repo.git("update-ref", f"refs/pull/{number}/head", name)
        self.repo.git("update-ref", f"refs/remotes/origin/{name}", name)
        if conclusion != "none":
            self.github.check(number, conclusion)
        return number

    def findings(self, *rules, **options):
        self.repo.git("update-ref", "refs/remotes/origin/main", "main")
        found = check(self.repo.context(**options), rules).findings
        return {(it.kind, it.subject): it for it in found if it.level in ("ERROR", "FAIL", "WARN")}

    def ready(self):
        names = {f"#{number}": pull["head"]["ref"] for number, pull in self.github.pulls.items()}
        return sorted(names.get(subject, subject) for _, subject in self.findings("ready-to-land"))


@pytest.fixture
def hosted(tmp_path, monkeypatch):
    with GitHub() as github:
        github.repository = repo = start(Project(tmp_path / "project"))
        repo.git("remote", "add", "origin", github.remote)
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        yield Hosted(repo, github)


def test_only_one_that_waits_for_nothing_but_people_is_named(hosted):
    github, repo = hosted.github, hosted.repo
    hosted.open("green")
    github.request_review(hosted.open("asked"), "ann", LATER)
    hosted.open("new", at=ago(days=2))
    hosted.open("draft", draft=True)
    hosted.open("red", "failure")
    hosted.open("running", None)
    hosted.open("unchecked", "none")
    hosted.open("held", labels=[{"name": "on hold"}])
    hosted.open("automatic", auto_merge={"enabled_by": {"login": "ann"}})
    github.request_review(hosted.open("automatic-asked", auto_merge={}), "ann", LATER)
    github.event(hosted.open("queued"), "added_to_merge_queue", LATER)
    github.review(hosted.open("changes"), "ann", "CHANGES_REQUESTED", LATER)
    github.review(hosted.open("just-approved"), "ann", "APPROVED", ago(days=1))
    hosted.open("upper", base="green")
    hosted.open("develop")
    hosted.open("conflicts", files={"app.py": numbered(l5="ours")})
    commit(repo, {"app.py": numbered(l5="theirs")})
    hosted.open("reverted")
    land(repo, "reverted")
    revert(repo)
    hosted.open("ahead")
    repo.git("switch", "--quiet", "ahead")
    commit(repo, {"more": "not pushed"}, at=OLD)
    repo.git("switch", "--quiet", "main")
    assert hosted.ready() == ["asked", "green"]


def test_an_agents_counts_and_an_update_bots_or_a_strangers_does_not(hosted):
    app, fork = {"login": "some-app[bot]", "type": "Bot"}, {"id": 99, "full_name": "stranger/widgets"}
    hosted.open("copilot/fix", user=app)
    hosted.open("update-translations", user=app)
    hosted.open("renovate/httpx")
    hosted.open("mine", repo=fork)
    hosted.open("strangers", repo=fork)
    hosted.repo.git("branch", "--delete", "--force", "strangers")
    assert hosted.ready() == ["copilot/fix", "mine"]


def test_verify_stands_in_only_for_checks_that_there_are_not(hosted):
    for name, conclusion in {"unchecked": "none", "running": None, "red": "failure"}.items():
        hosted.open(name, conclusion)
    hosted.open("fails-here", files={"broken": ""})
    for name in ("unchecked", "running", "red", "fails-here"):
        hosted.repo.verify(name, expect=10 if name == "fails-here" else 0)
    assert hosted.ready() == ["unchecked"]


def test_a_task_with_an_open_pull_request_gets_its_step_once(hosted):
    github = hosted.github
    hosted.repo.policy("agents: {fleet: [bot]}")
    hosted.repo.commit(at=OLD)
    tasks = [github.issue(at=OLD, assignee={"login": "bot"}) for _ in range(4)]
    green = hosted.open("green", body=f"Fixes #{tasks[0]}")
    github.review(green, "ann", "APPROVED", LATER)
    conflicts = hosted.open("conflicts", files={"app.py": numbered(l5="ours")}, body=f"Fixes #{tasks[1]}")
    red = hosted.open("red", "failure", body=f"Fixes #{tasks[2]}")
    asked = hosted.open("asked", body=f"Fixes #{tasks[3]}")
    github.request_review(asked, "ann", LATER)
    commit(hosted.repo, {"app.py": numbered(l5="theirs")})
    found = hosted.findings()
    assert {key: it.level for key, it in found.items()} == {
        ("ready_to_land", f"#{green}"): "WARN",
        ("ready_to_land", f"#{asked}"): "FAIL",
        ("abandoned_claim", "#2"): "WARN",
        ("abandoned_claim", "#3"): "WARN",
    }
    assert found["ready_to_land", f"#{green}"].fix.startswith(f"gh pr merge {green} ")
    assert "it awaits a review by ann" in found["ready_to_land", f"#{asked}"].message
    assert found["abandoned_claim", "#2"].message.endswith(
        f"#{conflicts} conflicts with main in app.py: rebase it"
    )
    assert found["abandoned_claim", "#3"].fix.startswith(f"gh pr checks {red} ")


def test_a_done_tasks_branch_is_said_to_have_no_pull_request_only_if_the_forge_was_read(hosted):
    repo = hosted.repo
    commit(repo, {BEADS: bead("web-1", "closed") + bead("web-2", "closed")}, at=ago(days=9))
    branch(repo, "web-1", {"one": "work"}, at=OLD)
    repo.git("update-ref", "refs/remotes/origin/web-1", "web-1")
    hosted.open("web-2", state="closed")
    ((key, finding),) = hosted.findings("ready-to-land").items()
    assert key == ("ready_to_land", "web-1")
    assert finding.message.endswith("; it has no pull request") and "gh pr create" in finding.fix
    assert hosted.findings("ready-to-land", offline=True)[key].message.endswith(
        "; pull requests were not read"
    )


def test_a_conflicting_pull_request_of_an_abandoned_claim_is_one_finding(hosted):
    commit(hosted.repo, {BEADS: bead("web-1", "in_progress", updated_at=ago(days=9))}, at=ago(days=9))
    hosted.open("claude/web-1", files={"app.py": numbered(l5="ours")})
    commit(hosted.repo, {"app.py": numbered(l5="theirs")})
    assert list(hosted.findings("conflicts-with-base")) == [("conflicts_with_base", "claude/web-1")]
    ((key, finding),) = hosted.findings().items()
    assert key == ("abandoned_claim", "web-1") and " rebase main" in finding.fix


def test_a_task_is_not_handed_back_while_its_pushed_branch_may_have_a_pull_request(hosted):
    repo = hosted.repo
    claims = (bead(f"web-{it}", "in_progress", updated_at=ago(days=9)) for it in (1, 2))
    commit(repo, {BEADS: "".join(claims)}, at=ago(days=9))
    for name in ("web-1", "web-2"):
        branch(repo, name, {name: "work"}, at=OLD)
    repo.git("update-ref", "refs/remotes/origin/web-1", "web-1")
    for offline, handed_back in ((False, ["web-1", "web-2"]), (True, ["web-2"])):
        found = hosted.findings("abandoned-claim", offline=offline).values()
        assert len(found) == 2
        assert sorted(it.subject for it in found if "update" in it.fix) == handed_back


def test_a_ledgers_check_must_be_of_the_present_head_and_its_stalled_review_speaks_instead(fleet):
    start(fleet)
    for number, state in enumerate(("open", "open", "cancelled", "reviewing", "open"), 1):
        task, name = f"task-{number}", f"agent/task-{number}/{number}"
        head = branch(fleet, name, {f"{number}.py": "work"}, at=OLD)
        fleet.task(task, state, ago=7000)
        fleet.pull(number, task, ago=7000, passed=True, head=head)
    fleet.git("switch", "--quiet", "agent/task-2/2")
    commit(fleet, {"2.py": "more"}, at=OLD)
    fleet.git("remote", "add", "origin", fleet.root)
    fleet.git("switch", "--quiet", "main")
    fleet.git("fetch", "--quiet", "origin")
    fleet.add("review.requested", 6900, task="task-5", attempt=1, review="r1", reviewer="ann")
    fleet.add("review.decided", 6800, task="task-5", review="r1", outcome="rejected")
    assert [it.subject for it in fleet.findings("ready_to_land")] == ["#1"]
    assert [(it.level, it.subject) for it in fleet.findings("stuck_reviewing")] == [("FAIL", "task-4")]
