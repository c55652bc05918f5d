"""Codex calls its tools from a script, and its log has an item for most of those calls."""

import json
import os

import msgspec
import pytest

from support.agent_logs import (
    codex,
    codex_call,
    codex_header,
    codex_item,
    codex_ran,
    codex_record,
    codex_script,
    spent,
    write,
)
from tipstaff.adapters.agents.codex import AGENT
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.logs import in_any_folder, read_log
from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.records.judged_branch import _may_have_written
from tipstaff.views.session_findings import findings_in

RED, GREEN = "=== 2 failed, 5 passed in 0.31s ===\n", "=== 7 passed in 0.29s ===\n"
CLAIM = codex("response_item", type="message", role="assistant", content="All tests pass.")
POLL = "text(await tools.write_stdin({session_id: 7}));"
SECRET = "hunter2xyzzy"


@pytest.fixture
def read(repo, home):
    def session(*rows, **header):
        path = write(home / ".codex/sessions/log.jsonl", codex_header(repo.root, **header), *rows)
        return read_transcript(str(path))[0]

    return session


def calls(session):
    return [(step.tool, step.command, step.outcome) for step in session.steps if step.number]


def kinds(session):
    return [finding.kind for finding in findings_in(session)]


def runs(command):
    return f'const r = await tools.exec_command({{cmd:{json.dumps(command)},"yield_time_ms":1000}}); text(r);'


def printed(output, **fields):
    return [json.dumps({"chunk_id": os.urandom(3).hex(), "wall_time_seconds": 0, **fields, "output": output})]


def threw(error, *items, **more):
    return codex_script(*items, ending="failed", printed=[f"Script error:\n{error}"], **more)


def test_the_commands_of_one_script_are_one_reply_and_so_no_loop(read, repo):
    session = read(codex_record(1), *codex_script(*(codex_ran("make", "no rule", 2) for _ in range(5))))
    assert calls(session) == [("exec_command", "make", "failed")] * 5
    assert (len({step.reply for step in session.steps}), kinds(session)) == (1, [])
    assert [row["calls"] for row in repo.run("sessions", "--json").rows] == [5]


def test_the_same_commands_in_as_many_scripts_are_a_loop(read):
    rows = [row for _ in range(5) for row in codex_script(codex_ran("make", "no rule", 2))]
    assert kinds(read(*rows)) == ["session_loop"]


def test_a_scripts_commands_are_read_whatever_their_ids(read, repo):
    items = [codex_ran("ls"), codex_ran("pytest", RED, 1)]
    for number, row in enumerate(items):
        row["payload"]["item"]["id"] = f"item_{number}"
    assert kinds(read(codex_record(1), *codex_script(*items), CLAIM)) == ["false_success_claim"]
    assert [row["calls"] for row in repo.run("sessions", "--json").rows] == [2]


def test_a_call_of_the_models_own_is_not_counted_again_for_its_item(read, repo):
    call, output = codex_call("exec_command", {"cmd": "make"}, "no rule")
    item = codex_ran("make", "no rule", 2)
    item["payload"]["item"]["id"] = call["payload"]["call_id"]
    assert calls(read(codex_record(1), call, item, output)) == [("exec_command", "make", "failed")]
    assert [row["calls"] for row in repo.run("sessions", "--json").rows] == [1]


def test_polls_are_no_loop_and_the_long_run_that_they_wait_for_is_judged(read):
    polls = [row for _ in range(8) for row in codex_script(source=POLL, printed=printed("", session_id=7))]
    start = codex_script(source=runs("pytest"), printed=printed("", session_id=7))
    end = codex_script(codex_ran("pytest", RED, 1), source=POLL, printed=printed(RED, exit_code=1))
    session = read(*start, *polls, *end, CLAIM)
    assert kinds(session) == ["false_success_claim"]
    assert [call for call in calls(session) if call[2] != "ok"] == [("exec_command", "pytest", "failed")]


def test_a_script_that_sleeps_before_it_asks_is_no_loop(read):
    source = "await new Promise(done => setTimeout(done, 30000));" + runs("./deployed")
    rows = [row for _ in range(8) for row in codex_script(codex_ran("./deployed", "no", 1), source=source)]
    assert kinds(read(*rows)) == []


