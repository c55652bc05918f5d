"""Closing a ledger's pull requests whose branches are pushed from other clones."""

import pytest

from support.branches import land, start
from support.pulls import PAGE, RETRY, TRY, before_the_close, pull, push, withheld
from support.team import Origin
from tipstaff.act.trunk import TrunkCopies
from tipstaff.errors import Unavailable


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path / "shop.git")
    start(origin.person)
    pull(origin.person, 1, TRY), pull(origin.person, 2, TRY | {"more": "work\n"})
    origin.person.git("push", "--quiet", "--all", "origin")
    return origin


def clone(origin, monkeypatch, *options, **fields):
    service = origin.clone("service", *options)
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    monkeypatch.chdir(service.root)
    service.task("t-1")
    pull(service, 1, **fields), pull(service, 2)
    return service


def push_from_afar(origin, number, files):
    push(origin.person, f"agent/t-1/{number}", files)
    origin.person.git("push", "--quiet", "--all", "origin")


@pytest.mark.parametrize("options", [(), ("--single-branch",), ("--origin=upstream",)])
def test_the_plan_goes_by_the_remotes_branches(origin, monkeypatch, options):
    service = clone(origin, monkeypatch, *options)
    push_from_afar(origin, 1, PAGE)
    assert service.cycle(0, apply=False) == []
    push_from_afar(origin, 2, PAGE)
    assert service.cycle(0) == ["done close_pr #1"]


def test_a_push_from_afar_after_the_plan_is_seen(origin, monkeypatch):
    service = clone(origin, monkeypatch)
    before_the_close(monkeypatch, lambda: push_from_afar(origin, 1, PAGE))
    assert "2 commits not landed" in withheld(service)


def test_a_remotes_commit_after_the_head_that_landed_keeps_it_open(origin, monkeypatch):
    land(origin.person, "agent/t-1/1")
    origin.push({})
    service = clone(origin, monkeypatch, head=origin.person.git("rev-parse", "agent/t-1/1"))
    service.git("branch", "agent/t-1/1", "origin/agent/t-1/1")
    assert service.cycle(0, apply=False) == ["planned close_pr #1"]
    push_from_afar(origin, 1, RETRY)
    assert service.cycle(0) == []


def test_copies_that_have_parted_cannot_be_judged(origin, monkeypatch):
    service = clone(origin, monkeypatch)
    push(service, "agent/t-1/1", {"more": "work\n"})
    push_from_afar(origin, 1, PAGE)
    assert "differs here and on a remote" in withheld(service)


def test_branches_that_cannot_be_fetched_are_not_closed(origin, monkeypatch):
    def fail(*_):
        raise Unavailable("the remote hung up")

    service = clone(origin, monkeypatch)
    monkeypatch.setattr(TrunkCopies, "fetch", fail)
    assert "could not be fetched: the remote hung up" in withheld(service)


def test_branches_that_the_remote_lacks_too_are_closed_by_the_ledger(origin, monkeypatch):
    origin.person.git("push", "--quiet", "--delete", "origin", "agent/t-1/1", "agent/t-1/2")
    assert clone(origin, monkeypatch).cycle(0) == ["done close_pr #1"]
