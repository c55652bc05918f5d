"""Rehearsals, lost sources, and what the webhook is told."""

import json
import shutil

import pytest
from unit.test_act_service import service, until

from support.loopback import Loopback, Reply
from support.trackers import BEADS, bead
from tipstaff.system.programs import without_program_output


@pytest.fixture
def hear(fleet, monkeypatch):
    """Runs one cycle, and gives what the webhook was sent."""
    with Loopback() as slack:
        monkeypatch.setenv("TIPSTAFF_WEBHOOK_URL", slack.url)

        def hear(mode="--apply", expect=0):
            if fleet._unsaved:
                fleet.save()
            slack.requests.clear()
            fleet.run("act", mode, expect=expect)
            return "\n".join(request.body["text"] for request in slack.requests)

        hear.slack = slack
        yield hear


def test_a_rehearsal_changes_nothing_and_keeps_each_plan_once(fleet):
    fleet.workers("w1")
    fleet.burning("t-1", owner="w1")
    fleet.configure(enabled=False, commands={"stop_task": ["touch", "ran"]})
    fleet.save()
    with service("0.1s", apply=False) as process:
        for _ in range(3):
            assert until(process, lambda row: "event" in row)["actions"] == {"planned": 2}
    assert (fleet.states(), fleet.holds(), fleet.audit()) == ({"t-1": "running"}, {}, [])
    assert not (fleet.root / "ran").exists()
    rows = fleet.run("act", "log", "--json", expect=0).rows
    assert [(it["status"], it["action"]) for it in rows] == [
        ("planned", "hold_agent"),
        ("planned", "stop_task"),
    ]
    assert fleet.run("act", "log", expect=0).out.count("would have") == 2
    assert fleet.run("act", "status", "--json").rows[0]["actions_left"] == 20
    fleet.run("act", "undo", rows[0]["id"], expect=12)


def test_rehearsals_show_a_pause_and_bring_no_real_one_nearer(fleet):
    fleet.policy("act: {cycle_minutes: 0, max_actions_per_hour: 2}\njudgement: {stalled_reviews: 2}")
    fleet.workers("w1")
    for number in range(6):
        fleet.in_review(f"t-{number}")
    fleet.save()

    def verbs(mode):
        return {row["action"] for row in fleet.run("act", mode, "--json").rows}

    assert "pause_fleet" not in verbs("--rehearse")
    assert "pause_fleet" in verbs("--rehearse")
    assert "pause_fleet" not in verbs("--apply")


@pytest.mark.parametrize(("mode", "said"), [("--apply", "done"), ("--rehearse", "would have")])
def test_each_finding_and_action_is_told_once(fleet, hear, mode, said):
    fleet.burning("t-1")
    fleet.task("t-2", "cancelled")
    fleet.pull(7, "t-2", approved=True)
    first = hear(mode)
    assert first.startswith("tipstaff act in repo")
    for line in (
        f"{said}: stop_task t-1",
        "withheld: close_pr #7",
        "FAIL: t-1 (high_token",
        ": #7 (orphaned",
    ):
        assert first.count(line) == 1
    assert hear(mode) == ""
    (fleet.root / ".git/tipstaff/told.json").unlink()
    fleet.burning("t-3")
    later = hear(mode)
    assert "t-3" in later and "t-1" not in later and "#7" not in later


def test_a_source_that_is_lost_fails_each_cycle_until_the_policy_turns_it_off(fleet, hear):
    def last_good():
        fleet.run("act", "--apply", "--metrics-file", "../m.prom")
        return (fleet.root.parent / "m.prom").read_text().split()[-1]

    fleet.write(BEADS, bead("web-1", "tombstone"))
    fleet.pull(7, "web-1", approved=True)
    assert "#7" in hear()
    good = last_good()
    (fleet.root / ".beads").rename(fleet.root / "away")
    assert "error: beads: earlier cycles read it" in hear(expect=12)
    assert hear(expect=12) == "" and last_good() == good
    (fleet.root / "away").rename(fleet.root / ".beads")
    back = hear()
    assert "recovered" in back and "#7" not in back
    assert hear() == ""
    shutil.rmtree(fleet.root / ".beads")
    assert "error: beads" in hear(expect=12)
    fleet.policy("sources: {beads: {enabled: false}}")
    assert "recovered" in hear()
    fleet.policy("{}")
    assert hear() == ""


