"""The databases of opencode 2: where they are, and what counts in them."""

import sqlite3
from contextlib import closing

import pytest

from support.agent_logs import opencode_answer, opencode_session, spent
from support.opencode_2 import add_messages, add_session, answer, message, tool
from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.model.session import EDIT, FAILED, INTERRUPTED, OK, PENDING, RUN
from tipstaff.views.usage import usage_rows


@pytest.fixture
def database(home):
    return home / ".local/share/opencode/opencode.db"


def test_what_only_the_total_holds_counts_and_a_forks_history_does_not(repo, database):
    history = answer(10, input=100), message("compaction", 11, tokens={"input": 20})
    add_session(database, repo.root, "top", *history, total=123)
    add_session(database, repo.root, "sub", answer(20, input=4), at=15, total=4, parent="top")
    add_session(database, repo.root, "fork", *history, answer(50, input=7), at=40, total=9, fork_of="top")
    add_session(database, "/elsewhere", "theirs", answer(60, input=5000), at=55, total=5000)
    assert spent(repo, "session") == {"top": 127, "fork": 9}
    assert spent(repo, "model") == {"gpt-5.4": 136}


def test_a_total_that_grows_without_a_message_is_read_again(repo, database):
    add_session(database, repo.root, "top", answer(10, input=100), total=100)
    assert spent(repo, "session") == {"top": 100}
    with closing(sqlite3.connect(database)) as open_one, open_one:
        open_one.execute("UPDATE session_v2 SET tokens_input = 130")
    assert spent(repo, "session") == {"top": 130}


def test_a_migrated_session_counts_once_whichever_version_went_on_with_it(repo, database):
    opencode_session(
        database, repo.root, "both", opencode_answer(10, input=100), opencode_answer(30, input=3)
    )
    opencode_session(database, repo.root, "not-migrated", opencode_answer(40, input=7), at=35)
    with closing(sqlite3.connect(database)) as open_one:
        [first] = open_one.execute("SELECT min(id) FROM message").fetchone()
    copy = answer(10, tool("bash", {"command": "ls"}), input=100) | {"id": first}
    add_session(database, repo.root, "both", copy, answer(20, input=20), total=120)
    assert spent(repo, "session") == {"both": 123, "not-migrated": 7}
    assert [session.steps for session in read_transcript(str(database))] == [(), ()], "the copy was read"


def test_a_database_in_use_gives_what_is_committed(repo, database):
    add_session(database, repo.root, "top", answer(10, input=100))
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        add_messages(writer, "top", answer(20, input=20))
        writer.execute("BEGIN IMMEDIATE")
        add_messages(writer, "top", answer(30, input=3))
        assert spent(repo, "session") == {"top": 120}
        writer.execute("COMMIT")
        assert spent(repo, "session") == {"top": 123}
    assert spent(repo, "session") == {"top": 123}
    assert [path.name for path in database.parent.iterdir()] == ["opencode.db"]


@pytest.mark.parametrize("named", ["relative.json", "{home}/any name", "opencode.db"])
def test_every_channels_database_is_read_and_the_one_that_the_variable_names(
    repo, home, database, monkeypatch, named
):
    named = named.format(home=home)
    monkeypatch.setenv("OPENCODE_DB", named)
    add_session(database.with_name("opencode-dev.db"), repo.root, "dev", answer(10, input=1))
    add_session(database.parent / named, repo.root, "named", answer(20, input=2), at=15)
    assert spent(repo, "session") == {"dev": 1, "named": 2}


def test_a_local_model_costs_nothing(repo, database):
    add_session(database, repo.root, "top", answer(10, provider="ollama", input=10**6), total=2 * 10**6)
    [row] = usage_rows(repo.context(), "session")
    assert (row.tokens, row.usd, row.unpriced_tokens) == (2 * 10**6, 0, 0)


def test_how_calls_ended(repo, database):
    def in_background(job):
        return tool("shell", {"command": "make"}, "Moved.", metadata={"status": "running", "shellID": job})

    calls = [
        tool("shell", {"command": "make"}, "no rule\n", "Exited with code 2", metadata={"exit": 2}),
        tool("shell", {"command": "grep a b"}, "(no output)", "Exited with code 1", metadata={"exit": 1}),
        tool("edit", {"path": "a.py"}, status="error", error={"type": "tool.execution", "message": "no"}),
        tool("shell", {"command": "make"}, status="error", error={"type": "aborted", "message": "stopped"}),
        in_background("one"),
        in_background("two"),
    ]
    told = '<shell id="one" command="make">\nno rule\n\n\nExited with code 2\n</shell>'
    ending = message("synthetic", 20, text=told, metadata={"shellID": "one", "exit": 2})
    add_session(database, repo.root, "top", answer(10, *calls, input=1), ending)
    [session] = read_transcript(str(database))
    assert [(step.action, step.outcome) for step in session.steps] == [
        (RUN, FAILED),
        (RUN, OK),
        (EDIT, FAILED),
        (RUN, INTERRUPTED),
        (RUN, FAILED),
        (RUN, PENDING),
    ]
    assert session.steps[0].error == session.steps[4].error
    assert session.steps[2].files
