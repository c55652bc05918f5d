"""One ordinary tool call through the guard, in a session that goes on between the calls."""

import json
import os
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench import tracker_data
from bench.timing import Job, Timing, race
from support.live_session import LiveSession
from support.sandbox import TIPSTAFF, Sandbox
from tipstaff.model.events import new_event
from tipstaff.store.audit import INTENT, RESULT
from tipstaff.store.opening import open_store
from tipstaff.store.rows import row_of

EMPTY_HOOK = """\
repos:
  - repo: local
    hooks:
      - {id: nothing, name: nothing, entry: "true", language: system, always_run: true, pass_filenames: false}
"""
_ACTIONS_A_TASK = 0.144
_TRANSCRIPT_BYTES_A_TASK = 500
_TOOL_SECONDS = 0.05
"""Between two hooks the tool runs, or the model thinks. The first records its spend meanwhile."""
_OUTPUT = "a line of a build's output\n" * 400


def _write_actions(repo: Sandbox, count: int) -> None:
    """A month at the full budget of 20 an hour."""
    events = []
    for number in range(count):
        at = datetime.now(UTC) - timedelta(minutes=3 * (count - number))
        action = {"action_id": f"a-{number}", "cycle": f"c-{number // 20}", "kind": "abandoned_claim"}
        action |= {"action": "stop_task", "target": f"old-{number}", "source": "beads"}
        events += [new_event(INTENT, at, **action), new_event(RESULT, at, status="done", **action)]
    with open_store(repo.context(), write=True) as store:
        store.append(map(row_of, events))


def measure_guard(repo: Sandbox, tasks: int) -> dict[str, Timing]:
    export = Path(tracker_data.write_beads(repo.root, tasks))
    task = next(row for row in map(json.loads, export.open()) if row["status"] == "in_progress")
    repo.write(".pre-commit-config.yaml", EMPTY_HOOK)
    repo.commit()
    repo.git("switch", "--quiet", "--create", f"agent/{task['id']}")
    _write_actions(repo, round(tasks * _ACTIONS_A_TASK))
    session = LiveSession(repo.root, Path(os.environ["HOME"]), model="claude-sonnet-4-5")
    session.branch = f"agent/{task['id']}"

    def work(payload: Path, event: str, ending: str) -> Callable[[], None]:
        def go_on() -> None:
            time.sleep(_TOOL_SECONDS)
            session.log_call(f"make part{time.time_ns()}{ending}", _OUTPUT)
            session.reply(usd=0.01)
            payload.write_text(json.dumps(session.payload(event)))

        return go_on

    def job(event: str, ending: str = "", **variables: str) -> Job:
        payload = repo.root.with_name("payload.json")
        before = work(payload, event, ending)
        return Job([TIPSTAFF, "guard", "--claude"], repo.root, variables, 0, before, payload)

    while session.transcript.stat().st_size < tasks * _TRANSCRIPT_BYTES_A_TASK:
        session.log_call(f"make part{time.time_ns()}", _OUTPUT)
    budgets = {f"TIPSTAFF_BUDGET_{scope}_USD": "1000" for scope in ("SESSION", "TASK", "DAY")}
    jobs = {
        "pre-commit run": Job([Path(sys.executable).with_name("pre-commit"), "run"], repo.root),
        "before a call": job("PreToolUse"),
        "with three budgets": job("PreToolUse", **budgets),
        "after a call": job("PostToolBatch"),
        # A command that is more than plain words needs the shell's parser.
        "after a pipeline": job("PostToolBatch", " 2>&1 | tail -5"),
    }
    # A session's first calls read everything once, and are not ordinary.
    race(jobs, rounds=3)
    # Git hashes a file as new as its index at every look, which would slow only the baseline.
    repo.git("status")
    timings = race(jobs, rounds=41)
    if said := [it.output for name, it in timings.items() if it.output and name != "pre-commit run"]:
        raise SystemExit(f"wrong answer: {said[0]}")
    repo.run("ledger", "record", "task.state", f"task={task['id']}", "state=stopped", expect=0)
    repo.run("guard", "--claude", stdin=json.dumps(session.payload()), expect=2)
    return timings
