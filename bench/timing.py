"""Times whole processes, taking turns so that a busy moment falls on all of them."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Job:
    command: Sequence[str | Path]
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)
    exit_code: int = 0
    before: Callable[[], object] = lambda: None
    """Not timed."""
    stdin: Path = Path(os.devnull)


@dataclass
class Timing:
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    output: str = field(repr=False)


# A child's peak memory starts from its parent's, so a small process starts it.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e6, os.waitstatus_to_exitcode(status))
"""


def run(job: Job) -> Timing:
    job.before()
    with tempfile.TemporaryFile("w+") as output, job.stdin.open() as stdin:
        measured = subprocess.check_output(
            [sys.executable, "-S", "-c", _STOPWATCH, *job.command],
            cwd=job.folder,
            env=os.environ | job.variables,
            stdin=stdin,
            stderr=output,
        )
        output.seek(0)
        printed = output.read()
    seconds, megabytes, exit_code = map(float, measured.split())
    if exit_code != job.exit_code:
        raise SystemExit(f"{job.command} exited {exit_code:.0f}:\n{printed[-2000:]}")
    return Timing(seconds, megabytes, printed)


def race(jobs: dict[str, Job], rounds: int) -> dict[str, Timing]:
    """The median time and the peak memory of each, after one round that is thrown away."""
    laps = [{name: run(job) for name, job in jobs.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Timing(
            statistics.median(lap[name].seconds for lap in laps),
            max(lap[name].megabytes for lap in laps),
            laps[-1][name].output,
        )
        for name in jobs
    }
