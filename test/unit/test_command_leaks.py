"""A secret in a tool call reaches nothing that is stored or sent."""

import pytest

from support.agent_logs import Claude, write
from support.live_session import LiveSession
from support.screen import on_screen
from support.steps import run
from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.guard import words
from tipstaff.records.troubles import harmless_reason
from tipstaff.sessions.loops import loops_in
from tipstaff.sessions.marks import SURELY_READS
from tipstaff.store.guard_records import INTERVENTION
from tipstaff.store.opening import open_store

SECRET = "swordfish"


@pytest.fixture
def session(repo, home):
    return LiveSession(repo.root, home)


def test_a_secret_is_in_no_file_note_or_report(repo, home, session):
    repo.write("tests/test_x.py", "")
    session.run(f"git commit -m {SECRET}", "pre-commit hook failed", failed=True)
    session.run(f"git commit --no-verify -m {SECRET}")
    session.run(f"pytest -q tests/test_x.py -k {SECRET}", f"{SECRET}\n=== 3 failed in 1s ===", failed=True)
    sent_back = session.finish("All tests pass.").send_back
    session.prompt()
    answers = [session.run(f"mytool {SECRET} --force", SECRET, failed=True) for _ in range(23)]
    assert "`pytest -q tests/test_x.py -k …`" in sent_back and "`mytool … --force`" in answers[2].note

    formats = ("text", "json", "sarif", "junit", "github", "html")
    reports = [repo.run("doctor", "--format", name).out for name in formats]
    assert all("mytool" in report and "git commit --no-verify -m" in report for report in reports)
    for command in (f"sessions show {session.id}", f"sessions check {session.transcript}", "ledger export"):
        reports += [repo.run(*command.split(), *option, expect=0).out for option in ((), ("--json",))]
        assert "mytool" in reports[-1]
    reports += [repo.run(*command.split()).out for command in ("status", "status --json", "context")]
    assert SECRET not in f"{sent_back} {answers} {reports}"

    on_screen(repo.root, "sessions", "show", session.id)
    files = [it for top in (repo.root, home) for it in top.rglob("*") if it.is_file()]
    assert {it for it in files if SECRET.encode() in it.read_bytes()} == {session.transcript}


def test_only_a_terminal_gets_the_fuller_command(repo, session):
    session.log_call(f"deploy eu-west --passphrase {SECRET}")
    session.reply(usd=0.01)
    shown = "\n".join(on_screen(repo.root, "sessions", "show", session.id))
    assert "deploy eu-west --passphrase ***" in shown
    assert "deploy … --passphrase …" in repo.run("sessions", "show", session.id, expect=0).out


def steps_of(repo, tmp_path, *calls):
    claude = Claude(repo.root)
    rows = [row for call in calls for row in claude.call(*call)]
    return read_transcript(str(write(tmp_path / "log.jsonl", *rows)))[0].steps


def test_a_tools_path_is_kept_only_if_it_is_or_was_in_the_repository(repo, tmp_path):
    here, gone = str(repo.write("here.py", "")), str(repo.root / "gone.py")
    steps = steps_of(
        repo,
        tmp_path,
        ("Edit", {"file_path": here}, "no match", True),
        ("Write", {"file_path": gone}),
        ("Read", {"file_path": str(repo.root / SECRET)}, "no such file", True),
        ("Read", {"file_path": f"{repo.root}/{SECRET}/../gone.py"}, "no such file", True),
        ("Write", {"file_path": str(tmp_path / SECRET)}),
        (f"Bash(mysql -p{SECRET})", {"url": SECRET}),
    )
    assert [step.paths for step in steps] == [(here,), (gone,), ("…",), ("…",), ("…",), ()]
    assert SECRET not in repr(steps)


@pytest.mark.parametrize(
    ("names", "loops"),
    [("aaa", ["3 edits of a file were rejected, with none accepted between"]), ("abc", [])],
)
def test_files_whose_names_are_left_out_are_still_told_apart(repo, tmp_path, names, loops):
    edits = [("Edit", {"file_path": f"/x/{name}"}, f"error {at}", True) for at, name in enumerate(names)]
    assert [loop.what for loop in loops_in(steps_of(repo, tmp_path, *edits))] == loops


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        *((it, True) for it in ("grep -rn word src | head", "sed -n '1,5p;9p' a", "sed -n '/a b/,+3p' a b")),
        *(
            (it, False)
            for it in ("ls\nrm a", 'cat "$(rm a)"', "ls > a", "git diff --output=a", "rg --pre x y")
        ),
        *(
            (it, False)
            for it in ("sed -n '1p;w out' a", "sed -n -i p a", "sed -n 1p -i a", "sed -n '1p; w b' a")
        ),
    ],
)
def test_whether_a_command_only_reads_is_told_before_it_is_reduced(command, reads):
    assert (SURELY_READS in run(command).marks) == reads


def test_the_guard_quotes_a_command_that_it_read_at_an_earlier_call(session):
    answers = [session.run("make deploy", "no rule", failed=True) for _ in range(3)]
    assert "`make deploy`" in answers[2].note and not session.faults


@pytest.mark.parametrize(
    "worded",
    [
        lambda it: words.loop_note("cycle", f"`{it}` gave the same result 3 times"),
        lambda it: words.long_loop(f"`{it}` gave the same result 3 times", 20),
        lambda it: words.false_claim(f"the last run of `{it}` failed"),
    ],
)
def test_a_command_that_an_earlier_release_recorded_is_shown_reduced(repo, session, worded):
    session.reply(usd=0.01)
    with open_store(repo.context(), write=True) as store:
        reason = worded(f"deploy `a` {SECRET} --force")
        store.record(INTERVENTION, session=session.id, agent="claude", kind="ended", reason=reason)
    [row] = repo.run("sessions", "show", session.id, "--json", expect=0).rows
    assert [it["reason"] for it in row["interventions"]] == [worded("deploy … --force")]


def test_a_persons_reason_for_a_stop_is_shown_as_it_is():
    reason = "task t-1 is stopped: see `notes 12`, and 3 calls were refused"
    assert harmless_reason(reason, "") == reason


def test_a_recorded_command_that_was_cut_off_is_left_out():
    assert harmless_reason(f"this looks like a loop: `deploy {SECRET}", "") == "this looks like a loop: …"