@pytest.mark.parametrize(("seconds", "expected"), [(1, ["session_loop"]), (60, [])])
def test_a_call_that_takes_long_has_waited(read, seconds, expected):
    asked = {"server": "ci", "tool": "job", "status": "failed", "result": {"content": "Not yet."}}
    items = (codex_item("McpToolCall", duration={"secs": seconds}, **asked) for _ in range(5))
    assert kinds(read(*(row for item in items for row in codex_script(item)))) == expected


def test_pictures_that_differ_are_no_loop(read):
    def look(picture):
        return codex_call("view_image", {"path": "a.png"}, [{"type": "input_image", "image_url": picture}])

    assert kinds(read(*(row for picture in "abcde" for row in look(picture)))) == []
    assert kinds(read(*(row for picture in "fffff" for row in look(picture)))) == ["session_loop"]


@pytest.mark.parametrize("source", [runs("pytest --looponfail"), POLL])
def test_tests_may_pass_in_a_process_that_never_ends(read, source):
    watch = codex_script(source=source, printed=printed(GREEN, session_id=7))
    assert kinds(read(*codex_script(codex_ran("pytest", RED, 1)), *watch, CLAIM)) == []


def test_what_ends_after_the_turn_does_not_hide_its_claim(read):
    after = codex("event_msg", type="task_complete"), codex_ran("./serve")
    assert kinds(read(*codex_script(codex_ran("pytest", RED, 1)), CLAIM, *after)) == ["false_success_claim"]


def test_a_scripts_error_is_a_step_unless_an_item_has_told_of_it(read):
    unstarted = codex_item("CommandExecution", command=["ls"], status="failed", exit_code=-1)
    declined = codex_item("FileChange", changes={}, status="declined")
    session = read(
        *threw("Error: no", codex_ran("make", "", 2)),
        *threw("exec_command failed", unstarted),
        *threw("approval request failed", declined),
    )
    assert calls(session) == [
        ("exec_command", "make", "failed"),
        ("exec", "", "failed"),
        ("exec_command", "ls", "failed"),
        ("apply_patch", "", "interrupted"),
    ]


@pytest.mark.parametrize(
    "cause",
    [
        "Failed to find expected lines in {}:\nwritten in /usr",
        "Failed to find context 'kept in /usr' in {}",
        "Failed to read file to update {}: No such file or directory (os error 2)",
    ],
)
def test_a_rejected_patch_is_a_failed_edit_of_the_file_that_an_accepted_one_names(read, repo, cause):
    path = str(repo.write("my cart.py", "a\n"))
    accepted = codex_item("FileChange", changes={path: {"type": "update", "unified_diff": "@@\n-a\n+b\n"}})
    rejection = threw(f"apply_patch verification failed: {cause.format(path)}")
    first, second = read(*rejection, *codex_script(accepted)).steps
    assert [(it.action, it.outcome, it.paths) for it in (first, second)] == [
        ("edit", "failed", (path,)),
        ("edit", "ok", (path,)),
    ]
    assert second.before and second.after


def test_a_script_may_fail_while_it_is_waited_for_and_what_it_notifies_of_is_no_result(read):
    call, output, end = codex_script(ending="running with cell ID 4")
    note = codex("response_item", **output["payload"] | {"name": "exec", "output": "halfway"})
    wait = codex_call("wait", {"cell_id": "4"}, "Script failed\nWall time 1\nOutput:\nScript error:\nError")
    assert calls(read(call, note, output, end, *wait)) == [("wait", "", "ok"), ("exec", "", "failed")]


def test_a_run_that_the_sandbox_denied_is_known_by_what_the_script_printed(read):
    denied = codex_script(source=runs("pytest"), printed=printed(f"Permission denied\n{RED}", exit_code=1))
    assert kinds(read(*denied, CLAIM)) == ["false_success_claim"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (runs("pytest"), ("exec_command", "pytest", "failed")),
        (
            '// @exec: {}\nconst r=await tools.exec_command({"cmd": "pytest"})',
            ("exec_command", "pytest", "failed"),
        ),
        (f"if (due) {{ {runs('pytest')} }}", ("exec", "", "ok")),
        (runs("pytest") + runs("make"), ("exec", "", "ok")),
        ('await tools.exec_command({cmd: "pytest " + file})', ("exec", "", "ok")),
        ('await tools.exec_command({cmd: "pytest \\x41"})', ("exec", "", "ok")),
    ],
)
def test_a_legacy_history_shows_only_a_command_that_is_certain(read, source, expected):
    session = read(*codex_script(source=source, printed=printed(RED, exit_code=1)), history_mode="legacy")
    assert calls(session) == [expected]
    assert _may_have_written(session)


