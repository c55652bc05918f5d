"""Budgets and stops that several machines share."""

import pytest

from support.live_session import PRICES, LiveSession
from support.sandbox import Sandbox
from support.team import Origin


@pytest.fixture
def machines(server, tmp_path, monkeypatch):
    """Two clones, whose sessions' logs lie where the other does not look."""
    monkeypatch.setenv("TIPSTAFF_STORE", server.new_database())
    sessions, origin = [], Origin(tmp_path / "shop.git", {".ai/repo/policy.yaml": PRICES})
    for name in ("one", "two"):
        clone = origin.clone(name)
        clone.git("switch", "--quiet", "--create", f"{name}/t_1")
        sessions.append(LiveSession(clone.root, tmp_path / f"home-{name}"))
        sessions[-1].branch = f"{name}/t_1"
    clone.run("ledger", "record", "task.state", "task=t_1", "state=running", expect=0)
    return sessions


@pytest.mark.parametrize("scope", ["TASK", "DAY"])
def test_a_budget_holds_across_machines(machines, monkeypatch, scope):
    monkeypatch.setenv(f"TIPSTAFF_BUDGET_{scope}_USD", "1")
    one, two = machines
    for session in (one, two, one):
        session.reply(usd=0.3)
        assert not session.ask().refusal and not session.faults
    two.reply(usd=0.1)
    assert "has spent $1.00" in two.ask().refusal
    assert "has spent $1.00" in one.ask().refusal
    assert len(Sandbox(one.folder).doctor(now=None, expect=0).of("over_budget")) == 1


def test_a_stop_on_one_machine_bites_on_the_other(machines):
    one, two = machines
    assert not one.ask().refusal
    Sandbox(two.folder).run("ledger", "record", "task.state", "task=t_1", "state=stopped", expect=0)
    assert "the task t_1 is stopped" in one.ask().refusal
