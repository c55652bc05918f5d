"""Writes a history shaped like that of 3dl-dev/vms, where a fleet of agents left 950 remote branches."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from bench.importing import commit_text, import_history
from support.sandbox import NOW, Sandbox
from tipstaff.model.times import parse_time

BRANCHES = 950
HOT_FILES = {
    # The number of lines, and the share of all changes that touch it.
    "ci.yml": (6_800, 0.11),
    "tests/defects.sh": (7_900, 0.08),
    "docs/protocol.md": (7_900, 0.05),
    "src/server.c": (13_000, 0.05),
    "CMakeLists.txt": (1_100, 0.06),
    "src/init.c": (1_500, 0.04),
}
_FATES = {"squashed": 580, "merged": 150, "stranded": 145, "active": 75}
_COMMITS, _FIRST_FILES, _BUSY_FILES = 1_400, 2_500, 150
_HOUR = 3_600
_END = int(parse_time(NOW).timestamp()) - _HOUR
_WORDS = "if return status struct lock queue node buffer length error const int void static free next".split()  # noqa: SIM905

_Edits = dict[str, dict[int, str]]
"""By path and line, the text that replaces the line."""


@dataclass
class _Branch:
    name: str
    fate: str
    edits: _Edits = field(default_factory=dict)
    tip: int = 0


def write_history(repo: Sandbox, branches: int) -> dict[str, str]:
    """Write the trunk and about this many remote branches, and return the right state of each by name."""
    history = _History(branches)
    import_history(repo.root, history.commits())
    repo.git("remote", "add", "origin", repo.root)
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    # A clone has chains of deltas, which are slower to read than what fast-import leaves.
    repo.git("repack", "--quiet", "-a", "-d", "-f")
    return {it.name: "landed" if it.fate in ("squashed", "merged") else it.fate for it in history.branches}


class _History:
    def __init__(self, branches: int) -> None:
        self.chance, self.marks = random.Random(1), count(1)
        self.files = {path: self._lines(length) for path, (length, _) in HOT_FILES.items()}
        self.paths = [f"src/{n % 15}/{n % 210}/{n}.c" for n in range(_FIRST_FILES)]
        self.files |= {path: self._lines(self.chance.randint(60, 300)) for path in self.paths}
        fates = [fate for fate, share in _FATES.items() for _ in range(share * branches // BRANCHES)]
        self.branches = [_Branch(f"claude/{number}", fate) for number, fate in enumerate(fates)]
        # Nothing else edits these lines before their branch has landed, so that it lands without a conflict.
        self.reserved: set[tuple[str, int]] = set()

    def commits(self) -> Iterator[str]:
        forks, landings = self._plan()
        tip = next(self.marks)
        yield commit_text("refs/heads/main", tip, _time(0), self.files)
        for number in range(1, _COMMITS):
            for branch in forks[number - 1]:
                yield from self._branch_commits(branch, tip, number - 1)
            landing = landings.get(number)
            edits = landing.edits if landing else self._edits(self.chance.randint(1, 8))
            self.reserved -= {(path, line) for path in edits for line in edits[path]}
            changed = self._edited(edits)
            self.files |= changed
            parents = [tip, landing.tip] if landing and landing.fate == "merged" else [tip]
            tip = next(self.marks)
            yield commit_text("refs/heads/main", tip, _time(number), changed, parents)

    def _plan(self) -> tuple[dict[int, list[_Branch]], dict[int, _Branch]]:
        """Return the branches that are cut from each commit of the trunk, and the one that each lands."""
        forks, landings = defaultdict(list), {}
        free = self.chance.sample(range(1, _COMMITS), _COMMITS - 1)
        for branch in self.branches:
            if branch.fate == "stranded":
                fork = self.chance.randrange(_COMMITS - 200)
            elif branch.fate == "active":
                fork = _COMMITS - 2 - self.chance.randrange(self.chance.choice([50, 400, 1_000]))
            else:
                landings[number := free.pop()] = branch
                fork = max(0, number - 1 - self.chance.randrange(self.chance.choice([3, 15, 60])))
            forks[fork].append(branch)
        return forks, landings

    def _branch_commits(self, branch: _Branch, parent: int, fork: int) -> Iterator[str]:
        is_active = branch.fate == "active"
        start = max(_time(fork), _END - self.chance.randrange(100) * _HOUR) if is_active else _time(fork)
        own = self._edits(self.chance.randint(1, 9), heat=4 if is_active else 1)
        if self.chance.random() < 0.55:
            own[f"tests/{branch.name}.c"] = {0: "\n".join(self._lines(150))}
        for step in range(self.chance.choice([1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 7, 10])):
            # Later commits go back to the files of the first.
            edits = {path: self._hunks(path) for path in own if path in self.files} if step else own
            edits = dict(self.chance.sample(list(edits.items()), min(2, len(edits)))) if step else edits
            for path, lines in edits.items():
                branch.edits.setdefault(path, {}).update(lines)
                if branch.fate in ("squashed", "merged"):
                    self.reserved |= {(path, line) for line in lines}
            changed = self._edited({path: branch.edits[path] for path in edits})
            branch.tip = next(self.marks)
            reference = f"refs/remotes/origin/{branch.name}"
            yield commit_text(reference, branch.tip, start + 60 * (step + 1), changed, [parent])
            parent = branch.tip

    def _edits(self, files: int, heat: int = 1) -> _Edits:
        paths = [path for path, (_, share) in HOT_FILES.items() if self.chance.random() < share * heat]
        among = self.paths[: self.chance.choice([_BUSY_FILES, _FIRST_FILES])]
        return {path: self._hunks(path) for path in paths + self.chance.sample(among, files)}

    def _hunks(self, path: str) -> dict[int, str]:
        # Every third line, since edits to neighbouring lines conflict.
        free = [line for line in range(1, len(self.files[path]), 3) if (path, line) not in self.reserved]
        # Some edits gather near the top, as in a list that everyone adds to.
        lines = self.chance.sample(free[:20] if self.chance.random() < 0.2 else free, 2)
        return {line: "\n".join(self._lines(self.chance.randint(1, 8))) for line in lines}

    def _edited(self, edits: _Edits) -> dict[str, list[str]]:
        return {
            path: [lines.get(number, old) for number, old in enumerate(self.files.get(path, [""]))]
            for path, lines in edits.items()
        }

    def _lines(self, length: int) -> list[str]:
        words, bits = self.chance.choices, self.chance.getrandbits
        return [f"    {' '.join(words(_WORDS, k=7))} {bits(32):x};" for _ in range(length)]


def _time(commit: int) -> int:
    return _END - (_COMMITS - commit) * _HOUR
