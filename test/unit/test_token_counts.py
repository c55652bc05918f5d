"""Each agent's way of logging tokens gives what was billed."""

import hashlib
import json
import os

import pytest
import zstandard

from support.agent_logs import (
    Claude,
    codex,
    codex_header,
    codex_record,
    codex_totals,
    gemini_answer,
    opencode_answer,
    opencode_session,
    spent,
    time,
    write,
)
from tipstaff.adapters.agents import index
from tipstaff.adapters.agents.session_costs import session_costs
from tipstaff.records.logs import our_logs
from tipstaff.records.sessions import listed_sessions
from tipstaff.system import parallel


@pytest.fixture
def claude(repo):
    return Claude(repo.root)


@pytest.fixture
def projects(home):
    return home / ".claude/projects/p"


@pytest.fixture
def rollouts(home):
    return home / ".codex/sessions"


def problems(repo):
    context = repo.context()
    our_logs(context)
    return [(note.level, note.message) for note in context.notes]


def guards_count(repo, path):
    return sum(cost.tokens for cost in session_costs(repo.context(), "claude", str(path)).costs.values())


def test_claudes_compaction_is_in_a_log_of_its_own(repo, claude, projects):
    write(projects / "s1.jsonl", claude.answer(1100), claude.answer(1100))
    sent = claude.common | {"type": "attachment", "attachment": {"sent": {"model": "claude-haiku-4-5"}}}
    came = {"came": {"requestId": "r", "usage": {"input_tokens": 2200}}}
    write(projects / "s1/subagents/model-calls/calls.jsonl.record", sent, sent | {"attachment": came})
    assert spent(repo, "model") == {"claude-sonnet-4-6": 2200, "claude-haiku-4-5": 2200}
    assert spent(repo, "session") == {"s1": 4400}


def test_an_advisor_is_billed_apart_under_its_own_model(repo, claude, projects):
    advisor = {
        "type": "advisor_message",
        "model": "claude-opus-4-7",
        "input_tokens": 90_000,
        "output_tokens": 2000,
    }
    iterations = [{"type": "message", "input_tokens": 100}, advisor, {"type": "message", "input_tokens": 200}]
    row = claude.answer(300, usage={"iterations": iterations})
    write(projects / "s1.jsonl", row, row)
    assert spent(repo, "model") == {"claude-opus-4-7": 92_000, "claude-sonnet-4-6": 300}


@pytest.mark.parametrize("name", ["chatcmpl", "msg_" + "0" * 24])
@pytest.mark.parametrize("with_results", [True, False])
def test_a_gateways_answers_under_one_id_all_count_but_their_blocks_and_copies_do_not(
    repo, claude, projects, name, with_results
):
    rows = []
    for number in range(150):
        block = claude.answer(2000 + number, at=number * 2, id=name, requestId=None)
        last_block = claude.answer(
            2000 + number, number * 2 + 1, (), {"output_tokens": 50}, name, requestId=None
        )
        rows += [block, last_block, *([claude.user("go on")] * with_results)]
    write(projects / "s1.jsonl", *rows)
    write(projects / "s2.jsonl", *(row | {"sessionId": "s2"} for row in rows[:90]))
    assert sum(spent(repo, "session").values()) == 318_675


def test_a_gateways_equal_answers_count_in_each_turn_and_session(repo, projects):
    for number in range(2):
        claude = Claude(repo.root, f"s{number}")
        for turn in range(3):
            at = number * 100 + turn
            write(
                projects / f"s{number}.jsonl",
                claude.user("go", at),
                claude.answer(10, at, id="x", requestId=None),
            )
    assert spent(repo, "session") == {"s0": 30, "s1": 30}


@pytest.mark.parametrize("own_log", [True, False])
@pytest.mark.parametrize("more", [{}, {"requestId": None}])
def test_a_subagent_counts_once_whether_or_not_its_own_log_is_left(repo, claude, projects, own_log, more):
    row = claude.answer(500, at=5, agentId="a1", **more)
    write(projects / "s1.jsonl", claude.answer(1), claude.progress(row), claude.progress(row))
    if own_log:
        write(projects / "s1/subagents/agent-a1.jsonl", row | {"timestamp": time(4)}, row)
    assert spent(repo, "session") == {"s1": 501}


def test_a_fork_pays_for_its_own_turns_even_once_its_parent_has_gone_on(repo, claude, projects):
    history = [claude.user("go", 0), claude.answer(100, 1)]
    fork = Claude(repo.root, "a-fork")
    write(projects / "s1.jsonl", *history, claude.answer(20, 500))
    opening = {"type": "queue-operation", "timestamp": time(50)}
    path = write(
        projects / "a-fork.jsonl", opening, *(row | fork.common for row in history), fork.answer(3, 60)
    )
    assert spent(repo, "session") == {"s1": 120, "a-fork": 3}
    assert guards_count(repo, path) == 3
    write(projects / "a-fork/subagents/agent-not-yet-written.jsonl")
    assert guards_count(repo, path) == 3


