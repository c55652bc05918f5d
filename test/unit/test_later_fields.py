"""A field or an event that an earlier release did not know may hold any JSON, and breaks nothing."""

import ast
import hashlib
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, strategies as st

from support.sandbox import NOW, PROJECT, Sandbox
from tipstaff.model.audit import Facts
from tipstaff.model.budgets import SpendTotal
from tipstaff.model.events import FIELDS, LATER_FIELDS, fields_from_arguments, readable_event, typed_event
from tipstaff.model.times import parse_time
from tipstaff.store.guard_records import GuardIntervention
from tipstaff.store.importing import add_lines, checked_lines
from tipstaff.store.opening import open_store
from tipstaff.store.rows import micros_of, stream_of

STORED = Path(__file__).with_name("stored")
AT = "2026-06-01T11:00:00Z"
VALID = {
    "id": "x",
    "text": "x",
    "count": 1,
    "flag": True,
    "time": AT,
    "scores": {"a": 1},
    "list": ["a", "b"],
    "any": "a",
}
ODD = [None, "", "x\0y", "-1", "nan", True, -1, 1e300, 10**30, [], [None, 1], [["a"], {}], {}, {"sha": [1]}]
COMMANDS = [
    "doctor", "doctor --format html", "status", "tasks --all", "tasks show x", "branches", "sessions",
    "usage", "usage --by branch", "sources", "act", "act log", "act status", "judge audit", "guard",
    "ledger export", "episode start",
]  # fmt: skip


def store_as_the_first_release(store, events):
    """It checked `FIELDS`, and took the identity from all the rest, unread."""
    rows = []
    for event in map(typed_event, events):
        micros = micros_of(parse_time(event["ts"]))
        content = msgspec.json.encode(event | {"ts": micros}, order="sorted")
        content = f"id {event['id']}".encode() if event.get("id") else content
        identity = hashlib.blake2b(content, digest_size=16).digest()
        rows.append((identity, stream_of(event), micros, msgspec.json.encode(event).decode()))
    store.append(rows)


def imported(store, lines):
    with checked_lines(io.BytesIO("\n".join(lines).encode())) as checked_ones:
        return add_lines(store, checked_ones)


def least_event(name):
    required = {field: kind for field, kind in FIELDS.get(name, {}).items() if not field.endswith("?")}
    fields = {field: kind[0] if isinstance(kind, tuple) else VALID[kind] for field, kind in required.items()}
    return {"ts": AT, "event": name, **fields}


def names_that_readers_use():
    """Returns the events and the fields that the source names, so that next year's are tried too."""
    events, fields = set(), set()
    for path in (PROJECT / "tipstaff").rglob("*.py"):
        if "tipstaff.model.events" not in (source := path.read_text()) and path.parent.name != "store":
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Constant) and str(node.value).startswith(
                ("judge.", "judgement.", "session.")
            ):
                events.add(node.value)
            is_get = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get" and node.args
            key = node.args[0] if is_get else node.slice if isinstance(node, ast.Subscript) else None
            if isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isidentifier():
                fields.add(key.value)
    fields |= {field.removesuffix("?") for it in LATER_FIELDS.values() for field in it}
    return sorted({*events, *FIELDS, *LATER_FIELDS}), sorted(fields | {"by_agent", "first_dated"})


EVENTS, NAMES = names_that_readers_use()


def free_fields(event, names):
    fixed = {"ts", "event", "id", *(field.removesuffix("?") for field in FIELDS.get(event["event"], ()))}
    return [name for name in names if name not in fixed]


def test_what_an_import_checks_is_what_the_first_release_checked():
    digest = hashlib.sha256(json.dumps(FIELDS, sort_keys=True).encode()).hexdigest()[:16]
    assert digest == "864ca2b9216e45a5", "a new field or event belongs in LATER_FIELDS"


