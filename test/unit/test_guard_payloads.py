"""The guard answers each program in its own terms, whichever hook that program runs."""

import json

import pytest

from support.copilot_session import CopilotSession, for_claude
from support.live_session import LiveSession
from support.sandbox import Sandbox
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.adapters.agents.hooks import HookAnswer
from tipstaff.store.guard_records import interventions, recorded_spend
from tipstaff.store.opening import open_store

RED = "=== 3 failed, 9 passed in 0.1s ==="


@pytest.fixture
def copilot(repo, home):
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "in_progress"}\n')
    repo.policy("prices: {gpt-4.1: {input: 1, output: 1}}")
    repo.commit()
    repo.git("switch", "--quiet", "--create", "bd-7")
    return CopilotSession(repo.root, home, "bd-7")


@pytest.fixture
def stopped(repo, copilot):
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "deferred"}\n')


@pytest.fixture(params=["copilot", "claude"])
def ask(request, repo):
    """Gives Copilot's event to its own hook or to Claude Code's, and returns the fields of the answer."""

    def ask(name, payload, env=None, hook=request.param, command=("guard",)):
        given = for_claude(name, payload) if hook == "claude" else payload
        rows = repo.run(*command, f"--{hook}", stdin=json.dumps(given), expect=0, env=env).rows
        return {key: value for row in rows for key, value in row.items()}

    return ask


def recorded(repo, session):
    with open_store(repo.context()) as store:
        return [(it.agent, it.kind) for it in interventions(store, session)]


def test_a_stopped_copilot_is_told_why_and_can_read_save_and_report(repo, copilot, stopped, ask):
    for tool in ("view", "read_bash", "task_complete"):
        assert ask("PreToolUse", copilot.before(toolName=tool, toolArgs={})) == {}
    assert ask("PreToolUse", copilot.before("git commit -am saved")) == {}
    assert ask("PreToolUse", copilot.before(toolArgs='{"command": "git add ."}')) == {}
    for tool in ("bash", "edit", "task"):
        copilot.call(tool, {}, success=False, error={"code": "denied"})
        answer = ask("PreToolUse", copilot.before(toolName=tool))
        assert answer["permissionDecision"] == "deny"
        assert "bd-7 is stopped" in answer["permissionDecisionReason"]
    assert recorded(repo, copilot.id) == [("copilot", "refused")]


def test_copilots_subagents_at_any_depth_spend_the_sessions_budget(repo, copilot, ask):
    budget = {"TIPSTAFF_BUDGET_SESSION_USD": "1"}
    copilot.reply(subagent="a1", inputTokens=850_000)
    child = copilot.before(sessionId="a1", agentId="a1", parentAgentId=copilot.id)
    warned = ask("PreToolUse", child, budget)
    assert "When that is spent" in warned["additionalContext"] and warned["type"] == "progress"
    copilot.reply(subagent="a2", inputTokens=200_000)
    grandchild = copilot.before(sessionId="a2", agentId="a2", parentAgentId="a1")
    assert ask("PreToolUse", grandchild, budget)["permissionDecision"] == "deny"
    ask("Stop", copilot.stop())
    with open_store(repo.context()) as store:
        assert {(it.agent, it.session) for it in recorded_spend(store)} == {("copilot", copilot.id)}


def test_copilots_last_message_is_found_in_its_log_and_is_challenged_once(repo, copilot, ask):
    copilot.run("pytest | tail", RED)
    copilot.reply("All tests pass.")
    copilot.reply("A subagent's last words.", "a1")
    event = copilot.stop()
    assert "3 failed" in ask("Stop", event)["reason"]
    assert ask("Stop", event, hook="claude") == ask("Stop", event, hook="copilot") == {}
    assert recorded(repo, copilot.id) == [("copilot", "sent_back")]


def test_copilot_hears_of_a_loop_once_though_claudes_hooks_follow_no_call(copilot, ask):
    for _ in range(4):
        copilot.run("sh deploy", "no such target", 1)
    assert "loop" in ask("PreToolUse", copilot.before("sh deploy"), hook="claude")["additionalContext"]
    assert ask("PostToolUse", copilot.before("sh deploy", toolResult={})) == {}


def test_copilot_is_briefed_once(repo, copilot, ask):
    start = copilot.payload(source="new")
    assert (
        "To keep a decision" in ask("SessionStart", start, command=("episode", "start"))["additionalContext"]
    )
    assert ask("SessionStart", start, hook="claude") == ask("SessionStart", start, hook="copilot") == {}


@pytest.mark.parametrize(
    ("fields", "moment"),
    [
        ({"toolName": "bash", "toolArgs": {}}, "before_call"),
        ({"toolName": "bash", "toolArgs": {}, "toolResult": {}}, "after_call"),
        ({"toolName": "edit", "toolArgs": {}, "error": "No match"}, "after_call"),
        ({"stopReason": "end_turn"}, "turn_end"),
        ({"source": "new", "initialPrompt": "Go."}, "start"),
        ({"reason": "complete"}, "end"),
        ({"reason": "error", "error": {"message": "Lost"}}, "end"),
        ({"trigger": "auto"}, "compact"),
        ({"prompt": "Go."}, None),
        ({"agentName": "explore"}, None),
        ({"hookName": "permissionRequest", "toolName": "bash"}, None),
        ({"error": {}, "errorContext": "model_call"}, None),
    ],
)
def test_copilots_event_is_told_by_its_fields(fields, moment):
    assert hooks_of("copilot").event({"sessionId": "s", "cwd": "/"} | fields).moment == moment