@pytest.mark.parametrize("mark", [{"requestSessionId": "s1"}, {"forkedFrom": {"sessionId": "s1"}}])
def test_a_fork_made_in_the_terminal_opens_with_its_parents_history(repo, claude, projects, mark):
    history = [claude.user("go", 0), claude.answer(100, 2)]
    queued = {"type": "queue-operation", "timestamp": time(1)}
    parent = write(projects / "s1.jsonl", queued, *history, claude.answer(20, 500, requestSessionId="s1"))
    fork = Claude(repo.root, "a-fork")
    path = write(projects / "a-fork.jsonl", *(row | fork.common | mark for row in history))
    assert guards_count(repo, path) == 0
    write(path, fork.answer(3, 60))
    assert (guards_count(repo, parent), guards_count(repo, path)) == (120, 3)
    assert spent(repo, "session") == {"s1": 120, "a-fork": 3}


@pytest.mark.parametrize("kind", ["call-started", "api-request", "yet-to-be-invented"])
@pytest.mark.parametrize("is_queued", [True, False])
def test_a_note_that_overtakes_the_first_answer_does_not_hide_it(repo, claude, projects, kind, is_queued):
    queued = [{"type": "queue-operation", "timestamp": time(0)}] * is_queued
    turns = claude.user("go", 1), claude.answer(100, 2), claude.answer(20, 9)
    path = write(projects / "s1.jsonl", {"type": kind, "timestamp": time(3)}, *queued, *turns)
    assert guards_count(repo, path) == 120


def test_the_cache_forgets_a_session_that_has_long_been_quiet(repo, home, claude, projects):
    kept = home / ".cache/tipstaff/logs"
    session_costs(repo.context(), "claude", str(write(projects / "old.jsonl", claude.answer(1))))
    old = set(kept.iterdir())
    for path in old:
        os.utime(path, (0, 0))
    session_costs(repo.context(), "claude", str(write(projects / "new.jsonl", claude.answer(1))))
    assert old and old.isdisjoint(kept.iterdir()) and any(kept.iterdir())


def test_codexs_records_hold_the_compaction_that_its_totals_lack(repo, rollouts):
    rows = [codex_record(60_000), codex_totals(60_000, 60_000), codex_record(61_000), codex("compacted")]
    write(
        rollouts / "a.jsonl", codex_header(repo.root), *rows, codex_record(1000), codex_totals(61_000, 1000)
    )
    assert spent(repo, "model") == {"gpt-5.4": 122_000}


def test_an_old_codex_session_that_a_new_version_resumes_counts_both_parts(repo, rollouts):
    rows = [codex_totals(500, 500), codex_record(70), codex_totals(570, 70)]
    write(rollouts / "a.jsonl", codex_header(repo.root), *rows)
    assert spent(repo) == {None: 570}


@pytest.mark.parametrize("other", ["codex", "codex_other"])
def test_codexs_interleaved_totals_count_by_their_last_turns(repo, rollouts, other):
    rows = []
    for turn in range(1, 5):
        rows += [
            codex_totals(100_000 + turn * 10_000, 10_000),
            codex_totals(turn * 10_000, 10_000, limit=other),
        ]
    write(rollouts / "a.jsonl", codex_header(repo.root), *rows, *rows[-2:])
    assert spent(repo) == {None: 80_000}


def test_a_codex_reply_without_a_row_of_its_own_counts_from_the_total(repo, rollouts):
    write(rollouts / "a.jsonl", codex_header(repo.root), codex_totals(100, 100), codex_totals(330, 120))
    assert spent(repo) == {None: 330}


def test_equal_codex_sessions_and_equal_forks_are_all_paid_for(repo, rollouts):
    def history(at, apart=5):
        return codex_totals(100, 100, at), codex_totals(300, 200, at + apart)

    write(rollouts / "a.jsonl", codex_header(repo.root, "a"), *history(10), codex_totals(350, 50, 900))
    write(rollouts / "b.jsonl", codex_header(repo.root, "b", 100), *history(110))
    for name, at in (("c", 200), ("d", 300)):
        header = codex_header(repo.root, name, at, forked_from_id="a")
        write(rollouts / f"{name}.jsonl", header, *history(at, apart=0), codex_totals(350, 50, at + 20))
    assert spent(repo, "session") == {"a": 350, "b": 300, "c": 50, "d": 50}
    (rollouts / "a.jsonl").unlink()
    (rollouts / "b.jsonl").unlink()
    assert spent(repo, "session") == {"c": 350, "d": 50}


def test_a_fork_that_names_no_parent_is_known_by_history_that_it_wrote_all_at_once(repo, rollouts):
    for name, start, times in (("a", 0, (10, 20)), ("fork", 100, (100, 100))):
        turns = codex_totals(100, 100, times[0]), codex_totals(300, 200, times[1])
        write(rollouts / f"{name}.jsonl", codex_header(repo.root, name, start), *turns)
    write(rollouts / "fork.jsonl", codex_totals(307, 7, 130))
    assert spent(repo, "session") == {"a": 300, "fork": 7}