@pytest.mark.parametrize("release", [1, 2])
def test_a_store_that_a_release_wrote(repo, tmp_path, release):
    with closing(sqlite3.connect(repo.write(".git/tipstaff/ledger.sqlite", b""))) as database:
        database.executescript((STORED / f"own-fields-{release}.sql").read_text())
    with open_store(repo.context()) as store:
        pulls = [(it.head, it.auto_merge) for it in store.pull_requests()]
    expected = [("3f2a9c1d04be" * 3 + "3f2a", True), ("", False), ("1234567", False), ("7654321", True)]
    assert pulls == expected[: 2 + release]
    assert [row for row in repo.doctor().rows if row["level"] == "ERROR"] == []

    export, fresh = repo.run("ledger", "export", expect=0).out, Sandbox(tmp_path / "fresh")
    assert fresh.run("ledger", "import", "-", "--json", stdin=export).rows[0]["imported"] == 9 + release
    assert fresh.run("ledger", "export").out == export
    given_lines = [
        (STORED / it).read_text() for it in ("own-fields.jsonl", "own-fields-later.jsonl")[:release]
    ]
    for place, lines in ((fresh, export), (repo, export), (repo, "".join(given_lines))):
        assert place.run("ledger", "import", "-", "--json", stdin=lines).rows[0]["imported"] == 0


def test_every_command_opens_a_store_with_odd_values_in_every_later_field(repo):
    repo.policy("budgets: {day_usd: 5, task_usd: 5}")
    repo.commit()
    repo.git("switch", "--quiet", "--create", "x")
    spend = {"session": "s", "agent": "claude", "day": AT[:10], "branch": "x", "task_id": "x", "tokens": 1}
    intent = {"action_id": "a", "cycle": "c", "action": "stop_task", "target": "x", "kind": "k"}
    # Whole but for one field, so that the reader gets as far as that field.
    bases = [least_event(name) for name in EVENTS] + [
        least_event("session.spend") | spend,
        least_event("session.intervention")
        | {"session": "s", "agent": "claude", "kind": "ended", "reason": "r"},
        least_event("judgement.intent") | intent,
        least_event("judgement.result") | {"action_id": "a", "status": "done"},
    ]
    events, numbers = [], count(1)
    for base in bases:
        is_whole = len(base) > 2 and base["event"] not in FIELDS
        names = free_fields(
            base, {*NAMES, *SpendTotal.__struct_fields__, *GuardIntervention.__struct_fields__}
        )
        for value in ODD:
            changes = [{name: value} for name in names if is_whole] + [dict.fromkeys(names, value)]
            if base.get("action") == "stop_task":
                changes += [{"details": {name: value}} for name in Facts.__struct_fields__]
            for change in changes:
                own = {name: next(numbers) for name in ("number", "attempt") if name in base}
                own |= {name: f"{next(numbers)}" for name in ("session", "action_id") if name in base}
                events.append(base | own | change)
    with open_store(repo.context(), write=True) as store:
        store_as_the_first_release(store, events)

    for command in COMMANDS:
        done = repo.run(*command.split(), *["--now", NOW] * command.startswith(("doctor", "status")))
        assert done.code in (0, 10, 15) and "crashed" not in done.out + done.err, (command, done.err)
    assert [row["message"] for row in repo.doctor().rows if row["level"] == "ERROR"] == []


JSON = st.recursive(
    st.sampled_from([None, True, False, "yes", "abc", 1])
    | st.integers()
    | st.text()
    | st.floats(-1e300, 1e300),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["sha", "ref", ""]), inner),
    max_leaves=4,
)


@st.composite
def old_events(draw):
    event = least_event(draw(st.sampled_from(sorted(LATER_FIELDS)) | st.sampled_from(EVENTS)))
    later = [field.removesuffix("?") for field in LATER_FIELDS.get(event["event"], ())]
    names = st.sampled_from([*later, "by_agent"]) | st.sampled_from(free_fields(event, NAMES))
    return event | draw(st.dictionaries(names, JSON, max_size=3))


@given(events=st.lists(old_events(), min_size=1, max_size=8))
def test_any_older_store_opens_and_its_export_imports_whole_and_once(repo, events):
    with open_store(repo.context(), write=True) as store:
        store.database.change("DELETE FROM tipstaff_events", [()])
        store_as_the_first_release(store, events)
        before, export = (store.tasks(), store.pull_requests()), list(store.export())
        assert imported(store, export) == 0

        store.database.change("DELETE FROM tipstaff_events", [()])
        assert imported(store, export) == len(export)
        assert imported(store, export) == 0
        assert list(store.export()) == export
        assert (store.tasks(), store.pull_requests()) == before


