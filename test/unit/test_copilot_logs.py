"""Copilot CLI's log, as spend and as steps."""

import pytest

from support.agent_logs import START, spent
from support.copilot_session import CopilotSession
from tipstaff.adapters.agents.transcripts import read_transcript


@pytest.fixture
def session(repo, home):
    repo.commit()
    return CopilotSession(repo.root, home, at=START)


def steps(session):
    (read,) = read_transcript(str(session.log))
    assert (read.id, read.agent) == (session.id, "copilot")
    return read.steps


def test_replies_subagents_and_compactions_count_and_the_totals_at_shutdown_do_not(repo, session):
    session.reply(inputTokens=1000, cacheReadTokens=600, cacheWriteTokens=300, outputTokens=5)
    session.reply(subagent="a1", inputTokens=20)
    session.row("session.compaction_complete", success=False, compactionTokensUsed={"inputTokens": 3000})
    session.row("session.shutdown", modelMetrics={"gpt-4.1": {"usage": {"inputTokens": 1020}}})
    (row,) = repo.run("usage", "--json", "--by", "agent", expect=0).rows
    assert (row["agent"], row["tokens"], row["cache_read_tokens"]) == ("copilot", 3425, 600)
    assert row["unpriced_tokens"] == 0


def test_answers_with_one_id_all_count_and_a_copy_of_the_log_does_not(repo, session):
    for _ in range(3):
        session.reply(apiCallId="same", inputTokens=10)
    repo.write(session.log.parents[1] / "copy/events.jsonl", session.log.read_bytes())
    assert spent(repo, "agent") == {"copilot": 30}


def test_spend_follows_a_change_of_branch_and_a_resume_elsewhere(repo, session):
    session.reply(inputTokens=1)
    session.row("session.context_changed", cwd=session.folder, branch="fix")
    session.reply(inputTokens=20)
    session.row("session.resume", context={"cwd": "/elsewhere"})
    session.reply(inputTokens=300)
    assert spent(repo, "branch") == {"main": 1, "fix": 20}


def test_a_model_on_the_users_machine_is_free(repo, session):
    session.reply(inputTokens=10**6, modelProvider="ollama")
    (row,) = repo.run("usage", "--json", "--by", "agent", expect=0).rows
    assert (row["usd"], row["unpriced_tokens"]) == (0, 0)


def test_a_command_fails_by_its_exit_code_and_a_refusal_is_no_failure(session):
    session.run("make", "broken", 2)
    session.run("make", "broken", 2)
    session.call("edit", {"path": "a"}, success=False, error={"message": "No match", "code": "failure"})
    session.call("apply_patch", "*** Add File: b", success=False, error={"message": "No", "code": "denied"})
    session.run("make", subagent="a1")
    first, again, *rest = steps(session)[1:]
    assert (first.outcome, first.call, first.result) == ("failed", again.call, again.result)
    assert [(it.action, it.outcome, it.actor) for it in rest] == [
        ("edit", "failed", ""),
        ("edit", "interrupted", ""),
        ("run", "ok", "a1"),
    ]


def test_two_screenshots_with_the_same_words_differ(session):
    for image in ("one", "two"):
        session.call("screenshot", {}, result={"content": "Taken.", "binaryResultsForLlm": [{"data": image}]})
    assert len({step.result for step in steps(session)[1:]}) == 2


def test_only_a_persons_message_or_a_subagents_task_begins_a_turn(session):
    session.row("user.message", content="A skill's text.", source="skill-pdf")
    session.row("user.message", content="Go on.", isAutopilotContinuation=True)
    session.row("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Mend it."})
    session.row("user.message", content="Mend it.")
    session.reply("Mended.")
    session.row("user.message", "a1", content="Help.", source=f"agent-{session.id}")
    session.row("user.message", content="Thanks.")
    kinds = [(it.kind, it.actor) for it in steps(session)]
    assert kinds == [("prompt", ""), ("answer", ""), ("prompt", "a1"), ("prompt", "")]


def test_sessions_check_finds_a_false_claim(repo, session):
    session.run("pytest | tail", "=== 3 failed, 9 passed in 0.1s ===")
    session.reply("All tests pass.")
    assert repo.run("sessions", "check", session.log, "--json").subjects("false_success_claim")


def test_a_damaged_count_is_reported_and_the_rest_is_kept(repo, session):
    session.reply(inputTokens=-5)
    session.reply(inputTokens=7)
    damaged = []
    read_transcript(str(session.log), damaged)
    assert (damaged, spent(repo, "agent")) == ([3], {"copilot": 7})
