"""Colour, progress, closed pipes, and other people's text."""

import json
import os
import subprocess
import sys

import pexpect
import pytest
from hypothesis import given, strategies as st

from support.pack import BROKEN_RECORD, RECORDS, add_rule
from support.sandbox import NOW, TIPSTAFF
from tipstaff.model.wording import command, printable
from tipstaff.report.lines import json_line

HOSTILE = [
    "\x1b[2J\x1b]0;owned\x07",
    "\x9b31m\x7f",
    "one\n::error::two\r::warning::three\u2028",
    "::stop-commands::x",
    "a ##[error]b ##vso[task.complete]",
    "$(touch owned) `touch owned` '; touch owned; '",
    "\t'; touch owned; '\\",
    "--force",
    "<script>alert(1)</script>",
    "\u202egnp.exe",
]


def on_terminal(program, *arguments, cwd=None, **variables):
    environment = os.environ | {"TERM": "xterm"} | variables
    return pexpect.run(" ".join([program, *arguments]), cwd=cwd, env=environment, timeout=120).decode()


def assert_inert(output):
    for line in output.split("\n"):
        assert line.isprintable()
        assert not line.lstrip().startswith("::") and "##[" not in line and "##vso[" not in line


def test_colour_follows_the_terminal_and_no_color(repo):
    assert "\x1b[" in on_terminal(TIPSTAFF, "doctor", cwd=repo.root)
    for variables in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        plain = on_terminal(TIPSTAFF, "doctor", cwd=repo.root, **variables)
        assert "\x1b" not in plain
        assert ("SKIP" if "TERM" in variables else "Nothing is wrong") in plain
    assert "\x1b" not in on_terminal(TIPSTAFF, "doctor --json", cwd=repo.root) + repo.run("doctor").out


def test_rich_is_imported_for_a_terminal_and_never_for_a_pipe_or_a_hook(repo):
    trace = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert " rich.text" in on_terminal(TIPSTAFF, "doctor", cwd=repo.root, **trace)
    for call in ("doctor", "status", "rules list", "act", "--help"):
        imported = repo.run(*call.split(), env=trace).err
        assert " tipstaff.cli" in imported and " tipstaff.report.screens" not in imported
        # These two import httpx, which imports rich for a command line of its own.
        assert " rich" not in imported or call in ("act", "--help")

    repo.commit()
    hook = repo.write(".git/hooks/post-commit", f"#!/bin/sh\n{TIPSTAFF} doctor\n")
    hook.chmod(0o755)
    in_hook = on_terminal("git", "commit --allow-empty -m next", cwd=repo.root, **trace)
    assert "SKIP" in in_hook and " rich" not in in_hook


def test_status_follows_the_repository_and_gives_the_screen_back(repo):
    following = pexpect.spawn(
        TIPSTAFF, ["status", "--follow"], cwd=repo.root, env=os.environ | {"TERM": "xterm"}, timeout=120
    )
    try:
        following.expect_exact("\x1b[?1049h")
        following.expect("nobody")
        repo.policy("budgets: [")
        following.expect("and no later")
        repo.policy("budgets: {day_usd: 7}")
        following.expect_exact("$0.00 of $7.00")
        following.sendintr()
        following.expect_exact("\x1b[?1049l")
        following.expect_exact("\x1b[?25h")
        following.expect(pexpect.EOF)
        assert following.wait() == 0
    finally:
        following.close()