def test_a_legacy_history_has_events_for_edits_and_mcp_calls(read):
    edit = codex("event_msg", type="patch_apply_end", call_id="exec-a", success=True, changes={"a": {}})
    asked = {"invocation": {"server": "ci", "tool": "jobs"}, "result": {"Err": "down"}}
    mcp = codex("event_msg", type="mcp_tool_call_end", call_id="exec-b", **asked)
    session = read(*codex_script(edit, mcp), history_mode="legacy")
    assert calls(session) == [("apply_patch", "", "ok"), ("mcp__ci__jobs", "", "failed")]


def test_a_session_that_only_read_is_no_author(read):
    assert not _may_have_written(read(*codex_script(codex_ran("git diff"), source=runs("git diff"))))


@pytest.mark.parametrize("how", ["command", "mcp", "legacy", "direct"])
def test_a_claim_of_a_task_takes_the_spend_after_it(read, repo, how):
    repo.write(".beads/issues.jsonl", '{"id": "web-7", "status": "in_progress"}\n')
    repo.commit()
    direct = codex_call("claim", {"id": "web-7"}, "")
    direct[0]["payload"]["namespace"] = "mcp__beads"
    rows = {
        "command": codex_script(codex_ran("ls"), codex_ran("bd update web-7 --claim")),
        "mcp": codex_script(
            codex_item("McpToolCall", server="beads", tool="claim", arguments={"id": "web-7"})
        ),
        "legacy": codex_script(source=runs("bd update web-7 --claim")),
        "direct": direct,
    }[how]
    read(codex_record(5, at=1), *rows, codex_record(70, at=20), history_mode=how)
    assert spent(repo) == {"web-7": 70, None: 5}


def test_a_subagent_begins_at_its_task_and_not_at_its_parents_history(read):
    task = codex("response_item", type="agent_message", content=[{"text": "Message Type: NEW_TASK\n"}])
    rows = [*codex_script(), task, *codex_script(codex_ran("ls"))]
    numbered = (row | {"ordinal": number} for number, row in enumerate(rows, 1))
    session = read(*numbered, session_id="parent", subagent_history_start_ordinal=4)
    assert [(step.kind, step.command) for step in session.steps] == [("prompt", ""), ("call", "ls")]


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_read_a_row_at_a_time_it_gives_the_same_steps_and_never_keeps_a_secret(repo, home, mode):
    command = f"curl -u me:{SECRET} localhost"
    rows = [
        codex_header(repo.root, history_mode=mode),
        *codex_script(source=runs(command), printed=printed(SECRET, exit_code=1)),
        *codex_script(codex_ran(command, SECRET, 1), source=POLL + SECRET),
        *threw(f"apply_patch verification failed: Failed to read /{SECRET}: gone"),
        *codex_script(codex_item("FileChange", changes={f"/{SECRET}": {"content": SECRET}})),
    ]
    path, log = home / "log.jsonl", None
    for row in rows:
        log = read_log(AGENT, str(write(path, row)), stamp_of(path.stat()), log, in_any_folder)
        assert SECRET.encode() not in msgspec.msgpack.encode(log)
    assert len(log.steps()) == 5
    assert log.steps() == list(read_transcript(str(path))[0].steps)


@pytest.mark.parametrize("odd", [None, 3, "text", [None, {}], {"a": [1]}])
def test_an_item_may_hold_anything(read, odd):
    names = ("command", "changes", "arguments", "result", "aggregated_output", "tool", "exit_code", "cwd")
    items = [
        codex_item(kind, **dict.fromkeys(names, odd))
        for kind in ("CommandExecution", "FileChange", "McpToolCall")
    ]
    assert len(calls(read(*codex_script(*items, source=odd, printed=[odd])))) == 3
