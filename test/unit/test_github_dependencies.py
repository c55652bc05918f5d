import pytest

from support.github import GitHub
from support.trackers import alarms
from tipstaff.engine.check import check

RULES = ["missing-dependency", "dependency-cycle", "failed-dependency-deadlock"]


class WithDependencies(GitHub):
    def blocked(self, *blockers, home="acme/widgets"):
        counts = {"blocked_by": 0, "total_blocked_by": len(blockers)}
        number = self.issue(issue_dependencies_summary=counts)
        url = f"{self.url}/api/v3/repos/{home}"
        if blockers:
            self.blockers[number] = [{"number": blocker, "repository_url": url} for blocker in blockers]


@pytest.fixture
def github(repo, monkeypatch):
    with WithDependencies() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        repo.git("remote", "add", "origin", server.remote)
        yield server


def levels(repo):
    return {finding.level for finding in check(repo.context(), RULES).findings if finding.rule}


def test_the_three_rules_see_what_blocks_an_issue(repo, github):
    github.blocked(2)
    github.blocked(1)
    github.issue(state="closed", state_reason="not_planned")
    github.blocked(3)
    github.blocked(3, 99, home="acme/other")
    github.blocked(99)
    github.blocked()
    assert [list(alarms(repo, rule)) for rule in RULES] == [["#6"], ["#1"], ["#4"]]


def test_they_do_not_pass_where_dependencies_were_not_read(repo, github):
    github.issue()
    assert levels(repo) == {"SKIP"}
    github.blocked(1)
    assert levels(repo) == {"OK"}
    github.blockers.clear()
    assert levels(repo) == {"ERROR", "SKIP"}
