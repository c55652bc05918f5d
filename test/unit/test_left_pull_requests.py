"""Pull requests with no task, forges that answer only in part, and pushes that a bot's comment hides."""

import time

import pytest

from support.branches import branch, commit, land, numbered, start
from support.github import GitHub, ago
from support.loopback import Loopback, Reply
from tipstaff.adapters.forges import github as adapter
from tipstaff.engine.check import check
from tipstaff.records.pull_needs import steps_for
from tipstaff.records.pull_steps import load_pull_steps
from tipstaff.records.work import load_work

OLD = ago(days=20)
REFUSED, ABSENT = Reply({"message": "Forbidden"}, 403), Reply({"message": "Not Found"}, 404)


@pytest.fixture
def github(repo, monkeypatch):
    with GitHub() as server:
        server.repository = start(repo)
        repo.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def opened(github, name, conclusion="failure", files=None, author="ann", **fields):
    """With `files`, the clone has its branch."""
    number = github.pull(branch=name, author=author, **{"at": OLD} | fields)
    if files:
        head = branch(github.repository, name, files, at=OLD)
        github.pulls[number]["head"]["sha"] = github.timelines[number][0]["sha"] = head
        github.repository.git("update-ref", f"refs/remotes/origin/{name}", name)
    github.check(number, conclusion)
    return number


def alarms(repo):
    return [it for it in check(repo.context()).findings if it.level not in ("OK", "SKIP")]


def test_with_no_tracker_only_an_agents_red_or_conflicting_one_is_reported_and_once(repo, github):
    repo.policy("agents: {fleet: [builder]}")
    repo.commit(at=OLD)
    red, fleets = opened(github, "claude/red"), opened(github, "work", author="builder")
    conflicting = opened(github, "codex/clash", "success", {"app.py": numbered(l5="ours")})
    github.comment(red, "Stale?", "stale[bot]", ago(hours=1))
    opened(github, "a-persons")
    opened(github, "renovate/httpx", author="builder")
    opened(github, "translations", author="some-app[bot]")
    opened(github, "claude/strangers", repo={"id": 99, "full_name": "stranger/widgets"})
    opened(github, "claude/draft", draft=True)
    opened(github, "claude/held", labels=[{"name": "on hold"}])
    opened(github, "claude/new", at=ago(days=2))
    github.comment(opened(github, "claude/discussed"), "Tomorrow", "ann", ago(days=1))
    opened(github, "claude/landed", files={"landed.py": "1"})
    land(repo, "claude/landed")
    opened(github, "claude/in-hand", files={"hand.py": "1"})
    repo.git("switch", "--quiet", "claude/in-hand")
    commit(repo, {"hand.py": "2"}, at=ago(hours=1))
    repo.git("switch", "--quiet", "main")
    commit(repo, {"app.py": numbered(l5="theirs")})
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    assert sorted((it.kind, it.subject, it.evidence["next"]) for it in alarms(repo)) == [
        ("idle_pull_request", f"#{red}", "mend"),
        ("idle_pull_request", f"#{fleets}", "mend"),
        ("idle_pull_request", f"#{conflicting}", "rebase"),
    ]


def test_many_are_one_finding(repo, github):
    for index in range(21):
        opened(github, f"copilot/{index}")
    (finding,) = alarms(repo)
    assert finding.message.startswith("21 agents' pull requests need rebasing or mending")
    assert len(finding.evidence["pull_requests"]) == 21


def test_a_token_that_may_not_read_checks_fails_no_run_for_those_with_no_task(repo, github):
    opened(github, "claude/green", "success", {"a.py": "1"})
    github.fault("check-runs", REFUSED)
    run = repo.doctor(expect=0)
    assert not run.of("ready_to_land")
    assert [row["level"] for row in run.rows if row["kind"] == "pull_requests_unread"] == ["SKIP"]


