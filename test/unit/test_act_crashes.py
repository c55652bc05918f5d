"""Kills a cycle at each of its steps. Also run on PostgreSQL."""

import itertools
import multiprocessing
import os
import signal
from collections import Counter

import pytest

from tipstaff.act import commands
from tipstaff.store.store import Store


def _die_at(fleet, step):
    """A step is the moment before or after any write to the store, or any command."""
    steps = itertools.count()

    def mortal(function):
        def call(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            result = function(*arguments, **options)
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return call

    Store.record = mortal(Store.record)
    commands.run_program = mortal(commands.run_program)
    fleet.cycle()


def killed_at_every_step(fleet, story):
    """Tells the story anew, kills its cycle, and runs the next one; once for each step."""
    for step in itertools.count():
        with fleet.store() as store:
            store.database.change("DELETE FROM tipstaff_events", [()])
            store.database.change("DELETE FROM tipstaff_summaries", [()])
        for trace in fleet.root.glob("ran.*"):
            trace.unlink()
        story()
        fleet.save()
        process = multiprocessing.get_context("fork").Process(target=_die_at, args=(fleet, step))
        process.start()
        process.join()
        if process.exitcode == 0:
            assert step > 10
            return
        assert process.exitcode == -signal.SIGKILL
        fleet.cycle()
        assert "pending" not in {entry.status for entry in fleet.audit()}
        yield step


def changes(fleet):
    with fleet.store() as store:
        events = [store._decode(line) for line in store.export()]
    ours = (event for event in events if event.get("actor") == "tipstaff")
    return Counter(
        (e["event"], e.get("task") or e.get("agent") or e.get("number"), e.get("state")) for e in ours
    )


@pytest.mark.parametrize("by_command", [False, True])
def test_each_intervention_happens_exactly_once(fleet, by_command):
    def story():
        fleet.workers("w1")
        fleet.burning("t-1", "w1")
        fleet.task("t-2", "completed")
        fleet.pull(1, "t-2")

    fleet.configure(commands={"stop_task": ["mktemp", "ran.XXXX"]} if by_command else {})
    expected = [("agent.held", "w1", None), ("task.state", "t-1", "stopped"), ("pr.closed", 1, None)]
    for step in killed_at_every_step(fleet, story):
        assert changes(fleet) == Counter(expected), step
        stands = {entry.action: entry.status for entry in fleet.audit() if entry.took_effect}
        assert sorted(stands) == ["close_pr", "hold_agent", "stop_task"], step
        runs = len(list(fleet.root.glob("ran.*")))
        assert runs == by_command if stands["stop_task"] == "done" else runs <= 1, step


def test_a_redeploy_never_runs_twice_and_never_strands_the_fleet_in_silence(fleet):
    def story():
        fleet.workers("w1", "w2")
        fleet.add("project.registered", 9000, project="shop")
        fleet.task("healthy-1", owner="w2")
        fleet.in_review("t-1", "w1", ago=5)

    fleet.policy("act: {redeploy_command: [mktemp, ran.XXXX]}\njudgement: {semantic_reviews_for_redeploy: 1}")
    cut_off = 0
    for step in killed_at_every_step(fleet, story):
        assert len(list(fleet.root.glob("ran.*"))) <= 1, step
        if [entry.status for entry in fleet.audit("redeploy")] == ["unknown"]:
            cut_off += 1
            assert set(fleet.holds()) == {"w1", "w2", "shop"}, step
            assert "tipstaff act undo" in fleet.outcome.actions[0].obstacle, step
            fleet.undo(fleet.audit("pause_fleet")[0].id)
        assert set(fleet.holds()) <= {"w1"}, step
        assert fleet.states() == {"healthy-1": "running", "t-1": "stopped"}, step
    assert cut_off