def test_long_work_shows_progress_on_a_terminal_only(tmp_path):
    script = tmp_path / "work.py"
    script.write_text(
        "import itertools, sys, time\n"
        "from tipstaff.system.progress import counting\n"
        "time.monotonic = itertools.count(step=float(sys.argv[1])).__next__\n"
        "list(counting('reading', 'ab'))\n"
    )
    long, short = (on_terminal(sys.executable, str(script), step) for step in ("1", "0.01"))
    assert long == "\r\x1b[Kreading: 50%\r\x1b[Kreading: 100%\r\x1b[K"
    assert short == ""
    assert subprocess.run([sys.executable, script, "1"], capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("doctor", 10),
        ("watch --json", 11),
        ("doctor -v", 10),
        ("rules list", 0),
        ("policy show", 0),
        ("-h", 0),
    ],
)
def test_a_closed_pipe_is_silent_and_keeps_the_exit_code(repo, arguments, code):
    repo.write(f"{RECORDS}/bad.md", BROKEN_RECORD)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [TIPSTAFF, *arguments.split()], cwd=repo.root, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


def test_hostile_text_stays_text_in_reports_and_waivers(repo, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    finding = "Finding(kind='k', subject=t, title=t, message=t, paths=(t,), fix=command('rm', t))"
    add_rule(repo, "mine", f"return [{finding} for t in {HOSTILE!a}]")
    assert_inert(repo.run("doctor", "--verbose", expect=10).out)
    report = repo.doctor(expect=10)
    assert_inert(report.out)
    assert [row["title"] for row in report.of("k")] == HOSTILE
    assert_inert(
        repo.run("waive", "--all", "--reason", "".join(HOSTILE), "--until", "2099-01-01", expect=0).out
    )
    assert {row["waiver"]["reason"] for row in repo.doctor(expect=0).of("k")} == {"".join(HOSTILE)}


def test_a_trackers_hostile_titles_stay_text(repo):
    idle = {"status": "in_progress", "updated_at": "2026-01-01T00:00:00Z"}
    rows = [idle | {"id": text, "title": text, "assignee": text} for text in HOSTILE]
    repo.write(".beads/issues.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    for call in ("doctor --verbose", "doctor --json", "tasks"):
        output = repo.run(*call.split(), "--now", NOW).out
        assert "<script>" in output
        assert_inert(output)
    claims = repo.doctor().of("abandoned_claim")
    assert len(claims) == len(HOSTILE)
    for claim in claims:
        script = 'bd() { printf "%s\\0" "$@"; }; ' + printable(claim["fix"])
        words = subprocess.check_output(["bash", "-c", script], cwd=repo.root).decode().split("\0")
        assert claim["subject"] in words
    assert not (repo.root / "owned").exists()


@pytest.mark.parametrize("arguments", [("doctor", "--now"), ("rules", "show"), ("-C",)])
def test_an_error_that_repeats_its_argument_is_inert(repo, arguments):
    run = repo.run(*arguments, "".join(HOSTILE), expect=2)
    assert_inert(run.out + run.err)


def test_a_file_name_that_is_not_utf8_is_reported(repo):
    try:
        repo.write(os.fsdecode(RECORDS.encode() + b"/caf\xe9.md"), BROKEN_RECORD)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    repo.git("add", "--all")
    assert r"caf\udce9.md" in repo.run("watch", "--hook", "pre-commit", expect=11).out
    assert r"caf\udce9.md" in repo.doctor(expect=10).out
    repo.run("waive", "--all", "--reason", "old", "--until", "2099-01-01", expect=0)
    repo.doctor(expect=0)


@pytest.mark.parametrize("operand", [*HOSTILE, "caf\udce9", "été", ""])
def test_a_printed_fix_hands_the_shell_exactly_its_operand(operand, tmp_path):
    script = 'last() { printf %s "${@: -1}"; }; ' + printable(command("last", operand))
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path) == os.fsencode(operand)
    assert not os.listdir(tmp_path)


def test_an_operand_is_never_a_flag():
    assert command("git add", "--force") == "git add -- --force"


@given(st.lists(st.text() | st.sampled_from(["#", "##", "[", "vso", "\\", "\x7f"])).map("".join))
def test_any_text_survives_json(text):
    line = json_line({text: [text]})
    assert_inert(line)
    assert json.loads(line) == {text: [text]}
