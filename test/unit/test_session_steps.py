"""The steps that each agent's log gives, and the commands that show them."""

import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings, strategies as st

from support.agent_logs import (
    Claude,
    codex,
    codex_call,
    codex_header,
    gemini_answer,
    gemini_run,
    opencode_answer,
    time,
    write,
)
from support.sandbox import NOW
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.logs import in_any_folder, read_log
from tipstaff.adapters.agents.registry import agent_named
from tipstaff.adapters.agents.rows import decode_row
from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.records.sessions import load_sessions

PATCH = "*** Begin Patch\n*** Update File: a.py\n-x\n+y\n*** End Patch"
claude = Claude("/repo")


def exited(code, text="", chunk="ab"):
    return f"Chunk ID: {chunk}\nWall time: 0.{code} seconds\nProcess exited with code {code}\nOutput:\n{text}"


def opencode_tool(tool, given, **state):
    return {"type": "tool", "tool": tool, "state": {"status": "completed", "input": given} | state}


ROWS = {
    "claude": [
        claude.user("Mend it."),
        claude.user("<task-notification>done"),
        claude.user("A skill's text.", isMeta=True),
        *claude.call("Bash", {"command": "make", "description": "one"}, "Exit code 2\nno rule", True),
        *claude.call("Bash", {"command": "make", "description": "two"}, "Exit code 2\nno rule", True),
        *claude.call("Edit", {"file_path": "a.py"}, "The user doesn't want to proceed", True),
        {"type": "system", "subtype": "compact_boundary"},
        {"type": "of a later version", "message": 7},
        claude.answer(content=[{"type": "text", "text": "Done."}]),
    ],
    "codex": [
        codex_header("/repo"),
        codex("event_msg", type="user_message", message="Mend it."),
        codex(
            "event_msg",
            type="item_completed",
            item={"type": "UserMessage", "content": [{"text": "Mend it."}]},
        ),
        *codex_call("exec_command", {"cmd": "make", "yield_time_ms": 1}, exited(2, "no rule")),
        *codex_call(
            "exec_command", {"cmd": "make"}, "Chunk ID: c\nProcess running with session ID 9\nOutput:\n"
        ),
        *codex_call("write_stdin", {"session_id": 9}, exited(2, "no rule", "cd")),
        *codex_call("shell", {"command": ["apply_patch", PATCH]}, "aborted by user after 2s"),
        codex("compacted"),
        codex("response_item", type="message", role="assistant", content=[{"text": "Done."}]),
    ],
    "gemini": [
        {"sessionId": "g", "startTime": time(0)},
        {"id": "u0", "type": "user", "content": [{"text": "<session_context>…"}]},
        {"id": "u1", "type": "user", "content": [{"text": "Mend it."}]},
        gemini_answer("m1", calls=[gemini_run("c1", "make")]),
        gemini_answer(
            "m1", calls=[gemini_run("c1", "make", "Output: no rule\nExit Code: 2\nProcess Group PGID: 1")]
        ),
        {"id": "u2", "type": "user", "content": [{"functionResponse": {}}]},
        gemini_answer(
            "m2", calls=[gemini_run("c2", "make", "Output: no rule\nExit Code: 2\nProcess Group PGID: 2")]
        ),
        gemini_answer(
            "m3", calls=[{"name": "replace", "args": {"file_path": "a.py"}, "status": "cancelled"}]
        ),
        *[gemini_answer("m4", content="Done.")] * 2,
    ],
    "opencode": [
        {"info": {"id": "o", "directory": "/repo"}},
        {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Mend it."}]},
        {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Go on.", "synthetic": True}]},
        *[
            opencode_answer(
                parts=[opencode_tool("bash", {"command": "make"}, output="no rule", metadata={"exit": 2})]
            )
        ]
        * 2,
        opencode_answer(
            parts=[
                opencode_tool(
                    "apply_patch", {"patchText": PATCH}, status="error", error="Tool execution aborted"
                )
            ]
        ),
        opencode_answer(parts=[{"type": "text", "text": "Done."}]),
    ],
}


def content_of(agent):
    rows = ROWS[agent]
    if agent == "opencode":
        return json.dumps(rows[0] | {"messages": rows[1:]}, indent=1)
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("agent", ROWS)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
)
def test_the_same_work_gives_the_same_steps_from_every_agent(tmp_path, agent, saved):
    (tmp_path / "log").write_bytes(saved(content_of(agent)))
    [session] = read_transcript(str(tmp_path / "log"))
    steps = [step for step in session.steps if step.kind != "compaction" and step.action != "poll"]
    assert session.agent == agent
    assert [(step.action or step.kind, step.outcome, step.command, step.paths) for step in steps] == [
        ("prompt", "", "", ()),
        *[("run", "failed", "make", ())] * 2,
        ("edit", "interrupted", "", ("…",)),
        ("answer", "", "", ()),
    ]
    assert (steps[1].call, steps[1].result) == (steps[2].call, steps[2].result)
    assert steps[1].reply != steps[2].reply


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_log_that_is_read_row_by_row_gives_what_it_gives_at_once(tmp_path, agent):
    def read(earlier):
        return read_log(agent_named(agent), path, stamp_of(os.stat(path)), earlier, in_any_folder)

    path, log = str(tmp_path / "log.jsonl"), None
    for row in ROWS[agent]:
        write(path, row)
        log = read(log)
        assert log.bookmark.offset
    assert log.steps() and log.steps() == read(None).steps()


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=1),
    max_leaves=2,
)


