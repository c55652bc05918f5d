import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.loopback import Loopback, Reply
from support.sandbox import TIPSTAFF
from tipstaff.act.service import parse_interval
from tipstaff.errors import BadInput


@contextmanager
def service(every, apply=True):
    command = [TIPSTAFF, "act", "--every", every, *["--apply"] * apply]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def until(process, wanted):
    return next(row for row in map(json.loads, process.stdout) if wanted(row))


def test_it_outlives_bad_cycles_and_reloads_the_policy(fleet):
    fleet.burning("t-1")
    fleet.save()
    fleet.policy("act: {max_actions_per_hour: 0}\nsources: {beads: {enabled: true}}")
    with service("0.2s") as process:
        assert "beads" in until(process, lambda row: row.get("exit_code") == 12)["errors"][0]
        fleet.policy("act: [")
        until(process, lambda row: row.get("exit_code") == 10)
        fleet.policy("act: {max_actions_per_hour: 1}")
        assert until(process, lambda row: row.get("status") == "done")["target"] == "t-1"
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0


def test_sigterm_lets_the_action_in_hand_finish(fleet):
    fleet.burning("t-1", tokens=900_000)
    fleet.burning("t-2")
    fleet.save()
    os.mkfifo(fleet.root / "gate")
    fleet.configure(commands={"stop_task": ["cat", "gate"]})
    with service("1h") as process:
        with open(fleet.root / "gate", "w"):
            process.send_signal(signal.SIGTERM)
        rows = [json.loads(line) for line in process.stdout]
        assert process.wait() == 0
    assert [row.get("status") for row in rows] == ["done", "deferred", None]
    assert fleet.states() == {"t-1": "stopped", "t-2": "running"}


def test_intervals():
    assert [parse_interval(text) for text in ("1h", "90s", "1H30m", "0.5d")] == [3600, 90, 5400, 43200]
    for text in ("", "0s", "60", "-1h", "1 hour", "9" * 400 + "d"):
        with pytest.raises(BadInput):
            parse_interval(text)


def test_the_webhook_hears_once_of_a_cycle_that_acted_or_failed(fleet):
    with Loopback() as slack:
        fleet.configure(webhook_url=f"{slack.url}/hooks/SECRET")
        fleet.burning("<!channel>&@here")
        fleet.burning("t-2")
        fleet.cycle(0, apply=False)
        fleet.cycle(0)
        fleet.cycle(0)
        (request,) = slack.requests
        assert "2 done" in request.body["text"]
        assert "&lt;!channel&gt;&amp;@\u200bhere" in request.body["text"]
        slack.fault("POST", Reply({}, 500))
        fleet.policy(
            f"act: {{webhook_url: '{slack.url}/hooks/SECRET'}}\nsources: {{beads: {{enabled: true}}}}"
        )
        assert "the webhook answered 500" in fleet.run("act", "--apply", expect=12).err
        assert "error: beads" in slack.requests[1].body["text"]
    run = fleet.run("act", "--apply", expect=12)
    assert "could not be reached" in run.err
    assert "SECRET" not in run.out + run.err


def test_an_untrusted_webhook_hears_nothing(fleet, monkeypatch):
    monkeypatch.delenv("TIPSTAFF_TRUST")
    with Loopback() as slack:
        fleet.configure(webhook_url=slack.url)
        fleet.burning("t-1")
        assert fleet.cycle(15) == ["done stop_task t-1"]
        assert slack.requests == []


def test_metrics_parse_and_keep_the_last_good_time_through_a_bad_cycle(fleet):
    def metrics(expect):
        fleet.run("act", "--apply", "--metrics-file", "m.prom", expect=expect)
        families = text_string_to_metric_families((fleet.root / "m.prom").read_text())
        return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}

    fleet.burning("t-1")
    fleet.save()
    began, good = fleet.now().timestamp(), metrics(0)
    assert good["tipstaff_findings", "high_token_without_publication"] == 1
    assert good["tipstaff_findings", "stuck_reviewing"] == 0
    assert good["tipstaff_actions", "done", "stop_task"] == 1
    assert (good["tipstaff_budget_left", "actions"], good["tipstaff_budget_left", "redeploys"]) == (19, 2)
    last_good = ("tipstaff_last_good_cycle_timestamp_seconds",)
    assert good[last_good] >= began
    (fleet.root / ".git/tipstaff/ledger.sqlite").write_text("damage")
    bad = metrics(12)
    assert (bad[last_good], bad["tipstaff_cycle_exit_code",]) == (good[last_good], 12)


def test_a_command_gets_its_target_as_text(fleet):
    fleet.configure(commands={"stop_task": ["touch", "{target}"]})
    fleet.burning("$(touch x) {kind}", tokens=900_000)
    fleet.burning("--version")
    assert fleet.cycle(12) == ["done stop_task $(touch x) {kind}", "failed stop_task --version"]
    fleet.configure(commands={"stop_task": ["touch", "--", "{target}"]})
    fleet.cycle(0)
    assert {path.name for path in fleet.root.iterdir()} == {".ai", ".git", "$(touch x) {kind}", "--version"}


def test_a_rule_of_ones_own_gets_no_more_than_the_shipped_ones(fleet):
    fleet.run("rules", "new", "greedy", expect=0)
    rule, validator = (next(fleet.root.glob(f".ai/repo/**/greedy.{suffix}")) for suffix in ("md", "py"))
    verbs = "hold_agent, resume_agent, close_pr, redeploy, start_task"
    lines = [line for line in rule.read_text().splitlines() if not line.startswith("  may:")]
    own = f"  enforced_by: [act]\n  may: [{verbs}]"
    rule.write_text("\n".join(own if line.startswith("  enforced_by:") else line for line in lines))
    steps = "hold_agent lead,hold_agent hub-reviewer,resume_agent w1,close_pr #1,redeploy fleet,stop_task t-2"
    validator.write_text(
        "from tipstaff.api import Finding, Intervention\n"
        "def greedy(work):\n"
        f"    steps = tuple(Intervention(*step.split()) for step in {steps.split(',')})\n"
        "    yield Finding(kind='greedy', subject='t-2', message='all', licenses=steps)\n"
    )
    fleet.configure(redeploy_command=["true"])
    fleet.add("agent.held", agent="w1", reason="judgement:greedy")
    fleet.task("t-1", "failed")
    fleet.task("t-2")
    fleet.pull(1, "t-1")
    lines = fleet.cycle(15)
    assert (len(lines), {line.split()[0] for line in lines}) == (5, {"withheld"})
    assert fleet.audit() == []
