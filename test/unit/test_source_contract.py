"""What holds for every source in the registry. A new source needs a module in `support/samples`."""

import importlib
import pickle
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.loopback import Reply
from support.pack import REGISTRY
from tipstaff.errors import EXIT_CRASH, Refused
from tipstaff.model.work import STATES
from tipstaff.records.sources import read_sources
from tipstaff.views.sources import source_rows

SOURCES = REGISTRY.sources


def every_source(condition=lambda spec: True):
    return pytest.mark.parametrize("name", [name for name, spec in SOURCES.items() if condition(spec)])


@pytest.fixture
def sample(name, repo, home, monkeypatch):
    with contextmanager(importlib.import_module(f"support.samples.{name}").sample)(repo, home) as holder:
        for variable, value in getattr(holder, "environment", {}).items():
            monkeypatch.setenv(variable, value)
        yield holder


def row_of(name, context):
    rows = {row.source: row for row in source_rows(context)}
    assert [note.message for note in context.notes if note.exit_code == EXIT_CRASH] == []
    return rows.get(name)


def files(*folders):
    # SQLite keeps its readers' locks in files beside the database.
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    kept = (
        path
        for path in paths
        if not {"tipstaff-cache", ".cache"} & set(path.parts) and path.name[-4:] not in ("-shm", "-wal")
    )
    return {path: path.read_bytes() for path in kept}


def test_where_there_is_no_source_none_has_anything_to_say(repo):
    assert source_rows(repo.context()) == []


@every_source()
def test_it_is_found_with_no_set_up_and_reads_the_same_from_the_cache(name, sample, repo):
    first = row_of(name, repo.context())
    assert [note for note in first.notes if note.level != "INFO"] == []
    assert first.status == "ok" and first.records and first.location
    assert row_of(name, repo.context()).counts == first.counts


@every_source()
def test_reading_it_changes_nothing(name, sample, repo, home):
    before = files(repo.root, home)
    assert row_of(name, repo.context()).records
    assert files(repo.root, home) == before
    assert {request.method for request in getattr(sample, "requests", ())} <= {"GET"}


@every_source(lambda spec: spec.optional)
def test_the_policy_turns_it_off(name, sample, repo):
    repo.policy(f"sources: {{{name}: {{enabled: false}}}}")
    assert row_of(name, repo.context()) is None
    assert getattr(sample, "requests", []) == []


@every_source(lambda spec: spec.optional)
def test_its_absence_is_an_error_where_the_policy_requires_it(name, repo):
    repo.policy(f"sources: {{{name}: {{enabled: true}}}}")
    row = row_of(name, repo.context())
    assert (row.status, [note.level for note in row.notes]) == ("failed", ["ERROR"])


@every_source()
@pytest.mark.parametrize(
    "junk", [b"\x00\xff\xfe\x80 junk {\n" * 20, b'[[1, {"id": null}]]\n'], ids=["bytes", "shape"]
)
def test_damage_is_no_crash_and_does_not_outlive_its_repair(name, sample, repo, junk):
    sound = row_of(name, repo.context())
    if isinstance(sample, Path):
        content = sample.read_bytes()
        sample.write_bytes(junk)
    else:
        sample.fault("", Reply(junk))
    row = row_of(name, repo.context())
    told = row and any(note.level != "INFO" for note in row.notes)
    # An agent's log may hold any row, and one that holds no known row is simply not of this repository.
    # And any text is Markdown: a spec's list then has no boxes.
    assert told or name == "specs" or (SOURCES[name].holds == "sessions" and not (row and row.records))
    if isinstance(sample, Path):
        assert sample.read_bytes() == junk
        sample.write_bytes(content)
        assert row_of(name, repo.context()).counts == sound.counts


@every_source()
def test_it_is_read_only_within_its_reach(name, sample, repo):
    reach = SOURCES[name].reach
    assert (name in [state.name for state in read_sources(repo.context("watch"))]) == (reach == "tree")
    assert row_of(name, repo.context(offline=True)).status == ("skipped" if reach == "network" else "ok")
    assert getattr(sample, "requests", []) == []


@every_source(lambda spec: spec.holds == "work")
def test_its_tasks_are_in_the_models_terms(name, sample, repo):
    (reading,) = (state.reading for state in read_sources(repo.context()) if state.name == name)
    assert reading.tasks
    for task in reading.tasks:
        assert task.id and task.source == name and task.state in STATES
        assert all(time.tzinfo for time in (task.created_at, task.updated_at, task.state_since) if time)
    assert pickle.loads(pickle.dumps(reading.tasks)) == reading.tasks


@every_source(lambda spec: any("url" in key or "command" in key for key in spec.settings))
def test_a_clone_cannot_name_a_url_or_a_command_for_it(name, repo):
    for key in (key for key in SOURCES[name].settings if key.endswith(("url", "command"))):
        repo.policy(f"sources: {{{name}: {{{key}: 'http://127.0.0.1:9'}}}}")
        with pytest.raises(Refused):
            repo.context().trusted(f"sources.{name}.{key}")
