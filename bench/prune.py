"""Times `prune` on many worktrees whose branches were squashed in, each with ignored files."""

import json
import os
from collections import Counter
from collections.abc import Iterator

from bench.importing import commit_text, import_history
from bench.timing import Job, run
from support.sandbox import TIPSTAFF, Sandbox

WORKTREES, FILES = 200, 100
_START = 1_700_000_000


def measure_prune(repo: Sandbox, worktrees: int) -> dict[str, float]:
    """Gives the seconds of a first plan, and of the removal."""
    import_history(repo.root, _history(worktrees))
    for number in range(worktrees):
        repo.git("worktree", "add", "--quiet", f"../trees/{number}", f"work-{number}")
        repo.write(f"../trees/{number}/.env", f"PORT={number}\n")
        for module in range(FILES):
            repo.write(f"../trees/{number}/node_modules/{module // 10}/{module}.js", "export {}\n")
    os.sync()  # A file that has not reached the disk is much quicker to delete.
    seconds = {}
    for status, options in {"planned": [], "done": ["--apply"]}.items():
        timing = run(Job([TIPSTAFF, "prune", "--json", *options], repo.root))
        statuses = Counter(json.loads(line)["status"] for line in timing.output.splitlines())
        if statuses != {status: worktrees}:
            raise SystemExit(f"wrong answer: {dict(statuses)}")
        seconds[" ".join(["prune", *options])] = timing.seconds
    return seconds


def _history(worktrees: int) -> Iterator[str]:
    files = {f"src/{n}.py": [f"line {line} of file {n}" for line in range(50)] for n in range(FILES)}
    yield commit_text("refs/heads/main", 1, _START, files | {".gitignore": [".env", "node_modules/"]}, [])
    for number in range(worktrees):
        tip, at, change = 2 * number + 1, _START + number * 600, {f"new/{number}.py": [f"value = {number}"]}
        yield commit_text(f"refs/heads/work-{number}", tip + 1, at + 1, change, [tip])
        yield commit_text("refs/heads/main", tip + 2, at + 2, change, [tip])
