"""An imported audit record is history, and never an order. Also run on PostgreSQL."""

import pytest

from tipstaff.store.redating import mark_of


def intent(number=0, ago=1, **fields):
    usual = {"action_id": f"a{number}", "cycle": "c1", "action": "stop_task", "target": f"t-{number}"}
    usual |= {"kind": "k", "source": "ledger", "details": {"by_command": True, "commands_logged": True}}
    return "judgement.intent", ago, usual | fields


def result(action_id="a0", status="done", **fields):
    return "judgement.result", 0, {"action_id": action_id, "status": status} | fields


def left(fleet):
    fleet.cycle(apply=False)
    return fleet.outcome.actions_left


@pytest.mark.parametrize("by_person", [False, True])
def test_an_imported_intent_is_never_carried_out(fleet, by_person):
    fleet.task("t-0")
    fleet.task("t-1")
    begun = {"action_id": "a0", "action": "stop_task", "target": "t-0", "stage": "succeeded"}
    fleet.feed(intent(by_person=by_person), ("judgement.command", 0, begun))
    fields = "action_id=a1 cycle=c action=stop_task target=t-1 kind=k source=ledger"
    assert fleet.command("ledger", "record", "judgement.intent", *fields.split()) == 0
    assert fleet.cycle(0) == []
    assert set(fleet.states().values()) == {"running"}
    assert [(entry.imported, entry.status) for entry in fleet.audit()] == [(True, "pending")] * 2
    fleet.spend("t-0", 300_000)
    assert fleet.cycle(0) == ["done stop_task t-0"]


@pytest.mark.parametrize("ahead", [5, 30 * 60, 600_000])
def test_one_dated_in_the_future_spends_no_budget_now_or_then(fleet, ahead):
    fleet.configure(max_actions_per_hour=1)
    fleet.feed(intent(ago=-ahead))
    for number, minutes in enumerate((0, max(ahead + 1, 61)), 1):
        fleet.wait(minutes)
        fleet.burning(f"t-{number}")
        assert fleet.cycle(0) == [f"done stop_task t-{number}"]


def test_no_import_gives_budget_back_or_changes_our_own_record(fleet):
    fleet.burning("t-9")
    fleet.cycle(0)
    (ours,) = fleet.audit()
    fleet.feed(intent())
    assert left(fleet) == 18
    with fleet.store() as store:
        marks = [mark_of(event) for event in store.named("judgement.intent")]
    fleet.feed(
        result("a0", "noop"),
        result(ours.id, "noop"),
        intent(action_id=ours.id, by_person=True, ago=0),
        intent(1, ago=0, action="start_task", reverses=ours.id, by_person=True),
        result("a1"),
        ("judgement.reversed", 0, {"action_id": ours.id}),
        ("judgement.redated", 500, {"stream": "event/judgement.intent", "events": marks}),
    )
    assert left(fleet) == 18
    assert ours in fleet.audit()


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "close_pr", "target": "abc"},
        {"action": "reopen_pr", "target": "#²"},
        {"action": "format_disk"},
        {"target": ""},
        {"target": "a\0b"},
        {"source": "nowhere"},
        {"details": {"state": "asleep"}},
        {"details": {"tag": ["x"], "read": 5}},
        {"details": {"checkout": "/"}},
        {"kind": "failed_dependency_deadlock", "evidence": {"dependencies": 7}},
        {"action": "pause_fleet", "details": {"for_redeploy": True, "agents": [["w1"]]}},
        {"action": "pause_fleet", "details": {"for_redeploy": True, "tasks": [["t-0", "ledger", "?", ""]]}},
        {"action": "pause_fleet", "details": {"for_redeploy": True, "agents": [["w1", "nowhere"]]}},
        {"action": "resume_fleet", "details": {"kept": "all"}},
        {"action": "redeploy", "reverses": "a0"},
    ],
)
def test_a_malformed_one_never_crashes_anything(fleet, fields):
    fleet.task("t-0", "stopped")
    fleet.burning("t-9")
    fleet.feed(
        intent(**fields),
        result(),
        intent(1, **fields),
        ("judgement.redated", 0, {"stream": "pr/abc", "events": 5}),
        ("judgement.redated", 0, {"stream": "agent", "events": [{}]}),
    )
    assert "done stop_task t-9" in fleet.cycle()
    for entry in fleet.audit():
        fleet.undo(entry.id)
    assert fleet.command("act", "status") == fleet.command("act", "log") == 0


def test_a_moved_store_keeps_its_history_its_budget_and_its_releases(fleet):
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    fleet.burning("t-2")
    fleet.cycle(0)
    fleet.undo(fleet.audit()[-1].id)
    with fleet.store() as store:
        export = list(store.export())
        store.database.change("DELETE FROM tipstaff_events", [()])
        store.database.change("DELETE FROM tipstaff_summaries", [()])
    assert fleet.command("ledger", "import", str(fleet.write("../export.jsonl", "\n".join(export)))) == 0
    with fleet.store() as store:
        assert list(store.export()) == export
    assert left(fleet) == 17
    fleet.wait(61)
    assert fleet.cycle(0) == ["done resume_agent w1"]
    assert fleet.undo(fleet.audit("stop_task")[0].id) == ["done start_task t-1"]