def test_copilot_must_trust_the_folder_or_its_main_checkout(repo, home):
    repo.run("hooks", "install", "--copilot", expect=0)
    repo.commit()
    repo.git("worktree", "add", "--quiet", linked := repo.root.parent / "linked")
    repo.write(home / ".copilot/config.json", '{"trustedFolders": ["/elsewhere"]}')
    assert "trust this folder" in repo.doctor().of("agent_hook_wiring")[0]["message"]
    repo.write(
        home / ".copilot/config.json", "// Managed.\n" + json.dumps({"trustedFolders": [str(repo.root)]})
    )
    assert repo.doctor().of("agent_hook_wiring") == Sandbox(linked).doctor().of("agent_hook_wiring") == []


def test_claude_code_started_from_copilots_shell_is_still_claude_code(repo, home, stopped):
    payload = json.dumps(LiveSession(repo.root, home).payload())
    refused = repo.run("guard", "--claude", stdin=payload, env={"COPILOT_CLI": "1"}, expect=2)
    assert "bd-7 is stopped" in refused.err


def cursor(repo, tool, number=0, **arguments):
    payload = {
        "hook_event_name": "preToolUse",
        "conversation_id": "c1",
        "generation_id": "g1",
        "workspace_roots": [str(repo.root.parent / "another"), str(repo.root)][
            0 if "file_path" in arguments else 1 :
        ],
        "cwd": "",
        "transcript_path": None,
        "tool_name": tool,
        "tool_input": arguments,
        "tool_use_id": f"call-{number}",
    }
    return "\ufeff" + json.dumps(payload)


def test_a_stopped_cursor_is_refused_in_its_workspace_wherever_the_hook_runs(repo, home, stopped):
    project, repo = repo, Sandbox(home / "elsewhere")
    for allowed in (
        cursor(project, "Read"),
        cursor(project, "Shell", command="git commit -am saved", cwd=""),
    ):
        assert repo.run("guard", "--claude", stdin=allowed, expect=0).out == ""
    work = [
        cursor(project, "Shell", 1, command="make"),
        cursor(project, "Delete", 2),
        cursor(project, "Write", 3, file_path=f"{project.root}/a"),
    ]
    for payload in work:
        (answer,) = repo.run("guard", "--claude", stdin=payload, expect=2).rows
        assert answer["permission"] == answer["hookSpecificOutput"]["permissionDecision"] == "deny"
        assert "bd-7 is stopped" in answer["agent_message"]
    assert recorded(project, "c1") == [("cursor", "refused")]


def test_cursor_works_and_is_briefed_where_nothing_is_stopped(repo, copilot):
    budget = {"TIPSTAFF_BUDGET_TASK_USD": "1"}
    done = repo.run("guard", "--claude", stdin=cursor(repo, "Shell", command="make"), expect=0, env=budget)
    assert done.out + done.err == ""
    start = {"hook_event_name": "sessionStart", "conversation_id": "c1", "workspace_roots": [str(repo.root)]}
    (answer,) = repo.run("episode", "start", "--claude", stdin=json.dumps(start), expect=0).rows
    assert "To keep a decision" in answer["additional_context"]


@pytest.mark.parametrize(
    ("tool", "is_harmless"),
    [
        ("collaborationsend_message", True),
        ("multi_agent_v1wait_agent", True),
        ("goalsupdate_goal", True),
        ("message_userrequest_user_input", True),
        ("send_message_to_user_async", True),
        ("collaborationspawn_agent", False),
        ("collaborationfollowup_task", False),
        ("goalscreate_goal", False),
        ("mcp__slack__send_message", False),
    ],
)
def test_codex_glues_a_namespace_to_a_tools_name(tool, is_harmless):
    assert hooks_of("codex").event({"tool_name": tool}).harmless == is_harmless


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
@pytest.mark.parametrize(
    ("moment", "field"),
    [("before_call", "refusal"), ("after_call", "note"), ("turn_end", "send_back"), ("start", "note")],
)
def test_a_notice_goes_beside_what_the_model_is_told(agent, moment, field):
    hooks = hooks_of(agent)
    event = hooks.event({"hook_event_name": next(name for name, at in hooks.events.items() if at == moment)})
    output = hooks.output(event, HookAnswer(notice="For you.", **{field: "For the model."}))
    fields = {key: value for line in output.stdout.splitlines() for key, value in json.loads(line).items()}
    assert (output.exit_code, fields.pop("message" if agent == "copilot" else "systemMessage")) == (
        0,
        "For you.",
    )
    assert "For the model." in str(fields) and "For you." not in str(fields)
