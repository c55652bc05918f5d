"""Times `branches` and `doctor` on 500 branches: half were squashed in and reworked, half were abandoned."""

import json
import random
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import count

from bench.importing import commit_text, import_history
from bench.timing import Job, Timing, race
from support.sandbox import NOW, TIPSTAFF, Sandbox

BRANCHES, COMMITS, FILES = 500, 3000, 1000
REACH = {"branches, cold": 5, "branches, warm": 0.5}
"""In seconds."""
_START = 1_700_000_000


def measure_branches(repo: Sandbox) -> dict[str, Timing]:
    import_history(repo.root, _history())
    claim = {"title": "Work", "status": "in_progress", "updated_at": "2023-11-01T00:00:00Z"}
    repo.write(
        ".beads/issues.jsonl", "".join(json.dumps(claim | {"id": f"bd-{n}"}) + "\n" for n in range(BRANCHES))
    )

    def forget() -> None:
        shutil.rmtree(repo.root / ".git/tipstaff-cache", ignore_errors=True)

    jobs = {}
    for name, options in {"branches": ["--all", "--json"], "doctor": []}.items():
        command = [TIPSTAFF, name, "--now", NOW, *options]
        jobs |= {
            f"{name}, cold": Job(command, repo.root, before=forget),
            f"{name}, warm": Job(command, repo.root),
        }
    timings = race(jobs, rounds=5)
    for name in REACH:
        states = Counter(json.loads(line)["state"] for line in timings[name].output.splitlines())
        if states != {"landed": BRANCHES // 2, "stranded": BRANCHES // 2}:
            raise SystemExit(f"wrong answer: {dict(states)}")
    return timings


def _history() -> Iterator[str]:
    """Each change is to one file at random, and to a change log that every commit shares."""
    chance, marks = random.Random(1), count(1)
    files = {
        f"src/{n % 30}/{n}.py": [f"line {line} of file {n}" for line in range(100)] for n in range(FILES)
    }
    files["NEWS"] = [f"entry {line}" for line in range(100)]
    paths = list(files)

    def commit(branch: str, at: int, changed: dict[str, list[str]], parent: int = 0) -> tuple[int, str]:
        mark = next(marks)
        parents = [parent] if parent else []
        return mark, commit_text(f"refs/heads/{branch}", mark, _START + at * 600, changed, parents)

    def edited(label: str) -> dict[str, list[str]]:
        changed = {path: list(files[path]) for path in (chance.choice(paths), "NEWS")}
        for lines in changed.values():
            lines[chance.randrange(len(lines))] = f"changed by {label}, in its own way"
        return changed

    tip, text = commit("main", 0, files)
    yield text
    for at in range(1, COMMITS + 1):
        change = edited(f"commit {at}")
        number, offset = divmod(at - 1, COMMITS // BRANCHES)
        if offset == 0:
            own = change if number % 2 else edited(f"branch {number}")
            yield commit(f"agent/bd-{number}", at, own, tip)[1]
        files |= change
        tip, text = commit("main", at, change)
        yield text