def test_a_field_that_is_declared_next_year_reaches_readers_in_its_type_or_not_at_all(repo, monkeypatch):
    monkeypatch.setitem(LATER_FIELDS, "deploy.done", {"hosts": "count", "note?": "text"})
    given_fields = [{"hosts": "3", "note": {}}, {"hosts": ["a"]}, {}]
    with open_store(repo.context(), write=True) as store:
        assert imported(store, [json.dumps(least_event("deploy.done") | it) for it in given_fields]) == 3
        assert store.named("deploy.done") == [least_event("deploy.done") | {"hosts": 3}]


def test_act_settles_an_old_intent_whose_notes_on_commands_are_odd(repo):
    repo.policy("act: {enabled: true}")
    repo.commit()
    about = {"action_id": "a", "action": "stop_task", "target": "x"}
    intent = about | {"cycle": "c", "kind": "k", "source": "ledger", "details": {"commands_logged": True}}
    notes = [about | {"stage": "begun"}, {"action_id": "a"}, about | {"stage": []}]
    events = [least_event("task.created"), least_event("judgement.intent") | intent]
    with open_store(repo.context(), write=True) as store:
        store_as_the_first_release(store, events + [least_event("judgement.command") | it for it in notes])
    repo.run("act", "--apply", env={"TIPSTAFF_TRUST": "1"}, expect=0)
    assert repo.run("act", "log", "--json").rows[0]["status"] != "pending"


def test_an_odd_by_agent_names_no_agent():
    assert "by_agent" not in readable_event(least_event("agent.resumed") | {"by_agent": {"name": "w1"}})


def test_an_unread_value_is_a_warning_and_a_bad_checked_one_is_refused(repo):
    lines = [json.dumps(least_event("pr.opened") | it) for it in ({"head": [1]}, {"fork": "maybe"})]
    repo.write("events.jsonl", "\n".join(lines))
    assert (
        "events.jsonl:2: fork must be true or false"
        in repo.run("ledger", "import", "events.jsonl", expect=2).err
    )
    assert "line 1: head must be" in repo.run("ledger", "import", "-", stdin=lines[0], expect=0).err


@pytest.mark.parametrize("usd", ["nan", "inf", "-5"])
def test_spend_that_is_no_amount_hides_no_other(repo, usd):
    repo.policy("budgets: {day_usd: 1}")
    day = f"day={datetime.now(UTC):%F}"
    for session, amount in (("a", usd), ("b", "2")):
        fields = (f"session={session}", "agent=claude", day, "tokens=9", f"usd={amount}")
        repo.run("ledger", "record", "session.spend", *fields, expect=0)
    assert "$2.00" in repo.run("guard", expect=15).out


def test_record_takes_json_for_a_later_field_that_may_be_an_object_or_a_list(repo):
    opened = ("ledger", "record", "pr.opened", "number=1", 'title={"a":1}', "branch=b")
    repo.run(*opened, 'head={"sha":"abcdef1"}', 'auto_merge={"by":"ann"}', expect=0)
    (event,) = repo.run("ledger", "export").rows
    assert (event["head"], event["title"]) == ({"sha": "abcdef1"}, '{"a":1}')
    assert readable_event(event).items() >= {"head": "abcdef1", "auto_merge": True}.items()
    assert "head is not JSON" in repo.run(*opened, "head={sha", expect=2).err
    assert "under sha" in repo.run(*opened, 'head={"ref":"b"}', expect=2).err
    assert fields_from_arguments("judge.verdict", ['co_generators=[{"name":"a"}]'])["co_generators"] == [
        {"name": "a"}
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(r'\ud83d"}', r"\ud83d is half"), (r'\ud83d\ude00 \uDE00 and more"}', r"\uDE00 is half"),
     (r'\ud83d\u0041"}', r"\ud83d is half"), (r"\\ud83d \ud83d\ude00", "not JSON")],
)  # fmt: skip
def test_an_import_names_a_lone_surrogate(repo, text, cause):
    path = repo.write("in.jsonl", f'{{"ts":"{AT}","event":"note","text":"{text}\n')
    assert cause in repo.run("ledger", "import", path, expect=2).err