def _mutated(data, value):
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 7)) == 0:
        return data.draw(_JSON)
    key = data.draw(st.sampled_from(sorted(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = _mutated(data, value[key])
    return changed


@pytest.mark.parametrize("agent", ROWS)
@settings(max_examples=120)
@given(data=st.data())
def test_a_row_of_any_shape_is_read_or_refused_and_never_crashes(agent, data):
    rows = [json.dumps(row).encode() for row in _mutated_rows(data, ROWS[agent])]
    turns, steps = agent_named(agent).turns(), agent_named(agent).steps()
    for line in rows:
        with suppress(ValueError):
            row = decode_row(line, agent_named(agent).row)
            assert all(turn.input >= 0 and turn.id.encode() for turn in turns.read(row, line))
            steps.read(row, turns)


def _mutated_rows(data, rows):
    position = data.draw(st.integers(0, len(rows) - 1))
    return [*rows[:position], _mutated(data, rows[position]), *rows[position + 1 :]]


@pytest.fixture
def looping(repo, home):
    own = Claude(repo.root, "abc-1")
    rows = [row for at in range(3) for row in own.run("TOKEN=PRIVATE make", "PRIVATE error", True, 1000, at)]
    answer = own.answer(at=5, content=[{"type": "text", "text": "PRIVATE answer"}])
    return write(home / ".claude/projects/p/abc-1.jsonl", own.user("PRIVATE prompt"), *rows, answer)


def test_only_a_recent_session_has_steps_and_none_of_its_words_are_stored(repo, home, looping):
    write(looping.with_name("old.jsonl"), *Claude(repo.root, "old").run("ls", at=-86_400))
    assert [(it.id, it.calls, len(it.steps)) for it in load_sessions(repo.context())] == [
        ("abc-1", 3, 5),
        ("old", 1, 0),
    ]
    stored = [path.read_bytes() for path in (home / ".cache/tipstaff").rglob("*") if path.is_file()]
    assert any(b"make" in content for content in stored) and not any(
        b"PRIVATE" in content for content in stored
    )


def test_a_fork_does_not_answer_for_its_parents_steps_nor_a_subagent_twice(repo, looping):
    fork = Claude(repo.root, "fork")
    history = [json.loads(row) | fork.common for row in looping.read_text().splitlines()]
    own = fork.run("ls", at=60)
    subagents = [row | {"agentId": "a1"} for row in fork.run("pwd", at=70)]
    write(looping.with_name("fork.jsonl"), *history, *own, *map(fork.progress, subagents))
    write(looping.with_name("fork") / "subagents/agent-a1.jsonl", *subagents)
    session = load_sessions(repo.context())[0]
    assert (session.id, session.calls) == ("fork", 2)
    assert [(step.actor, step.command) for step in session.steps if step.number] == [
        ("", "ls"),
        ("a1", "pwd"),
    ]


def test_a_log_that_is_in_two_places_gives_its_steps_once(repo, looping):
    write(looping.parent.with_name("copy") / looping.name).write_bytes(looping.read_bytes())
    [session] = load_sessions(repo.context())
    assert (len(session.paths), len(session.steps)) == (2, 5)


def test_sessions_lists_them_and_show_gives_the_timeline_and_the_cost(repo, looping):
    write(looping.with_name("abd.jsonl"), Claude(repo.root, "abd", model="ours").answer(5, at=-3 * 86_400))
    [row] = repo.run("sessions", "--json", "--since", "1d", "--now", NOW, expect=0).rows
    expected = {
        "session": "abc-1",
        "agent": "claude",
        "branch": "main",
        "task": None,
        "calls": 3,
        "usd": 0.009,
    }
    assert row.items() >= (expected | {"tokens": 3000, "started_at": time(0), "last_at": time(2)}).items()
    assert "unpriced" in repo.run("sessions", expect=0).out.splitlines()[2]
    shown = repo.run("sessions", "show", "abc", expect=0).out
    assert shown.count("Bash    failed  [session_loop] TOKEN=… make") == 3
    assert "claude-sonnet-4-6   3,000" in shown and "PRIVATE" not in shown
    assert "ab could be abc-1" in repo.run("sessions", "show", "ab", expect=2).err


def test_check_needs_no_repository_and_names_a_file_that_is_no_transcript(repo, home, looping):
    (home / "notes.txt").write_text("words\n")
    report = repo.run("-C", home, "sessions", "check", "--json", "notes.txt", looping, expect=2)
    found = [(row["level"], row["kind"], row["subject"], row["paths"]) for row in report.rows]
    assert found == [
        ("ERROR", "source_failed", "notes.txt", ["notes.txt"]),
        ("WARN", "session_loop", "abc-1", [str(looping)]),
    ]
    repo.run("sessions", "check", looping, expect=0)
    repo.run("sessions", "check", "--strict", looping, expect=10)
