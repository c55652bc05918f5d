"""What `verify` adds to a command, in a large tree."""

from bench.timing import Job, race
from support.sandbox import TIPSTAFF, Sandbox

FILES = 10_000
TARGET_SECONDS = 0.3
_COMMAND = ["sleep", "1"]


def measure_verify(repo: Sandbox) -> dict[str, float]:
    """Gives the seconds that are added, for each state of a branch's worktree."""
    for number in range(FILES):
        repo.write(f"src/part{number // 50}/file{number}.py", f"value = {number}\n" * 100)
    repo.policy(f"verify: {{command: {_COMMAND}}}\n")
    repo.commit()
    repo.run("trust")
    repo.git("switch", "--quiet", "--create", "work")
    repo.write("src/part0/file0.py", "value = 1\n")
    repo.commit()
    jobs = {
        "alone": Job(_COMMAND, repo.root),
        "run": Job([TIPSTAFF, "verify", "--again"], repo.root),
        "reuse": Job([TIPSTAFF, "verify"], repo.root),
    }
    clean = race(jobs, 7)
    for number in range(20):
        repo.write(f"src/part{number}/file{number * 50}.py", "edited = True\n")
        repo.write(f"src/part{number}/new.py", "new = True\n")
    edited = race(jobs, 7)
    return {
        "everything committed": clean["run"].seconds - clean["alone"].seconds,
        "20 edited and 20 untracked files": edited["run"].seconds - edited["alone"].seconds,
        "the same, with the result reused": edited["reuse"].seconds,
    }
