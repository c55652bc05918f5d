"""Copilot CLI hears of a loop on time, however late it writes its log."""

from types import SimpleNamespace

import pytest

from support.copilot_session import CopilotSession, for_claude
from tipstaff.adapters.agents import copilot_hooks
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.guard.recent_steps import read_turn
from tipstaff.sessions.loops import loops_in


class LateCopilot(CopilotSession):
    """Its rows reach the log only while a hook waits for them. Time passes only then, too."""

    def __init__(self, repo, home):
        super().__init__(repo.root, home)
        self.repo, self.real_log, self.log = repo, self.log, home / "unwritten"
        self.waited, self.is_writing, self.calls = 0, True, 0

    def flush(self):
        with self.real_log.open("a") as file:
            file.write(self.log.read_text())
        self.log.write_text("")

    def sleep(self, seconds):
        self.waited += seconds
        if self.is_writing:
            self.flush()

    def start(self, tool, arguments):
        self.calls += 1
        self.row("tool.execution_start", toolCallId=str(self.calls), toolName=tool, arguments=arguments)

    def steps_at(self, payload):
        return read_turn(self.repo.context(), hooks_of("copilot").event(payload)).steps

    def shell(self, command, output="no such target", code=1, *, is_slow=False, hooks=1, replies=True):
        """Gives the steps that the guard sees after the call."""
        if replies:
            self.reply()
        self.start("bash", {"command": command})
        if is_slow:
            self.flush()
        text = f"{output}\n<shellId: {self.calls} completed with exit code {code}>"
        payload = self.before(command, toolResult={"resultType": "success", "textResultForLlm": text})
        steps = [self.steps_at(payload) for _ in range(hooks)][-1]
        self.row(
            "tool.execution_complete", toolCallId=str(self.calls), success=True, result={"content": text}
        )
        return steps

    def rejected_edit(self, old):
        self.reply()
        self.start("edit", arguments := {"path": "a", "old_str": old, "new_str": "new"})
        steps = self.steps_at(self.payload(toolName="edit", toolArgs=arguments, error="No match found"))
        error = {"message": "No match found", "code": "failure"}
        self.row("tool.execution_complete", toolCallId=str(self.calls), success=False, error=error)
        return steps


@pytest.fixture
def copilot(repo, home, monkeypatch):
    repo.commit()
    session = LateCopilot(repo, home)
    clock = SimpleNamespace(sleep=session.sleep, monotonic=lambda: session.waited)
    monkeypatch.setattr(copilot_hooks, "time", clock)
    return session


def patterns(steps):
    return [loop.pattern for loop in loops_in(steps) if loop.ongoing]


@pytest.mark.parametrize("code", [0, 1])
def test_a_repeated_call_is_a_loop_at_its_third_result(copilot, code):
    assert [patterns(copilot.shell("cat a", code=code)) for _ in range(3)] == [[], [], ["repeated_call"]]


def test_so_are_edits_that_differ_and_fail(copilot):
    assert [patterns(copilot.rejected_edit(old)) for old in "abc"] == [[], [], ["rejected_edits"]]


def test_the_calls_of_one_reply_still_count_once(copilot):
    copilot.reply()
    steps = [copilot.shell("cat a", replies=False) for _ in range(3)][-1]
    assert ([it.outcome for it in steps[1:]], patterns(steps)) == (["failed"] * 3, [])


def test_claudes_hooks_find_the_loop_before_the_next_call(copilot):
    found = []
    for _ in range(4):
        found.append(patterns(copilot.steps_at(for_claude("PreToolUse", copilot.before("cat a")))))
        copilot.run("cat a", "no such file", 1)
    assert found == [[], [], [], ["repeated_call"]]


@pytest.mark.parametrize("hooks", [1, 2])
def test_calls_that_differ_do_not_wait_though_one_fails(copilot, hooks):
    for number in range(12):
        copilot.shell(f"make {number}", code=int(number == 5), hooks=hooks)
    assert copilot.waited == 0


def test_a_result_from_the_hook_is_the_one_that_the_log_gives_later(copilot):
    heard = copilot.shell("pytest | tail", "=== 3 failed, 9 passed in 0.1s ===", 0, is_slow=True)[1]
    assert (heard.outcome, copilot.waited) == ("failed", 0)
    logged = copilot.shell("ls", is_slow=True)[1]
    heard.ended_at = logged.ended_at
    assert heard == logged


def test_a_log_that_has_stopped_is_given_up_on_and_an_earlier_call_does_not_get_the_result(copilot):
    copilot.shell("make", code=0, is_slow=True)
    copilot.is_writing = False
    assert [it.outcome for it in copilot.shell("make")[1:]] == ["pending"]
    assert copilot.waited < 1.1


def test_what_a_hook_adds_to_a_result_does_not_make_it_another(copilot):
    note = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nMind the style.'
    for shell in range(2):
        text = f"no such target\n<shellId: {shell} completed with exit code 1>{note}"
        copilot.call("bash", {"command": "make"}, success=True, result={"content": text})
    assert patterns(copilot.shell("make", is_slow=True)) == ["repeated_call"]
