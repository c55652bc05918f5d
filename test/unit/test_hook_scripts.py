"""The hook-wiring rule's reading of a script, against what a real shell does with it."""

import os
import subprocess

import pytest
from hypothesis import given, strategies as st

from tipstaff.hooks.exit_codes import commands_in, runs_a_check

SCRIPTS = [
    "CALL",
    "exec CALL\necho never",
    "CALL\necho done",
    "CALL\nexit",
    "CALL\nexit 0",
    "CALL || true",
    "CALL || :",
    "CALL || echo failed",
    "CALL || exit\necho done",
    "CALL || { echo failed; exit 1; }\necho done",
    "CALL || { echo failed; exit 0; }",
    "CALL || failed=1\necho done\nexit ${failed:-0}",
    "CALL && echo passed",
    "CALL && echo passed\necho done",
    "CALL && echo passed || true",
    "CALL | cat",
    "set -o pipefail\nCALL | cat",
    "# No pipefail here.\nCALL | cat",
    "CALL & # Do not wait.",
    "CALL\ntrue # whatever $? is",
    "set -e\nls | cat | cat\nCALL && echo passed\necho done",
    "cat <<EOF; ls\nCALL || true\nEOF\nCALL",
    "CALL &",
    "CALL &\nwait $!",
    "CALL >/dev/null 2>&1",
    "CALL \\\n  --strict # || true",
    "CALL\ncode=$?\necho done\nexit $code",
    "set -e\nCALL\necho done",
    "set -eu\nset +e\nCALL\necho done",
    "set -o errexit\nCALL || true",
    "if ! CALL; then echo failed; exit 1; fi\necho done",
    "if ! CALL; then echo failed; fi",
    "if command -v tipstaff; then CALL; else echo absent; fi",
    "if command -v tipstaff; then\n  CALL\nfi\necho done",
    "command -v tipstaff && CALL",
    "case a in a) CALL ;; b) echo other ;; esac",
    "check() {\n  CALL\n}\ncheck",
    "check() {\n  CALL\n  code=$?\n  return $code\n}\ncheck",
    "(cd . && CALL) || exit 1\necho done",
    "{ CALL; } || exit 1\necho done",
    "cat <<EOF\nCALL || true\nEOF\nCALL",
    "CALL\n[ $? -eq 0 ] || exit 1\necho done",
    "CALL\nif [ $? -ne 0 ]; then exit 1; fi\necho done",
    "if CALL; then\n  exit 0\nfi\nexit 1",
    "CALL && exit 0\necho failed\nexit 1",
    'CALL && passed=1\necho done\n[ -n "$passed" ]',
    "CALL && exit 0 || true",
    "( CALL ) || true",
    "{ CALL; } | cat",
    "exec CALL || true",
    "CALL || ((failures++))\nexit $failures",
    "for _ in 1; do\n  CALL\n  echo checked\ndone",
]


def calls_in(script):
    return [command for command in commands_in(script) if runs_a_check(command.words)]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_is_blamed_exactly_when_a_shell_loses_the_failure(script, tmp_path):
    script = script.replace("CALL", "tipstaff watch")
    failing = tmp_path / "tipstaff"
    failing.write_text("#!/bin/sh\nexit 11\n")
    failing.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=environment, cwd=tmp_path, capture_output=True)
    (call,) = calls_in(script)
    assert bool(call.swallowed_by()) == (done.returncode == 0)


@given(st.lists(st.sampled_from(" ".join(SCRIPTS).replace("CALL", "tipstaff\0watch").split(" "))))
def test_any_script_can_be_read(words):
    script = " ".join(words).replace("\0", " ")
    for call in calls_in(script):
        assert 1 <= call.line <= script.count("\n") + 1
        assert call.swallowed_by() == "" or "\n" not in call.swallowed_by()
