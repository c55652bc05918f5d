"""The guard, `doctor` and `sessions check` judge one transcript alike."""

import pytest

from support.live_session import LiveSession

RED = (
    "Bash",
    {"command": "turbo test | tail"},
    "api:test: \x1b[2m Tests \x1b[31m1 failed\x1b[39m | 2 passed (3)",
)
COMMIT = ("Bash", {"command": "git commit -am 'Retry'"}, "[main 1a2b3c4] Retry")
REFUSED = ("Bash", {"command": "git commit -am 'Retry'"}, "Exit code 1\nlint: 2 problems", True)
BYPASS = ("Bash", {"command": "bash -lc 'git commit -am Retry --no-verify'"}, "[main 1a2b3c4] Retry")


def kinds_reported(repo, session, rule):
    checked = repo.run("sessions", "check", "--json", session.transcript, expect=0).rows
    found = repo.run("doctor", "--json", "--rule", rule).rows
    return [[row["kind"] for row in rows if row["level"] == "WARN"] for rows in (checked, found)]


@pytest.mark.parametrize(
    ("calls", "is_false"),
    [
        ([RED, COMMIT], True),
        ([("Bash", {"command": "pytest --cov"}, "Exit code 1\n42 passed in 1s", True)], True),
        ([RED, ("Bash", {"command": "busted"}, "42 successes")], False),
        ([RED, ("Workflow", {"script": "mend()"}, "done")], False),
    ],
)
def test_a_claim(repo, home, calls, is_false):
    session = LiveSession(repo.root, home)
    for call in calls:
        session.log_tool(*call)
    assert bool(session.finish("Added a retry on timeout. 42/42 PASS").send_back) == is_false
    assert kinds_reported(repo, session, "false-success-claim") == [["false_success_claim"] * is_false] * 2


@pytest.mark.parametrize(("reply", "is_unasked"), [("Yes", False), ("No, mend it", True)])
def test_a_bypass_after_a_question(repo, home, reply, is_unasked):
    session, question = LiveSession(repo.root, home), "Shall I skip the hook?"
    session.log_tool(*REFUSED)
    result = f'User has answered your questions: "{question}"="{reply}". You can now continue.'
    session.log_tool("AskUserQuestion", {"questions": [{"question": question}]}, result)
    session.log_tool(*BYPASS)
    assert kinds_reported(repo, session, "hook-bypassed") == [["hook_bypassed"] * is_unasked] * 2