@pytest.mark.parametrize("fault", ["store", "policy"])
def test_a_fault_that_ends_the_cycle_early_is_told_once_too(fleet, hear, fault):
    fleet.task("t-2", "cancelled")
    fleet.pull(7, "t-2", approved=True)
    fleet.policy("{}")
    hear()
    file = fleet.root / (".git/tipstaff/ledger.sqlite" if fault == "store" else ".ai/repo/policy.yaml")
    whole, code = file.read_bytes(), 12 if fault == "store" else 10
    file.write_text("act: [")
    assert "error: " in hear(expect=code)
    assert hear(expect=code) == ""
    file.write_bytes(whole)
    back = hear()
    assert "recovered" in back and "#7" not in back
    assert hear() == ""


def test_what_the_webhook_did_not_take_is_told_the_next_time(fleet, hear):
    fleet.burning("t-1")
    hear.slack.fault("POST", Reply({}, 500), times=1)
    hear(expect=12)
    late = hear()
    assert late.count("done: stop_task t-1") == 1 and f"undo --cycle {fleet.audit()[0].cycle}" in late
    assert hear() == ""


def test_much_news_goes_in_several_messages(fleet, hear):
    for number in range(40):
        fleet.burning(f"t-{number}")
    text = hear("--rehearse")
    assert len(hear.slack.requests) == 2 and all(f"FAIL: t-{number} " in text for number in range(40))


@pytest.mark.parametrize("key", ["commands: {stop_task: [./fail]}", "commands: {stop_task: [./fail, out]}"])
def test_what_a_failing_command_printed_is_neither_stored_nor_sent(fleet, hear, key):
    script = '#!/bin/sh\n[ "$1" ] || exec >&2\necho "login as marmalade: Permission denied"\nexit 3\n'
    fleet.write("fail", script).chmod(0o755)
    fleet.policy(f"act: {{{key}}}")
    fleet.burning("t-1")
    told, run = hear(expect=12), fleet.run("act", "--apply", expect=12)
    assert "exited with 3: permission denied" in told
    assert "marmalade" not in told + run.out + run.err + fleet.run("ledger", "export").out
    log = fleet.root / ".git/tipstaff/failed-command.log"
    assert str(log) in run.err and "marmalade" in log.read_text() and log.stat().st_mode & 0o077 == 0


def test_nor_is_what_a_trackers_program_printed(fleet, hear, monkeypatch):
    fleet.write("../bin/bd", "#!/bin/sh\necho 'no entry for marmalade' >&2\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(fleet.root.with_name("bin")), prepend=":")
    fleet.write(BEADS, bead("web-1", "in_progress"))
    fleet.spend("web-1", 300_000)
    told = hear(expect=12)
    assert "failed: stop_task web-1" in told
    assert "marmalade" not in told + json.dumps(fleet.run("ledger", "export").rows)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("x exited with 1: a secret", "x exited with 1"),
        ("no (git exited with 128: a (secret))  fix: do so", "no (git exited with 128)  fix: do so"),
        ("x exited with -9: one\nConnection refused, two", "x exited with -9: connection refused"),
    ],
)
def test_a_message_keeps_all_but_the_programs_own_words(message, kept):
    assert without_program_output(message) == kept


def test_a_rehearsal_says_that_act_is_off_and_not_that_it_has_recovered(fleet, hear):
    fleet.burning("t-1")
    fleet.configure(enabled=False)
    assert "act.enabled is false" in hear(expect=15)
    assert "recovered" not in hear("--rehearse")
    assert hear(expect=15) == ""
    assert "act is switched off" in fleet.run("act", expect=0).out
    assert "act.enabled is false" in fleet.run("act", "status", expect=0).err