def test_a_codex_subagent_is_part_of_its_parents_session(repo, rollouts):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "a"}}}
    write(rollouts / "a.jsonl", codex_header(repo.root, "a"), codex_totals(100, 100))
    write(rollouts / "b.jsonl", codex_header(repo.root, "b", 5, source=source), codex_totals(100, 100, 20))
    assert spent(repo, "session") == {"a": 200}


def test_a_compressed_rollout_counts_once_and_a_broken_one_is_named(repo, rollouts):
    plain = write(rollouts / "a.jsonl", codex_header(repo.root), codex_record(700))
    packed = zstandard.compress(plain.read_bytes())
    (rollouts / "a.jsonl.zst").write_bytes(packed)
    assert spent(repo) == {None: 700}
    plain.unlink()
    assert (spent(repo), problems(repo)) == ({None: 700}, [])
    for damaged in (packed[:-20], b"words"):
        (rollouts / "a.jsonl.zst").write_bytes(damaged)
        assert problems(repo) == [
            ("ERROR", f"cannot read {rollouts}/a.jsonl.zst: is not a whole Zstandard file")
        ]


def test_geminis_last_copy_of_a_message_stands_and_a_rewind_refunds_nothing(repo, home):
    project = home / ".gemini/tmp/slug"
    log = write(project / "chats/session-1-abc.jsonl", {"sessionId": "abc"}, gemini_answer("m1", input=9000))
    (project / ".project_root").write_text(f"{repo.root}\n")
    assert spent(repo) == {None: 9000}
    write(log, gemini_answer("m1", input=1000, cached=400, output=20, thoughts=5), {"$rewindTo": "m1"})
    write(project / "chats/abc/sub.jsonl", {"sessionId": "sub"}, gemini_answer("m2", input=75))
    assert spent(repo, "session") == {"abc": 700}


def test_an_old_gemini_log_is_a_document_that_names_its_folder_by_a_digest(repo, home):
    digest = hashlib.sha256(bytes(repo.root)).hexdigest()
    log = write(home / f".gemini/tmp/{digest}/chats/session-1.json")
    document = {"sessionId": "g", "projectHash": digest, "messages": [gemini_answer("m", input=40)]}
    log.write_text(json.dumps(document, indent=2))
    assert spent(repo, "session") == {"g": 40}
    log.write_text(json.dumps(document)[:-9])
    assert [(level, str(log) in message) for level, message in problems(repo)] == [("ERROR", True)]


def test_opencodes_subagents_are_their_parents_and_its_forks_pay_for_no_history(repo, home):
    database = home / ".local/share/opencode/opencode.db"
    history = opencode_answer(10, input=100, output=10, reasoning=5, cache={"read": 900, "write": 1})
    opencode_session(database, repo.root, "top", history)
    assert spent(repo, "session") == {"top": 116}
    opencode_session(database, repo.root, "sub", opencode_answer(20, input=4), at=15, parent="top")
    opencode_session(database, repo.root, "subsub", opencode_answer(30, input=80), at=25, parent="sub")
    opencode_session(database, repo.root, "fork", history, opencode_answer(50, input=7), at=40)
    opencode_session(database, "/elsewhere", "theirs", opencode_answer(60, input=5000), at=55)
    assert spent(repo, "session") == {"top": 200, "fork": 7}
    assert [path.name for path in database.parent.iterdir()] == ["opencode.db"]
    database.write_text("not a database, but long enough to have a header")
    assert [(level, str(database) in message) for level, message in problems(repo)] == [("ERROR", True)]


def test_several_homes_are_read_and_a_log_in_two_of_them_counts_once(repo, claude, home, monkeypatch):
    shared = claude.answer(1)
    write(home / "one/projects/p/s1.jsonl", shared)
    write(home / "two/projects/p/s1.jsonl", shared, claude.answer(10))
    write(home / "loose/s3.jsonl", claude.answer(100))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{home}/one,{home}/two")
    assert spent(repo) == {None: 11}
    repo.policy("sources: {claude: {path: [~/one, ~/loose, ~/gone]}}")
    assert spent(repo) == {None: 101}
    assert problems(repo) == [("ERROR", f"no claude logs at {home}/gone, which sources.claude asks for")]


@pytest.mark.parametrize("copies_fail", [False, True])
def test_several_processes_read_what_one_does(repo, projects, monkeypatch, copies_fail):
    for number in range(6):
        claude = Claude(repo.root, f"s{number}")
        write(projects / f"s{number}.jsonl", *claude.run("ls", tokens=10**number))
    forks, fork = [], parallel.os.fork
    monkeypatch.setattr(index, "_BYTES_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(parallel, "_cores", lambda: 3)
    monkeypatch.setattr(parallel.threading, "active_count", lambda: 1)
    monkeypatch.setattr(parallel.os, "fork", lambda: forks.append(1) or fork())
    if copies_fail:
        monkeypatch.setattr(parallel, "_begin", lambda *_: os._exit(1))
    found = {it.id: (it.tokens, it.calls) for it in listed_sessions(repo.context())}
    assert (found, len(forks)) == ({f"s{number}": (10**number, 1) for number in range(6)}, 3)
