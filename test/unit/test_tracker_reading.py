import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, strategies as st

from tipstaff.adapters.trackers import beads, taskmaster
from tipstaff.adapters.trackers.backlog.files import parse_card
from tipstaff.adapters.trackers.taskmaster import TaskFile
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.records.work import load_work

BEADS = ".beads/issues.jsonl"
TASKMASTER = ".taskmaster/tasks/tasks.json"
WHEN = datetime(2026, 4, 21, 4, 30, tzinfo=UTC)


def bead(name, **fields):
    return json.dumps({"id": name, "status": "open", "updated_at": "2026-04-21T04:30:00Z"} | fields) + "\n"


def card(name, *lines):
    return "\n".join(["---", f"id: {name}", "status: To Do", *lines, "---", ""])


def work(repo):
    return load_work(repo.context())


SAMPLES = {
    BEADS: bead("a-1", title="Café", status="in_progress", dependencies=[{"depends_on_id": "a-2"}]),
    "backlog/tasks/task-1 - Café.md": "---\nid: task-1\ntitle: Café\nstatus: In Progress\n"
    "updated_date: 2026-04-21 04:30\ndependencies:\n  - task-2\n---\n",
    TASKMASTER: '{"tasks": [\n{"id": 1, "title": "Café", "status": "in-progress", "dependencies": [2],\n'
    '"updatedAt": "2026-04-21T04:30:00.000Z"}]}\n',
}
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: f"\n{text}\n\n".encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(repo, way):
    for path, text in SAMPLES.items():
        repo.write(path, SAVED_AS[way](text))
    found = work(repo)
    assert not found.broken
    assert {(t.title, t.state, t.updated_at) for t in found.tasks.values()} == {("Café", "running", WHEN)}
    assert {t.id: t.depends_on for t in found.tasks.values()} == {
        "a-1": ("a-2",),
        "task-1": ("task-2",),
        "master/1": ("master/2",),
    }


def test_beads_statuses_become_our_states(repo):
    states = {
        "open": "open", "pinned": "open", "in_progress": "running", "hooked": "running", "blocked": "blocked",
        "deferred": "stopped", "closed": "completed", "tombstone": "cancelled", "ＣＬＯＳＥＤ": "completed",
        "triage": "unknown",
    }  # fmt: skip
    repo.write(BEADS, "".join(bead(status, status=status, close_reason="error") for status in states))
    assert {task.id: task.state for task in work(repo).tasks.values()} == states


def test_beads_rows_that_are_no_tasks_are_passed_over(repo):
    rows = [bead("a-1"), bead("a-2", ephemeral=True), '{"_type":"memory","key":"k"}\n', '{"_schema":"1"}\n']
    repo.write(BEADS, "".join(rows))
    found = work(repo)
    assert (list(found.tasks), found.other_ids, found.broken) == (["a-1"], {"a-2"}, [])


@pytest.mark.parametrize(
    "spelling", ["2026-04-20T21:30:00.000000123-07:00", "2026-04-21T04:30:00", "2026-04-21 04:30"]
)
def test_beads_times(repo, spelling):
    repo.write(BEADS, bead("a-1", updated_at=spelling))
    assert work(repo).tasks["a-1"].updated_at == WHEN


def test_beads_keys_and_link_types_in_any_spelling(repo):
    links = [{"depends_on_id": "a-2", "type": " Blocks"}, {"depends_on_id": "a-3", "type": "parent_child"}]
    repo.write(
        BEADS, bead("a-1", dependencies=links) + bead("a-2", status="closed").replace("status", "Status")
    )
    first, second = work(repo).tasks.values()
    assert (first.depends_on, first.parent, second.state) == (("a-2",), "a-3", "completed")


def test_line_numbers_hold_across_a_long_export(repo):
    rows = [bead(f"a-{number}") for number in range(1, 3001)]
    rows[999], rows[1999], rows[2499] = "\n", "{\n", bead("a-2500", updated_at="9999-12-31T23:59:59-12:00")
    repo.write(BEADS, "".join(rows))
    found = work(repo)
    assert len(found.tasks) == 2998
    assert all(task.id == f"a-{task.line}" for task in found.tasks.values())
    assert [broken.line for broken in found.broken] == [2000, 2500]


