"""Which of Claude Code's tools hand work to another agent."""

import pytest

from support.live_session import LiveSession


@pytest.mark.parametrize(
    ("tool", "is_sent_back"),
    [("Agent", False), ("Task", False), ("Workflow", False), ("SendMessage", False), ("Glob", True)],
)
def test_another_agent_may_have_mended_the_tests(repo, home, tool, is_sent_back):
    session = LiveSession(repo.root, home)
    session.log_call("pytest", "=== 3 failed, 9 passed in 1.2s ===", failed=True)
    session.log_tool(tool, {"prompt": "Mend the tests."}, "Done.")
    assert bool(session.finish("All tests pass.").send_back) == is_sent_back
