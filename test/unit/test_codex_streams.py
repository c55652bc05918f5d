"""`sessions check` reads what `codex exec --json` printed."""

import shlex

import pytest

from support.agent_logs import write
from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.model.times import EPOCH

START = {"type": "thread.started", "thread_id": "t-1"}, {"type": "turn.started"}
RED = "=== 2 failed, 5 passed in 0.31s ===\n"
CLAIM = {"type": "item.completed", "item": {"id": "a", "type": "agent_message", "text": "All tests pass."}}


def ran(command, output="", code=0, name="item_1"):
    item = {"id": name, "type": "command_execution", "command": shlex.join(["/bin/zsh", "-lc", command])}
    ended = item | {
        "aggregated_output": output,
        "exit_code": code,
        "status": "failed" if code else "completed",
    }
    return {"type": "item.started", "item": item}, {"type": "item.completed", "item": ended}


@pytest.fixture
def check(repo, tmp_path):
    def kinds(*rows):
        return [
            it["kind"]
            for it in repo.run(
                "sessions", "check", "--json", str(write(tmp_path / "s", *rows)), expect=0
            ).rows
        ]

    return kinds


def test_a_false_claim_is_found_and_no_time_or_folder_is_made_up(check, tmp_path):
    assert check(*START, *ran("pytest -k 'a or b'", RED, 1), CLAIM) == ["false_success_claim"]
    [session] = read_transcript(str(tmp_path / "s"))
    assert (session.id, session.folder, session.last_at, session.calls) == ("t-1", "", EPOCH, 1)
    assert session.steps[1].command == "pytest -k …"


@pytest.mark.parametrize("last_run_ended", [True, False])
def test_a_healthy_stream_with_its_counts_gives_nothing(check, last_run_ended):
    usage = {
        "input_tokens": 900,
        "cached_input_tokens": 500,
        "output_tokens": 40,
        "reasoning_output_tokens": 9,
    }
    work = [*START, *ran("ls"), *ran("make"), *ran("pytest", "7 passed in 1s"), CLAIM]
    end = {"type": "turn.completed", "usage": usage}
    assert check(*work, end, *work, *[end] * last_run_ended) == []


def test_one_failure_after_another_is_a_loop(check):
    assert check(*START, *ran("make", "no rule", 2) * 5) == ["session_loop"]


def test_calls_that_begin_together_are_no_loop(check):
    starts, ends = zip(*(ran("make", "no rule", 2, f"item_{number}") for number in range(5)), strict=True)
    assert check(*START, *starts, *ends) == []


def test_runs_that_were_appended_to_one_file_are_judged_apart(check):
    assert check(*START, *ran("pytest", RED, 1), *START, CLAIM) == []


def test_a_call_that_was_cut_off_does_not_take_the_next_runs_result(check):
    assert check(*START, ran("ls")[0], *START, *ran("pytest", RED, 1), CLAIM) == ["false_success_claim"]


def test_a_stream_cut_at_its_head_and_in_the_first_spelling_is_read(check):
    run = {
        "id": "1",
        "item_type": "command_execution",
        "command": "bash -lc pytest",
        "aggregated_output": RED,
    }
    answer = {"id": "2", "item_type": "assistant_message", "text": "All tests pass."}
    assert check(*({"type": "item.completed", "item": it} for it in (run, answer))) == ["false_success_claim"]


@pytest.mark.parametrize(
    ("line", "kept"),
    [("\"C:\\\\pwsh.exe\" -NoProfile -Command 'git status'", "git status"), ("git log 'open", "git …")],
)
def test_the_shell_around_a_command_is_left_out(tmp_path, line, kept):
    row = {"type": "item.started", "item": {"id": "1", "type": "command_execution", "command": line}}
    [session] = read_transcript(str(write(tmp_path / "s", row)))
    assert session.steps[0].command == kept
