"""The timed rows. Each checks the answer too, since a wrong one is easily quick."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from bench import fleet_data, knowledge_data, ledger_data, logs_data, tracker_data
from bench.guard_row import EMPTY_HOOK, measure_guard
from bench.timing import Job, Timing, race
from support.sandbox import NOW, TIPSTAFF, Sandbox, tool

_LOADS = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


@dataclass
class Row:
    work: str
    size: int
    measure: Callable[[Sandbox, int], dict[str, Timing]]
    """Timings by name. The first is the baseline."""
    reach: dict[str, float]
    """By name of a timing: the share of the baseline's time that it may take."""
    megabytes: int | None = None
    peers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By name of a timing: those of which the fastest is its baseline, if that is not the first."""


def _expect(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise SystemExit(f"wrong answer: {found:,} {what}, not {wanted:,}")


def _count(repo: Sandbox, kind: str) -> int:
    return len(repo.doctor().of(kind))


def _forget(repo: Sandbox) -> Callable[[], None]:
    def forget() -> None:
        shutil.rmtree(repo.root / ".git/tipstaff-cache", ignore_errors=True)
        shutil.rmtree(_user_cache(repo), ignore_errors=True)

    return forget


def _user_cache(repo: Sandbox) -> Path:
    return repo.root.with_name("cache") / "tipstaff"


def _doctor(repo: Sandbox, exit_code: int = 0) -> dict[str, Job]:
    command = [TIPSTAFF, "doctor", "--now", NOW]
    return {
        "cold": Job(command, repo.root, exit_code=exit_code, before=_forget(repo)),
        "warm": Job(command, repo.root, exit_code=exit_code),
    }


def _watch(write_tasks: Callable[[Path, int], object]) -> Callable[[Sandbox, int], dict[str, Timing]]:
    def measure(repo: Sandbox, tasks: int) -> dict[str, Timing]:
        knowledge_data.write_history(repo.root, tasks // 25, 100)
        write_tasks(repo.root, tasks)
        repo.write(".pre-commit-config.yaml", EMPTY_HOOK)
        repo.write("lefthook.yml", "pre-commit:\n  commands:\n    nothing:\n      run: 'true'\n")
        repo.commit()
        repo.write("change.txt", "A staged change.\n")
        repo.git("add", "change.txt")
        programs = Path(sys.executable).parent
        commands = {
            "pre-commit run": [programs / "pre-commit", "run"],
            "by hand": [TIPSTAFF, "watch"],
            "in the hook": [TIPSTAFF, "watch", "--hook", "pre-commit"],
            "lefthook": [programs / "lefthook", "run", "pre-commit"],
            "prek": [programs / "prek", "run"],
        }
        timings = race({name: Job(command, repo.root) for name, command in commands.items()}, rounds=41)
        _expect("tasks", len(repo.run("tasks", "--all", "--json").rows), tasks)
        _expect(
            "rules skipped",
            sum(
                row["level"] != "OK" for row in repo.run("watch", "--json").rows if row["category"] == "tasks"
            ),
            0,
        )
        return timings

    return measure


def _beads(repo: Sandbox, tasks: int, abandoned_every: int = 200) -> dict[str, Timing]:
    export = tracker_data.write_beads(repo.root, tasks, abandoned_every)
    repo.commit()
    # Git hashes a file anew at every look if it was staged just as it was written, until this clears that.
    time.sleep(1.1)
    repo.git("status")
    timings = race(
        {"json.loads": Job([sys.executable, "-c", _LOADS, export], repo.root), **_doctor(repo)}, rounds=11
    )
    _expect("abandoned claims", _count(repo, "abandoned_claim"), tasks // abandoned_every)
    return timings


def _ledger(repo: Sandbox, tasks: int) -> dict[str, Timing]:
    events = repo.root.with_name("events.jsonl")
    ledger_data.write_events(events, tasks)
    repo.commit()
    imported = repo.run("ledger", "import", "--json", events, expect=0).rows[0]["imported"]
    _expect("events", imported, tasks * ledger_data.EVENTS_A_TASK)
    with events.open("w") as export:
        subprocess.run([TIPSTAFF, "ledger", "export"], cwd=repo.root, stdout=export, check=True)
    baseline = Job([sys.executable, "-c", _LOADS, events], repo.root)
    timings = race({"json.loads": baseline, **_doctor(repo, exit_code=10)}, rounds=11)
    _expect("stuck reviews", _count(repo, "stuck_reviewing"), tasks // ledger_data.STUCK_EVERY)
    return timings


def _with_logs(repo: Sandbox, megabytes: int) -> tuple[dict[str, str], Job]:
    """The variables that lead to the logs, and ccusage on them."""
    home = repo.root.with_name("home")
    tracker_data.write_beads(repo.root, logs_data.TASKS)
    repo.commit()
    logs_data.write_logs(home / ".claude", repo.root, megabytes)
    variables = {"HOME": str(home), "TOKSCALE_PRICING_CACHE_ONLY": "1"}
    variables["XDG_CACHE_HOME"] = str(_user_cache(repo).parent)
    return variables, Job([tool("ccusage-20"), "daily", "--offline", "--json"], repo.root, variables)


def _usage(repo: Sandbox, megabytes: int) -> dict[str, Timing]:
    variables, ccusage = _with_logs(repo, megabytes)
    ours, tokscale = [TIPSTAFF, "usage", "--json"], [tool("tokscale"), "--json", "--no-spinner"]
    tokscales_cache = Path(variables["HOME"], ".config/tokscale")
    jobs = {
        "ccusage": ccusage,
        "tokscale, cold": Job(
            tokscale, repo.root, variables, before=lambda: shutil.rmtree(tokscales_cache, ignore_errors=True)
        ),
        "tokscale, warm": Job(tokscale, repo.root, variables),
        "cold": Job(ours, repo.root, variables, before=_forget(repo)),
        "warm": Job(ours, repo.root, variables),
    }
    timings = race(jobs, rounds=7)
    _expect("indexes where a cold run removes them", _user_cache(repo).is_dir(), 1)
    # The one count that every row of a message repeats, so that the two programs must agree on it.
    wanted = json.loads(timings["ccusage"].output)["totals"]["cacheReadTokens"]
    for name in ("cold", "warm"):
        rows = [json.loads(line) for line in timings[name].output.splitlines()]
        _expect("cache reads", sum(row["cache_read_tokens"] for row in rows), wanted)
        _expect("unpriced tokens", sum(row["unpriced_tokens"] for row in rows), 0)
    return timings


def _sessions(repo: Sandbox, megabytes: int) -> dict[str, Timing]:
    variables, ccusage = _with_logs(repo, megabytes)
    repo.policy("judgement: {recent_session_minutes: 1000000, silent_session_minutes: 1000000}\n")
    doctor = {name: replace(job, variables=variables) for name, job in _doctor(repo).items()}
    timings = race({"ccusage": ccusage, **doctor}, rounds=7)
    looping = len(list(Path(variables["HOME"]).glob(f".claude/projects/*/{logs_data.LOOPING}*.jsonl")))
    _expect("loops", len(repo.doctor(env=variables).of("session_loop")), looping)
    return timings


def _candidates(repo: Sandbox, candidates: int) -> dict[str, Timing]:
    knowledge_data.write_history(repo.root, candidates, candidates * 10)
    timings = race({"git log": Job(["git", "log", "--name-only"], repo.root), **_doctor(repo)}, rounds=11)
    queue = repo.run("knowledge", "candidates", "--json").rows
    _expect("ages from commits", sum(row["age_source"] == "commit" for row in queue), candidates)
    return timings


def _fleet(repo: Sandbox, branches: int, rounds: int = 5) -> dict[str, Timing]:
    states = fleet_data.write_history(repo, branches)
    numbers = count()

    def commit_on_the_trunk() -> None:
        number = next(numbers)
        for path in list(fleet_data.HOT_FILES)[:3]:
            lines = (repo.root / path).read_text().splitlines(keepends=True)
            lines[500 + 100 * number] = f"changed in round {number}\n"
            repo.write(path, "".join(lines))
        repo.commit(f"Round {number}", NOW)
        repo.git("update-ref", "refs/remotes/origin/main", "main")

    doctor = Job([TIPSTAFF, "doctor", "--json", "--now", NOW], repo.root)
    jobs = {
        "git merge-tree": _merge_every_branch(repo),
        "cold": replace(doctor, before=_forget(repo)),
        "after a commit": replace(doctor, before=commit_on_the_trunk),
        "warm": doctor,
    }
    timings = race(jobs, rounds)
    stranded = {name for name, state in states.items() if state == "stranded"}
    for name in list(jobs)[1:]:
        rows = [json.loads(line) for line in timings[name].output.splitlines()]
        findings = [row for row in rows if row.get("kind") == "stranded_work"]
        found = {it for row in findings for it in row["evidence"].get("branches", [row["subject"]])}
        _expect(f"branches wrongly called stranded or not, {name}", len(found ^ stranded), 0)
    rows = repo.run("branches", "--all", "--json", "--now", NOW).rows
    right = sum(states[row["branch"]] == row["state"] for row in rows)
    _expect("branches in the right state", right, len(states))
    return timings


def _merge_every_branch(repo: Sandbox) -> Job:
    """Return the job that merges each unmerged branch into the trunk, with new objects kept apart."""
    unmerged = repo.git("for-each-ref", "--no-merged=main", "--format=main %(refname)", "refs/remotes")
    objects = repo.root.with_name("objects")

    def empty_the_folder() -> None:
        shutil.rmtree(objects, ignore_errors=True)
        objects.mkdir()

    return Job(
        ["git", "merge-tree", "--stdin", "--name-only"],
        repo.root,
        {
            "GIT_OBJECT_DIRECTORY": str(objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repo.root / ".git/objects"),
        },
        before=empty_the_folder,
        stdin=repo.write("../merges", unmerged + "\n"),
    )


_HOOK_REACH = {"by hand": 0.55, "in the hook": 0.55}
_USAGE = Row(
    "`usage`, 1 GB of logs",
    1_024,
    _usage,
    {"cold": 1.0, "warm": 0.4},
    200,
    {"cold": ("ccusage", "tokscale, cold"), "warm": ("ccusage", "tokscale, warm")},
)
_SESSIONS = Row("`doctor`, the same logs, all recent", 1_024, _sessions, {"cold": 2.5, "warm": 0.5}, 500)
ROWS = {
    "watch": Row(
        "`watch`, 1,000 beads tasks, 40 candidates", 1_000, _watch(tracker_data.write_beads), _HOOK_REACH
    ),
    "watch-backlog": Row(
        "`watch`, 1,000 Backlog.md tasks, 40 candidates",
        1_000,
        _watch(tracker_data.write_backlog),
        _HOOK_REACH,
    ),
    "guard": Row(
        "`guard`, 100,000 tasks, 14,400 actions, a 50 MB transcript",
        100_000,
        measure_guard,
        dict.fromkeys(("before a call", "with three budgets", "after a call", "after a pipeline"), 0.55),
    ),
    "beads": Row("`doctor`, 100,000 beads tasks", 100_000, _beads, {"cold": 1.5, "warm": 1.5}, 500),
    "beads-abandoned": Row(
        "the same, with 20,000 abandoned claims",
        100_000,
        partial(_beads, abandoned_every=5),
        {"cold": 2, "warm": 2},
        500,
    ),
    "ledger": Row(
        "`doctor`, 100,000 tasks, 1,000,000 events", 100_000, _ledger, {"cold": 0.5, "warm": 0.5}, 500
    ),
    "usage": _USAGE,
    "sessions": _SESSIONS,
    # Start-up weighs more on fewer logs.
    "usage-300": replace(_USAGE, work="`usage`, 300 MB of logs", size=300, reach={"cold": 1.35, "warm": 1.3}),
    "sessions-300": replace(_SESSIONS, size=300, reach={"cold": 3, "warm": 1.0}),
    "candidates": Row(
        "`doctor`, 2,000 candidates, 20,000 commits", 2_000, _candidates, {"cold": 3, "warm": 1}
    ),
    "fleet": Row(
        "`doctor`, 950 remote branches, 1,400 commits",
        fleet_data.BRANCHES,
        _fleet,
        {"cold": 0.6, "after a commit": 0.08, "warm": 0.08},
        500,
    ),
}
