"""A seeded share of the fleet simulation; `make bench` runs 80 days of it. Also run on PostgreSQL."""

import pytest

from support.simulation import simulate

VERBS = {"stop_task", "start_task", "hold_agent", "resume_agent", "pause_fleet", "close_pr"}


@pytest.mark.parametrize("seed", range(3))
def test_no_promise_is_broken(fleet, seed):
    entries, tally = simulate(fleet, seed, days=4)
    assert {entry.action for entry in entries} >= VERBS
    assert "failed" in {entry.status for entry in entries}
    assert all(tally[what] for what in ("closed: held whole", "closed: redone", "retries due"))
