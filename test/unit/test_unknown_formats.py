"""A log whose format has changed is reported, and one that is rightly empty is not."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from support import opencode_2
from support.agent_logs import (
    START,
    Claude,
    codex,
    codex_call,
    codex_header,
    codex_record,
    gemini_answer,
    gemini_run,
    time,
    write,
)
from support.copilot_session import CopilotSession
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.logs import in_any_folder, read_log
from tipstaff.adapters.agents.registry import agent_named
from tipstaff.adapters.agents.unknown_format import why_spend_is_unread
from tipstaff.records.unknown_logs import unknown_logs

NOW = START + timedelta(hours=1)
AT_NOW = ("--now", NOW.isoformat())
CLAUDES = ".claude/projects/p/0a1b2c3d-0000-4000-8000-000000000001.jsonl"
CODEXS = ".codex/sessions/rollout-1.jsonl"
OPENCODES = ".local/share/opencode/opencode.db"
USAGE = {"output_tokens": 7, "cache_read_input_tokens": 900}


def claude_log(folder, home):
    agent = Claude(folder)
    rows = [agent.user("Do it.")]
    for tool, given in (("Read", {"file_path": "a"}), ("Bash", {"command": "npm test"})):
        call, result = agent.call(tool, given, "fine", at=10)
        call["message"]["usage"] |= USAGE
        rows += [call, result]
    return write(home / CLAUDES, *rows, agent.answer(5, 20, [{"type": "text", "text": "Done."}], USAGE))


def codex_log(folder, home):
    rows = [codex_header(folder), codex("event_msg", type="user_message", message="Do it.")]
    for at in (10, 20):
        call, result = codex_call("exec_command", {"cmd": "npm test"}, "fine", at)[-2:]
        usage = {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": at}
        rows += [call, codex("token_usage_record", at, response_id=f"r{at}", usage=usage), result]
    return write(home / CODEXS, *rows)


def gemini_log(folder, home):
    (project := home / ".gemini/tmp/p").mkdir(parents=True)
    (project / ".project_root").write_text(str(folder))
    tokens = {"input": 1000, "cached": 900, "output": 7}
    return write(
        project / "chats/session-1.jsonl",
        {"sessionId": "g1", "startTime": time(0)},
        gemini_answer("m1", 10, [gemini_run("c1", "npm test", "fine")], **tokens),
        gemini_answer("m2", 20, content="Done.", **tokens),
    )


def copilot_log(folder, home):
    session = CopilotSession(folder, home, at=START)
    tokens = {"inputTokens": 1000, "cacheReadTokens": 900, "outputTokens": 7}
    session.reply(**tokens)
    session.run("npm test", "fine")
    session.reply("Done.", **tokens)
    return session.log


def opencode_log(folder, home):
    tokens = {"input": 100, "output": 7, "cache": {"read": 900}}
    messages = [
        opencode_2.answer(10, opencode_2.tool("shell", {"command": "npm test"}, "fine"), **tokens),
        opencode_2.answer(20, {"type": "text", "text": "Done."}, **tokens),
    ]
    opencode_2.add_session(home / OPENCODES, folder, "s1", *messages)
    return home / OPENCODES


LOGS = {
    "claude": claude_log,
    "codex": codex_log,
    "gemini": gemini_log,
    "copilot": copilot_log,
    "opencode": opencode_log,
}
SPEND, COMMANDS = True, False
CHANGES = [
    ("claude", SPEND, "assistant>model_turn"),
    ("claude", SPEND, "message>body"),
    ("claude", SPEND, "usage>metering"),
    ("claude", SPEND, "input_tokens>a output_tokens>b cache_read_input_tokens>c usage>d"),
    ("claude", SPEND, "output_tokens>completion_tokens"),
    ("claude", SPEND, "input_tokens>prompt_tokens"),
    ("claude", SPEND, "cache_read_input_tokens>cached_tokens"),
    ("claude", SPEND, "cwd>workingDirectory"),
    ("claude", COMMANDS, "Bash>Run"),
    ("claude", COMMANDS, "command>cmd"),
    ("claude", COMMANDS, "command>line"),
    ("claude", COMMANDS, "Bash>Shell command>line"),
    ("claude", COMMANDS, "input>arguments"),
    ("claude", COMMANDS, "tool_use>tool_call"),
    ("codex", SPEND, "token_usage_record>billing"),
    ("codex", SPEND, "payload>body"),
    ("codex", SPEND, "response_item>item token_usage_record>billing"),
    ("codex", SPEND, "cwd>workspace"),
    ("codex", COMMANDS, "exec_command>terminal"),
    ("codex", COMMANDS, "cmd>argv"),
    ("codex", COMMANDS, "function_call>invocation"),
    ("gemini", SPEND, "gemini>model"),
    ("gemini", SPEND, "tokens>usageMetadata"),
    ("gemini", COMMANDS, "run_shell_command>sh"),
    ("gemini", COMMANDS, "toolCalls>actions"),
    ("copilot", SPEND, "session.usage_record>model.usage"),
    ("copilot", SPEND, "data>payload"),
    ("copilot", SPEND, "cwd>directory"),
    ("copilot", COMMANDS, "bash>shell"),
    ("copilot", COMMANDS, "tool.execution_start>tool.begin"),
    ("opencode", SPEND, "tokens>usage"),
    ("opencode", SPEND, "assistant>reply"),
    ("opencode", COMMANDS, "shell>terminal"),
    ("opencode", COMMANDS, "command>script"),
]


def rename(path, changes):
    """Renames keys and values, as in `old>new other>another`."""

    def renamed(text):
        for old, new in (change.split(">") for change in changes.split()):
            text = text.replace(f'"{old}"', f'"{new}"').replace(f'\\"{old}\\"', f'\\"{new}\\"')
        return text

    if path.suffix != ".db":
        path.write_text(renamed(path.read_text()))
        return
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("renamed", 1, renamed)
        database.create_function("bare", 1, lambda word: json.loads(renamed(json.dumps(word))))
        database.execute("UPDATE session_message SET data = renamed(data), type = bare(type)")


def found(repo, now=NOW):
    return [(log.source, log.hides_spend) for log in unknown_logs(repo.context(now=now.isoformat()))]


@pytest.mark.parametrize(("agent", "hides_spend", "changes"), CHANGES)
def test_a_change_of_format_is_found(repo, home, agent, hides_spend, changes):
    rename(LOGS[agent](repo.root, home), changes)
    assert found(repo) == [(agent, hides_spend)]
    assert found(repo, NOW + timedelta(days=2)) == []


@pytest.mark.parametrize(("agent", "hides_spend", "changes"), CHANGES)
def test_another_repositorys_log_is_no_alarm(repo, home, agent, hides_spend, changes):
    rename(LOGS[agent]("/work/other", home), changes)
    assert found(repo) == []


def test_todays_formats_are_known(repo, home):
    for log in LOGS.values():
        log(repo.root, home)
    assert found(repo) == []


def test_a_log_that_could_be_anyones_is_reported(repo, home):
    path = claude_log("somewhere", home)
    rename(path, "cwd>project")
    assert found(repo) == [("claude", SPEND)]


@pytest.mark.parametrize(
    "code", ['await tools.exec_command({cmd: "npm test"})', "const it = await runShell(`git status`)"]
)
def test_commands_in_a_new_wrapper_are_found(repo, home, code):
    agent = Claude(repo.root)
    write(home / CLAUDES, *agent.call("Read", {"file_path": "a"}), *agent.call("Script", {"code": code}))
    assert found(repo) == [("claude", COMMANDS)]


@pytest.mark.parametrize(
    "changes",
    ["", "CommandExecution>Process", "command>argv", "CommandExecution>Process custom_tool_call>run"],
)
def test_a_change_to_codexs_code_mode_is_found(repo, home, changes):
    script = {"name": "exec", "call_id": "c1", "input": 'text(await tools.exec_command({"cmd": "ls"}));'}
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["bash", "-lc", "ls"], "exit_code": 0}
    path = write(
        home / CODEXS,
        codex_header(repo.root, history_mode="paginated"),
        codex("response_item", 5, type="custom_tool_call", **script),
        codex_record(5),
        codex("event_msg", 11, type="item_completed", item=item),
        codex("response_item", 12, type="custom_tool_call_output", call_id="c1", output="Script completed"),
        codex_record(6, 20),
    )
    rename(path, changes)
    assert found(repo) == ([("codex", COMMANDS)] if changes else [])


def test_a_session_that_goes_on_in_a_new_format_is_found(repo, home):
    path, agent = claude_log(repo.root, home), Claude(repo.root)
    for number in range(3):
        assert found(repo) == []
        call, result = agent.run("make", at=30 + number)
        call["message"]["metering"] = call["message"].pop("usage")
        write(path, call, result)
    assert found(repo) == [("claude", SPEND)]


def test_a_log_that_is_new_throughout_is_found(repo, home):
    write(home / CLAUDES, *({"v": 9, "in": str(repo.root), "says": number} for number in range(3)))
    assert found(repo) == [("claude", SPEND)]


def rightly_empty(folder):
    agent = Claude(folder)
    prompt, text = agent.user("Do it."), [{"type": "text", "text": "So."}]
    error = Claude(folder, model="<synthetic>").answer(0, 5, text, {"output_tokens": 0})
    own_cost = {"type": "cost-state", "modelUsage": {"haiku": {"inputTokens": 300, "outputTokens": 9}}}
    hook = agent.common | {"type": "progress", "data": {"type": "hook_progress", "command": "npm run lint"}}
    script = {"code": 'await tools.exec_command({cmd: "npm test"})'}
    return {
        "just opened": [{"type": "file-history-snapshot"}, {"type": "summary"}, hook, {"type": "new-note"}],
        "a prompt": [prompt | {"thinkingMetadata": {"maxThinkingTokens": 31999}}, own_cost],
        "a slash command": [agent.user("<command-name>/cost</command-name>")] * 3,
        "API errors": [prompt, error] * 4,
        "a chat": [prompt, agent.answer(5, 5, text, USAGE), hook, agent.answer(5, 6, text, USAGE)],
        "a provider that counts nothing": [prompt, *(agent.answer(0, at, text) for at in range(4))],
        "reads and edits": [
            *agent.call("Read", {"file_path": "a"}),
            *agent.call("Write", {"file_path": "a", "content": 'execSync("npm test")'}),
        ],
        "other tools": [
            *agent.call("TodoWrite", {"todos": [{"content": "make the tests pass"}]}),
            *agent.call("ExitPlanMode", {"plan": 'Add {"command": "npx lint"} and run("npm test")'}),
            *agent.call("SlashCommand", {"command": "/review now"}),
            *agent.call("memory", {"command": "view"}),
            *agent.call("mcp__ssh__exec", {"command": "ls -l"}),
            *agent.call("execute", {"code": 'return await tools.ssh.exec({command: "ls"})'}),
            *agent.call("Monitor", {"command": "tail -f log"}),
        ],
        "a call that still waits": [agent.call("Script", script)[0]],
        "a script that did not start": agent.call("Script", script, "SyntaxError", True),
        "a malformed call": agent.call("Bash", {}, "InputValidationError", True),
    }


@pytest.mark.parametrize("name", rightly_empty(""))
def test_a_log_that_is_rightly_empty_is_no_alarm(repo, home, name):
    write(home / CLAUDES, *rightly_empty(repo.root)[name])
    assert found(repo) == []


def test_the_other_agents_beginnings_and_errors_are_no_alarm(repo, home):
    call = codex_call("exec_command", {"cmd": "npm test"}, "")[0]
    write(home / CODEXS, codex_header(repo.root), codex("event_msg", type="token_count", info=None), call)
    CopilotSession(repo.root, home, at=START).row("session.error", message="500")
    write(
        home / ".gemini/tmp/p/chats/session-1.jsonl", {"sessionId": "g1"}, *[{"$set": {"summary": "s"}}] * 4
    )
    prompt, error = (
        opencode_2.message("user", 1, text="Do it."),
        opencode_2.message("assistant", 2, content=[]),
    )
    opencode_2.add_session(home / OPENCODES, repo.root, "errors", prompt, error, error, error, total=50)
    opencode_2.add_session(home / OPENCODES, repo.root, "titled", prompt, total=50)
    history = opencode_2.answer(5, opencode_2.tool("shell", {"command": "make"}), input=9, output=9)
    own = [opencode_2.answer(at, {"type": "text", "text": "So."}, input=9, output=9) for at in (30, 40)]
    opencode_2.add_session(home / OPENCODES, repo.root, "fork", history, at=20, fork_of="gone")
    opencode_2.add_session(home / OPENCODES, repo.root, "chat", history, *own, at=20, fork_of="gone")
    repo.write(home / ".local/share/opencode/opencode-new.db", b"")
    assert found(repo) == []


def test_side_files_are_no_alarm(repo, home):
    path = claude_log(repo.root, home)
    rows = [{"agent": n, "text": "Done.", "usage": {"input_tokens": n, "output_tokens": n}} for n in (1, 2)]
    write(path.with_name("s1") / "subagents/workflows/journal.jsonl", *rows)
    write(path.with_name("history.jsonl"), *[{"display": "Do it.", "project": str(repo.root)}] * 5)
    assert found(repo) == []


def test_a_log_that_has_not_been_written_for_long_is_no_alarm(repo, home):
    rename(path := claude_log(repo.root, home), "usage>metering timestamp>t")
    path.write_text(path.read_text().replace("2026-06-01T", ""))
    assert found(repo) == [("claude", SPEND)]
    os.utime(path, (START.timestamp() - 90_000,) * 2)
    assert found(repo) == []


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE session_message RENAME TO turns",
        "ALTER TABLE session_message RENAME data TO body",
        f"CREATE TABLE session_v3 AS SELECT {opencode_2.milliseconds(900)} AS time_updated, 5 AS tokens",
    ],
)
def test_unknown_tables_are_a_warning_and_no_error(repo, home, change):
    with closing(sqlite3.connect(path := opencode_log(repo.root, home))) as database, database:
        database.execute(change)
    rows = repo.run("doctor", "--json", *AT_NOW, expect=0).rows
    assert [(it["kind"], it["subject"]) for it in rows if it["level"] == "WARN"] == [
        ("unknown_log_format", "opencode")
    ]
    assert "tables are not recognised" in repo.run("sessions", "check", str(path), expect=0).out


def test_a_new_table_beside_those_in_use_is_no_alarm(repo, home):
    with closing(sqlite3.connect(opencode_log(repo.root, home))) as database, database:
        at = opencode_2.milliseconds(21)
        database.execute(f"CREATE TABLE session_usage AS SELECT {at} AS time_updated, 5 AS tokens")
    assert found(repo) == []


def levels(repo):
    return {it["kind"]: it["level"] for it in repo.run("doctor", "--json", *AT_NOW, expect=0).rows}


@pytest.fixture
def among_good_logs(repo, home):
    repo.policy("budgets: {session_usd: 5}")
    repo.write(".beads/issues.jsonl", json.dumps({"id": "web-7", "title": "t", "status": "open"}) + "\n")
    repo.commit()
    for name in "abc":
        write(home / f".claude/projects/p/{name}.jsonl", *Claude(repo.root, name).run("make", tokens=9))
    return claude_log(repo.root, home)


def test_nothing_shows_unread_spend_as_fine(repo, among_good_logs):
    on_sessions = ("session_loop", "false_success_claim", "hook_bypassed")
    on_spend = ("over_budget", "high_token_without_publication")
    before = levels(repo)
    assert {before[kind] for kind in (*on_sessions, *on_spend, "unknown_log_format")} == {"OK"}
    rename(among_good_logs, "usage>metering")
    changed = {kind: level for kind, level in levels(repo).items() if level != before[kind]}
    skipped = dict.fromkeys((*on_sessions, *on_spend, "tests_failing"), "SKIP")
    assert changed == skipped | {"unknown_log_format": "WARN"}
    for command in ("usage", "sessions"):
        assert "some spend is not counted" in repo.run(command, *AT_NOW, expect=0).err
    sources = {it["source"]: it["status"] for it in repo.run("sources", "--json", *AT_NOW, expect=0).rows}
    assert sources["claude"] == "partial"
    status = repo.run("status", *AT_NOW, expect=0).out
    assert "may be more" in status and "Stuck or stopped: none known" in status
    [row] = repo.run("sessions", "check", "--json", "--strict", str(among_good_logs), expect=10).rows
    assert (row["kind"], row["subject"]) == ("unknown_log_format", "claude")


def test_unread_commands_leave_the_budgets_checked(repo, among_good_logs):
    rename(among_good_logs, "Bash>Run")
    after = levels(repo)
    assert (after["over_budget"], after["session_loop"], after["unknown_log_format"]) == (
        "OK",
        "SKIP",
        "WARN",
    )
    assert not repo.run("usage", *AT_NOW, expect=0).err


def test_the_guard_can_ask_it_of_a_sessions_logs(repo, home):
    def why(path):
        agent = agent_named("codex")
        log = read_log(agent, str(path), stamp_of(path.stat()), None, in_any_folder)
        return why_spend_is_unread(agent, {os.fsencode(path): log})

    first_call = codex_call("exec_command", {"cmd": "make"}, "")[0]
    assert why(write(home / "begun.jsonl", codex_header(repo.root), first_call)) == ""
    assert why(write(home / "paid.jsonl", codex_header(repo.root), first_call, codex_record(5))) == ""
    rename(path := codex_log(repo.root, home), "token_usage_record>billing")
    assert "no count of tokens" in why(path)