@pytest.mark.parametrize(
    ("status", "cause"),
    [(ABSENT, "unread"), (Reply({"state": "failure"}), "red"), (Reply({"state": "pending"}), "ready")],
)
def test_a_github_with_no_check_runs(repo, github, status, cause):
    number = opened(github, "work", body=f"Fixes #{github.issue()}")
    github.fault("check-runs", ABSENT)
    github.fault("/status", status)
    assert load_pull_steps(repo.context())[number].cause == cause


def test_github_is_asked_again_while_it_tries_the_merge(repo, github, pauses):
    number = opened(github, "claude/clash", "success")
    github.mergeable[number] = False
    github.fault(f"pulls/{number}$", Reply(github.pulls[number] | {"mergeable_state": "unknown"}), times=1)
    assert [it.evidence["next"] for it in alarms(repo)] == ["rebase"]
    assert len(github.asked(f"pulls/{number}$")) == 2 and pauses.count(3) == 1


@pytest.mark.parametrize("batch_above", [0, 1000])
def test_a_bots_comment_hides_no_push_of_old_commits(repo, github, monkeypatch, batch_above):
    monkeypatch.setattr(adapter, "BATCH_ABOVE", batch_above)
    pushed, idle = opened(github, "claude/pushed"), opened(github, "claude/idle")
    github.push(pushed, ago(hours=2), "failure", made_at=OLD)
    for number in (pushed, idle):
        github.comment(number, "Coverage fell", "codecov[bot]", ago(hours=1))
    assert [it.subject for it in alarms(repo)] == [f"#{idle}"]
    github.fault("/activity", REFUSED)
    assert {it.kind for it in alarms(repo)} == {"idle_pull_request"}
    monkeypatch.setattr(adapter, "_MOST_PUSHES_DATED", 0)
    assert not alarms(repo)


class OldGitea(Loopback):
    """It has one pull request, and of that commit's statuses gives at most the combined one."""

    def __init__(self):
        super().__init__()
        end = {"ref": "work", "sha": "a" * 40, "repo": {"id": 1}}
        self.pull = {"number": 1, "state": "open", "created_at": OLD, "updated_at": OLD, "mergeable": True}
        self.pull |= {"head": end, "base": end | {"ref": "main"}}

    def answer(self, request):
        path = request.path.removeprefix("/api/v1/repos/acme/widgets")
        return {"/pulls": Reply([self.pull]), "/pulls/1": Reply(self.pull)}.get(path, ABSENT)


@pytest.fixture
def gitea(repo, monkeypatch):
    with OldGitea() as server:
        start(repo).git("remote", "add", "origin", f"{server.url}/acme/widgets.git")
        monkeypatch.setenv("GITEA_URL", server.url)
        monkeypatch.setenv("GITEA_TOKEN", "token")
        yield server


def step_of(repo, **options):
    context = repo.context(**options)
    return steps_for(context, load_work(context).pull_requests)[1]


@pytest.mark.parametrize("listing", [ABSENT, REFUSED])
@pytest.mark.parametrize(
    ("combined", "cause"),
    [
        (Reply({"state": "failure"}), "red"),
        (Reply({"state": "failure", "statuses": [{"status": "failure", "context": "ci"}]}), "red"),
        (Reply({"state": "", "statuses": None}), "ready"),
        (Reply({"state": "pending", "total_count": 0, "statuses": []}), "ready"),
        (Reply({"state": "pending"}), "checks"),
        (ABSENT, "unread"),
    ],
)
def test_a_gitea_that_lists_no_statuses(repo, gitea, listing, combined, cause):
    gitea.fault("/statuses", listing)
    gitea.fault(r"/status\?", combined)
    assert step_of(repo).cause == cause


def test_without_the_commits_giteas_no_is_never_advice_to_merge(repo, gitea, pauses):
    gitea.fault("/statuses", Reply([]))
    gitea.pull["mergeable"] = False
    assert step_of(repo, now=OLD).why.startswith("may conflict with main")
    assert step_of(repo).next == "rebase"
    gitea.fault("pulls/1$", Reply(dict(gitea.pull)), times=1)
    gitea.fault("pulls/1$", Reply(gitea.pull | {"mergeable": True}), times=1)
    assert step_of(repo).next == "land"