def test_an_overlong_line_is_refused(repo, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", limits.MEGABYTE)
    repo.write(BEADS, bead("a-1") + bead("a-2", title="x" * 2 * limits.MEGABYTE))
    found = work(repo)
    assert [(b.line, b.cause) for b in found.broken] == [(2, "the line is larger than the limit of 1 MB")]
    assert found.partial == {"beads"}


def test_backlog_folders_settle_the_state(repo):
    repo.write("backlog/tasks/task-1.md", card("task-1"))
    repo.write("backlog/tasks/deep/task-1.1.md", card("task-1.1").replace("To Do", "Won't Do"))
    repo.write("backlog/completed/task-2.md", card("task-2").replace("To Do", "Shipped"))
    repo.write("backlog/archive/tasks/task-3.md", card("task-3").replace("To Do", "Done"))
    repo.write("backlog/archive/tasks/task-1.md", card("task-1"))
    repo.write("backlog/drafts/draft-1.md", card("draft-1"))
    tasks = work(repo).tasks
    assert {task.id: task.state for task in tasks.values()} == {
        "task-1": "open",
        "task-1.1": "cancelled",
        "task-2": "completed",
        "task-3": "completed",
        "task-1 (archived)": "cancelled",
    }
    assert tasks["task-1.1"].parent == "task-1"


def test_backlog_is_found_where_its_root_configuration_puts_it(repo):
    repo.write("backlog.config.yml", 'backlog_directory: "docs/plan"\ntask_prefix: web\n')
    repo.write("docs/plan/tasks/web-1.md", card("WEB-1", "dependencies: [task-1]"))
    assert work(repo).tasks["WEB-1"].depends_on == ("WEB-1",)


def test_a_backlog_task_without_dates_takes_its_last_commit(repo):
    repo.write("backlog/tasks/task-1.md", card("task-1"))
    repo.commit(at=WHEN.isoformat())
    repo.write("backlog/tasks/task-2.md", card("task-2"))
    repo.commit(at=(WHEN + timedelta(1)).isoformat())
    dated = [(task.updated_at, task.time_source) for task in work(repo).tasks.values()]
    assert dated == [(WHEN, "git"), (WHEN + timedelta(1), "git")]


def test_the_cache_sees_an_edit_that_keeps_size_and_time(repo):
    file = repo.write("backlog/tasks/task-1.md", card("task-1", "title: Old"))
    before = file.stat()
    assert work(repo).tasks["task-1"].title == "Old"
    file.write_text(card("task-1", "title: New"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert work(repo).tasks["task-1"].title == "New"


def test_task_master_numbers_stay_as_written(repo):
    repo.write(TASKMASTER, '{"tasks": [{"id": 1.0, "dependencies": [2.0, 2.10, 2.1]}]}')
    assert work(repo).tasks["master/1"].depends_on == ("master/2", "master/2.10", "master/2.1")


def test_task_master_times_survive_its_rewriting_and_a_merge(repo):
    def save(day, first, second):
        tasks = [{"id": 1, "status": "in-progress"} | first, {"id": 2, "status": "pending"} | second]
        repo.write(TASKMASTER, json.dumps({"master": {"tasks": tasks}}, indent=1))
        repo.commit(at=(WHEN + timedelta(day)).isoformat())

    save(0, {}, {})
    repo.git("switch", "--create", "side")
    save(1, {}, {"status": "review"})
    repo.git("switch", "main")
    save(2, {"id": "1", "parentId": "undefined", "description": "", "subtasks": []}, {})
    repo.git("merge", "side")
    for _ in ("cold", "warm"):
        assert [task.updated_at for task in work(repo).tasks.values()] == [WHEN, WHEN + timedelta(1)]


def test_a_trunk_commit_publishes_the_task_that_its_subject_declares(repo):
    repo.write(BEADS, "".join(map(bead, ["bd-7v", "bd-7vk", "bd-undone", "bd-filed", "bd-body", "bd-side"])))
    for name in ("BACK-22", "BACK-222", "BACK-222.1", "BACK-8"):
        repo.write(f"backlog/tasks/{name}.md", card(name))
    repo.write(TASKMASTER, '{"api": {"tasks": [{"id": 1, "subtasks": [{"id": 2}]}]}}')
    repo.commit("Plan (bd-filed)")
    subjects = [
        "fix(bd-7vk): Search", "BACK-222.1 - Login", "task-8: Export", "Merge branch 'tm/api/task-1-2-slug'",
        "Add a cache (bd-undone)", 'Revert "Add a cache (bd-undone)"', "Tidy\n\nFound in bd-body",
    ]  # fmt: skip
    for number, subject in enumerate(subjects):
        repo.write("code.txt", str(number))
        repo.commit(subject, at=WHEN.isoformat())
    repo.git("switch", "--create", "side")
    repo.write("code.txt", "side")
    repo.commit("Begin (bd-side)")
    for _ in ("cold", "warm"):
        published = {task.id: task.published_at for task in work(repo).tasks.values() if task.published_at}
        assert published == dict.fromkeys(["bd-7vk", "BACK-222.1", "BACK-8", "api/1.2"], WHEN)


_KEYS = ["id", "status", "title", "tasks", "subtasks", "dependencies", "depends_on_id", "type", "updated_at"]
_SCALARS = (
    st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["", "1.1", "blocks", "2026-01-01"])
)
_OBJECTS = st.dictionaries(
    st.sampled_from([*_KEYS, "updatedAt", "updated_date", "ephemeral", "comments"]),
    st.recursive(_SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(st.sampled_from(_KEYS), v)),
)


def test_an_entry_of_any_shape_is_read_or_reported(repo):
    context = repo.context()

    @given(_OBJECTS)
    def check(entry):
        repo.write(BEADS, json.dumps(entry))
        repo.write(TASKMASTER, json.dumps({"tasks": [entry]}))
        for tracker in (beads, taskmaster):
            reading = tracker.detect(context).load(context.tree)
            assert reading.tasks or reading.broken or reading.other_ids

    check()


@pytest.mark.parametrize(
    ("parse", "text", "line"),
    [
        (TaskFile, "[]", 1),
        (TaskFile, '{"notes": 1}', 1),
        (TaskFile, '{"tasks": [\n{"id": 1}\n', 2),
        (TaskFile, '{"a":' * 100_000, 1),
        (parse_card, card("task-1", "dependencies: [[task-2]]"), 4),
        (parse_card, "---\nid: task-1\n", 1),
    ],
    ids=["list", "no tasks", "cut short", "deep", "nested links", "unclosed"],
)
def test_what_cannot_be_read_names_its_line(parse, text, line):
    with pytest.raises(ParseError) as raised:
        parse(text.encode())
    assert raised.value.line == line
