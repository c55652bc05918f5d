"""No fault of ours makes `guard` or `episode` exit with a code that an agent takes for a refusal."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from support.sandbox import PROJECT, TIPSTAFF
from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS
from tipstaff.cli.failsafe import AGENT_FLAGS

CALL = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Edit", "transcript_path": "/no"}
START = json.dumps({"session_id": "s", "hook_event_name": "SessionStart", "source": "startup"})
BOTH = ["guard --claude", "episode start --claude"]


def shell(repo, script, stdin=START, **variables):
    """Runs the real entry point, which is `$T` in the script."""
    environment = os.environ | {"T": TIPSTAFF} | variables
    return subprocess.run(
        script, shell=True, cwd=repo.root, env=environment, input=stdin, capture_output=True, text=True
    )


def test_every_agents_flag_is_covered():
    assert {f"--{name}" for name in HOOKED_AGENTS} == set(AGENT_FLAGS)
    assert all(f" {flag} " in (PROJECT / "bin/tipstaff").read_text() for flag in AGENT_FLAGS)


@pytest.mark.parametrize(
    "arguments",
    [
        "guard --claude --unknown",
        "guard --gemini --codex",
        "guard --codex --agent",
        "guard --claude=1",
        "guard extra --claude",
        "--unknown guard --claude",
        "-C /no/such guard --gemini",
        "episode begin --claude",
        "episode --claude",
        "episode start --codex --claude",
    ],
)
def test_a_wrong_call_goes_through_and_the_person_is_told_once(repo, arguments):
    first, second = (
        repo.run(*arguments.split(), stdin=json.dumps(CALL | {"hook_event_name": ""}), expect=0) for _ in "12"
    )
    assert "calls go ahead" in json.loads(first.out)["systemMessage"]
    assert second.out == "" and second.err.startswith("tipstaff: ")


@pytest.mark.parametrize(
    "arguments", ["guard --unknown", "episode begin", "doctor --claude", "hooks install --claude --unknown"]
)
def test_a_wrong_call_that_is_no_hook_still_exits_2(repo, arguments):
    repo.run(*arguments.split(), expect=2)


@pytest.mark.parametrize("flag", AGENT_FLAGS)
@pytest.mark.parametrize(
    "payload",
    ["", "[]", "\0", "[" * 100_000, '{"cwd": "a\\u0000b", "session_id": "\\ud800", "tool_input": 1}'],
    ids=range(5),
)
def test_odd_input_under_a_bad_policy_goes_through(repo, flag, payload):
    repo.policy("budgets: [")
    repo.run("guard", flag, stdin=payload, expect=0)
    repo.run("episode", "start", flag, "--policy", "/no/such", stdin=payload, expect=0)


@pytest.mark.parametrize("arguments", BOTH)
@pytest.mark.parametrize(
    "script",
    [
        "$T ARGS >&- 2>&- <&-",
        "$T ARGS --unknown >/dev/full 2>&1",
        "$T ARGS >/dev/full 2>&1",
        "$T ARGS 0>/dev/null",
        "mkdir gone && cd gone && rmdir ../gone && $T ARGS",
    ],
)
def test_a_missing_stream_or_folder_refuses_nothing(repo, arguments, script):
    assert shell(repo, script.replace("ARGS", arguments)).returncode == 0


@pytest.mark.parametrize("script", ["$T guard --claude 2>/dev/full", "$T -C . -C . guard --claude"])
def test_a_real_refusal_stands(repo, script):
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "deferred"}')
    repo.commit()
    repo.git("switch", "--quiet", "--create", "bd-7")
    assert shell(repo, script, json.dumps(CALL)).returncode == 2


@pytest.mark.parametrize("damage", ["raise ImportError('gone')", "raise SystemExit(2)"])
def test_a_library_that_does_not_load_is_told_of_only_at_the_start(repo, damage):
    folder = str(repo.write("damaged/msgspec.py", damage).parent)
    guard, start = (shell(repo, f"$T {it}", PYTHONPATH=folder) for it in BOTH)
    assert (guard.returncode, guard.stdout, start.returncode) == (0, "", 0)
    assert "not guarded" in json.loads(start.stdout)["systemMessage"]
    assert shell(repo, "$T doctor", PYTHONPATH=folder).returncode != 0


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM])
def test_a_signal_refuses_nothing(repo, number):
    with subprocess.Popen([TIPSTAFF, "guard", "--codex"], cwd=repo.root, stdin=subprocess.PIPE) as hook:
        hook.stdin.write(b" " * 200_000)  # More than a pipe holds, so the hook is reading by now.
        hook.send_signal(number)
    assert hook.returncode == 0


@pytest.mark.parametrize("is_set_up", [False, True])
def test_a_checkout_that_cannot_set_itself_up_refuses_nothing(repo, is_set_up):
    shutil.copytree(PROJECT / "bin", repo.root / "bin")
    repo.write("scripts/setup", "#!/bin/sh\nexit 12\n").chmod(0o755)
    for path in ("pyproject.toml", ".venv/installed.toml")[: 1 + is_set_up]:
        repo.write(path, "")
    guard, start = (shell(repo, f"bin/tipstaff -C . {it}") for it in BOTH)
    assert (guard.returncode, guard.stdout, start.returncode) == (0, "", 0)
    assert "not guarded" in json.loads(start.stdout)["systemMessage"]
    for other in ("guard", "hooks install --claude", ""):
        assert shell(repo, f"bin/tipstaff {other}").returncode == 12
