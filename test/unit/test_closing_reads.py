"""What a close makes of an author's name, and of a fetch that fails."""

from support.branches import branch, numbered, start
from support.github_fleet import on_github
from support.pulls import RETRY, TRY, pull
from tipstaff.act.trunk import TrunkCopies
from tipstaff.errors import Unavailable


def test_an_agent_may_be_listed_with_capitals(fleet, monkeypatch):
    with on_github(fleet, monkeypatch, "Bot") as github:
        task = github.issue()
        numbers = {name: github.pull(body=f"Fixes #{task}", branch=name) for name in ("first", "second")}
        for name, number in numbers.items():
            github.pulls[number]["head"]["sha"] = branch(fleet, name, {"app.py": numbered(l5=name)})
        assert fleet.cycle(0, apply=False) == [f"planned close_pr #{numbers['first']}"]


def test_a_fetch_that_fails_is_not_tried_again_for_each_close(fleet, monkeypatch):
    fetches = []

    def fail(_, branches):
        fetches.append(branches)
        raise Unavailable("the remote hung up")

    start(fleet).task("t-1")
    pull(fleet, 1, TRY), pull(fleet, 2, RETRY), pull(fleet, 3, {"app.py": numbered(l5="third try")})
    monkeypatch.setattr(TrunkCopies, "fetch", fail)
    assert sorted(fleet.cycle(0)) == ["withheld close_pr #1", "withheld close_pr #2"]
    # One is for the rules, at the start of the cycle, and one for the plan.
    assert len(fetches) == 2
