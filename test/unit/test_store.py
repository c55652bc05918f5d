"""Also run on PostgreSQL, by the tests of the services."""

import json
import multiprocessing
import random
import sys
from datetime import UTC, datetime

import pytest

from tipstaff.demo.ledger import bad_day
from tipstaff.errors import Unavailable
from tipstaff.model.events import new_event
from tipstaff.store import store as store_module
from tipstaff.store.rows import row_of

TS = "2026-06-01T10:00:00Z"


def lines(*events):
    return "".join(json.dumps({"ts": TS, **event}) + "\n" for event in events)


def state(name, **fields):
    return {"event": "task.state", "task": "t-1", "state": name, **fields}


def test_the_same_id_or_the_same_content_is_one_event(fleet):
    reordered = {"state": "open", "task": "t-1", "event": "task.state", "ts": "2026-06-01T12:00:00+02:00"}
    text = lines(state("open"), reordered, state("running", id="a"), state("failed", id="a"))
    assert fleet.run("ledger", "import", "-", "--json", stdin=text).rows == [{"imported": 2, "duplicates": 2}]
    assert fleet.states() == {"t-1": "running"}


def test_equal_times_keep_their_order_of_arrival_through_an_export(fleet):
    order = ["running", "failed", "blocked", "claimed", "waiting"]
    fleet.run("ledger", "import", "-", stdin=lines(*map(state, order)), expect=0)
    assert fleet.states() == {"t-1": "waiting"}
    assert [row["state"] for row in fleet.run("ledger", "export").rows] == order


def test_a_late_event_takes_its_place_in_time(fleet):
    fleet.record("task.state", task="t-1", state="completed")
    fleet.task("t-1", "running")
    fleet.save()
    assert fleet.states() == {"t-1": "completed"}


def test_an_import_that_fails_half_way_leaves_nothing(fleet):
    def rows():
        yield from (row_of(new_event("task.created", fleet.now(), task=f"t-{n}")) for n in range(1200))
        raise KeyboardInterrupt

    with fleet.store() as store, pytest.raises(KeyboardInterrupt):
        store.append(rows())
    assert fleet.run("ledger", "export", expect=0).out == ""


def test_any_text_is_kept_as_it_is(fleet):
    task, title = "'); DROP TABLE tipstaff_events; -- %s ? é", "nul \0 escape \x1b[2J 🙂"
    fleet.run("ledger", "import", "-", stdin=lines({"event": "task.created", "task": task, "title": title}))
    (row,) = fleet.run("tasks", "--json", expect=0).rows
    assert (row["id"], row["title"]) == (task, title)
    assert "\x1b" not in fleet.run("tasks", "show", task, expect=0).out


@pytest.mark.parametrize("seed", range(5))
def test_the_order_and_grouping_of_imports_do_not_matter(fleet, seed):
    # Only equal times depend on arrival, so these events differ by a microsecond each.
    events = bad_day(datetime(2026, 6, 1, 12, tzinfo=UTC))
    rows = [row_of(event | {"ts": f"{event['ts'][:-7]}{n:06}Z"}) for n, event in enumerate(events)]
    chance = random.Random(seed)
    shuffled = chance.sample(rows * 2, 2 * len(rows))
    with fleet.store() as store:
        while shuffled:
            store.append([shuffled.pop() for _ in range(min(len(shuffled), chance.randint(1, 40)))])
    scrambled = fleet.doctor(expect=10).rows
    with fleet.store() as store:
        store.database.change("DELETE FROM tipstaff_events", [()])
        store.database.change("DELETE FROM tipstaff_summaries", [()])
        store.append(rows)
    assert scrambled == fleet.doctor(expect=10).rows


def _write_events(fleet, writer):
    for number in range(15):
        with fleet.store() as store:
            store.record(
                "usage.recorded", task="t-1", input_tokens=1, output_tokens=0, id=f"{writer}.{number}"
            )
    sys.exit(0)


def test_many_writers_lose_nothing_even_as_the_store_is_made(fleet):
    fork = multiprocessing.get_context("fork")
    writers = [fork.Process(target=_write_events, args=(fleet, writer)) for writer in range(16)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 16
    with fleet.store() as store:
        assert [task.tokens for task in store.tasks()] == [16 * 15]


def test_summaries_of_another_release_are_not_believed(fleet, monkeypatch):
    fleet.task("t-1")
    fleet.save()
    with fleet.store() as store:
        store.database.change("UPDATE tipstaff_summaries SET summary = ?", [(b"another layout",)])
    monkeypatch.setattr(store_module, "SUMMARY_VERSION", store_module.SUMMARY_VERSION + 1)
    assert fleet.states() == {"t-1": "running"}
    fleet.record("task.created", task="t-2")
    assert fleet.states() == {"t-1": "running", "t-2": "open"}


def test_a_newer_format_is_refused_and_left_alone(fleet):
    with fleet.store() as store:
        store.database.change("UPDATE tipstaff_versions SET version = 99 WHERE name = 'schema'", [()])
    with pytest.raises(Unavailable, match="has format 99"):
        fleet.store()
    assert "upgrade tipstaff" in fleet.doctor(expect=12).out


def test_a_missing_table_is_damage(fleet):
    with fleet.store() as store:
        store.database.change("DROP TABLE tipstaff_events", [()])
    assert "damaged" in fleet.doctor(expect=12).out
    assert "damaged" in fleet.run("ledger", "record", "task.created", "task=t-1", expect=12).err
