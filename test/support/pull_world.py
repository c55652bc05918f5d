"""Pull requests with real commits for the fleet simulation, and an oracle for those that `act` closes.

pygit2 writes the commits, for speed. The oracle uses the git program and none of tipstaff's code.
"""

import subprocess
from collections import Counter
from dataclasses import dataclass, field

import pygit2
from pygit2.enums import FileMode

_LINES = 40


@dataclass
class Pull:
    number: int
    task: str
    piece: str
    """Which part of the task it is a try at."""
    commits: list
    base: str = "main"
    state: str = "open"
    landings: list = field(default_factory=list)
    """The trunk's commits that brought it in, unless they were reverted."""

    @property
    def branch(self):
        return f"agent/{self.task}/{self.number}"


class PullWorld:
    def __init__(self, fleet, chance, next_number):
        self.fleet, self.chance, self.next_number = fleet, chance, next_number
        self.repo = pygit2.Repository(fleet.root)
        self.pulls = {}
        self.plain_retries = {}
        """By task, as long as nothing else has happened to its pull requests."""
        self.tally = Counter()
        self._clock = 1_700_000_000
        self._move("main", self._commit([], self.repo.TreeBuilder().write(), "Start"))

    @property
    def trunk(self):
        return self.repo.branches["main"].target

    def _move(self, branch, commit):
        self.repo.references.create(f"refs/heads/{branch}", commit, force=True)

    def _commit(self, parents, tree, message, author=None):
        self._clock += 60
        someone = pygit2.Signature("Test", "test@example.com", self._clock, 0)
        return self.repo.create_commit(None, author or someone, someone, message, tree, parents)

    def _edit(self, parent, edits, message):
        """`edits` maps a file to a line's number and its new text. A file that is not there is made."""
        tree = self.repo[parent].tree
        builder = self.repo.TreeBuilder(tree)
        for name, (number, text) in edits.items():
            lines = (
                tree[name].data.decode().splitlines()
                if name in tree
                else [f"{name} {n}" for n in range(_LINES)]
            )
            lines[number] = text
            builder.insert(
                name, self.repo.create_blob("".join(f"{line}\n" for line in lines).encode()), FileMode.BLOB
            )
        return self._commit([parent], builder.write(), message)

    def _open(self, task, piece, *steps, on=None):
        number, commits = self.next_number(), []
        for step, edits in enumerate(steps):
            parent = commits[-1] if commits else on.commits[-1] if on else self.trunk
            commits.append(self._edit(parent, edits, f"Step {step} of {number}"))
        pull = self.pulls[number] = Pull(number, task, piece, commits, on.branch if on else "main")
        self._move(pull.branch, commits[-1])
        self.fleet.pull(number, task, base=pull.base)
        return pull

    def start(self, task, shape=None):
        """Opens a task's pull requests."""
        chance, code, test = self.chance, f"{task}.py", f"{task}_test.py"
        self._move("main", self._edit(self.trunk, {code: (0, "# head"), "NEWS": (0, task)}, "Prepare"))
        match shape := shape or chance.choice(["rivals", "copies", "parts", "one file", "stack", "mixed"]):
            case "rivals":
                tries = [
                    ({code: (10, f"try {n}")}, {test: (5, f"try {n}")}) for n in range(chance.randint(2, 4))
                ]
                self.plain_retries[task] = [self._open(task, "all", *steps) for steps in tries]
            case "copies":
                steps = [{code: (10, "work")}, {test: (5, "work")}, {code: (30, "more")}]
                self.plain_retries[task] = [
                    self._open(task, "all", *steps[:n]) for n in sorted(chance.choices([1, 2, 3], k=3))
                ]
            case "parts":
                for part in range(chance.randint(2, 3)):
                    self._open(
                        task,
                        f"part {part}",
                        {f"{task}_{part}.py": (1, "work"), "NEWS": (20, f"{task} {part}")},
                    )
            case "one file":
                for line in (10, 20, 30):
                    self._open(task, f"line {line}", {code: (line, "work")})
            case "stack":
                lower = self._open(task, "lower", {code: (10, "lower"), test: (5, "lower")})
                self._open(task, "upper", {code: (10, "upper"), test: (5, "upper")}, on=lower)
            case "mixed":
                pieces = [
                    ("code", {code: (10, "a")}),
                    ("test", {test: (5, "a")}),
                    ("code", {code: (10, "b")}),
                ]
                for piece, edits in chance.sample(pieces, 3):
                    self._open(task, piece, edits)
        self.tally[shape] += 1

    def go_on(self):
        """Something happens to one of the latest pull requests."""
        if not self.pulls:
            return
        pull = self.chance.choice(list(self.pulls.values())[-8:])
        event = self.chance.choice(["merge", "merge", "pick", "push", "drift"])
        if pull.landings:
            happened = self._revert(pull)
        elif pull.state != "open" or pull.base != "main":
            happened = False
        elif event == "push":
            pull.commits.append(
                self._edit(pull.commits[-1], {f"{pull.number}.md": (1, str(self._clock))}, "More")
            )
            self._move(pull.branch, pull.commits[-1])
            happened = True
        elif event == "drift":
            self._move("main", self._edit(self.trunk, {f"{pull.task}.py": (38, str(self._clock))}, "Drift"))
            happened = False
        else:
            happened = self._land(pull, tell=event == "merge")
        if happened:
            self.plain_retries.pop(pull.task, None)

    def _land(self, pull, tell):
        merged = self.repo.merge_commits(self.trunk, pull.commits[-1])
        if merged.conflicts or (tree := merged.write_tree(self.repo)) == self.repo[self.trunk].tree_id:
            return False
        how = self.chance.choice(["squash", "merge", "rebase"])
        tip = self._rebased(pull) if how == "rebase" else None
        if tip is None or self.repo[tip].tree_id != tree:
            how = "squash" if how == "rebase" else how
            parents = [self.trunk, *pull.commits[-1:] * (how == "merge")]
            tip = self._commit(parents, tree, f"Work (#{pull.number})")
        self._move("main", tip)
        pull.landings.append(tip)
        self.tally[how] += 1
        if tell:
            pull.state = "merged"
            self.fleet.add("pr.merged", number=pull.number)
            for upper in self.pulls.values():
                if upper.base == pull.branch:
                    upper.base = "main"
                    self.fleet.pull(upper.number, upper.task, base="main")
            if self.chance.random() < 0.5:
                self.repo.references.delete(f"refs/heads/{pull.branch}")
        return True

    def _rebased(self, pull):
        tip = self.trunk
        for commit in map(self.repo.get, pull.commits):
            picked = self.repo.merge_trees(commit.parents[0].tree, self.repo[tip].tree, commit.tree)
            if picked.conflicts:
                return None
            tip = self._commit([tip], picked.write_tree(self.repo), commit.message, commit.author)
        return tip

    def _revert(self, pull):
        landing = self.repo[pull.landings[-1]]
        undone = self.repo.merge_trees(landing.tree, self.repo[self.trunk].tree, landing.parents[0].tree)
        if undone.conflicts or (tree := undone.write_tree(self.repo)) == self.repo[self.trunk].tree_id:
            return False
        said = f'Revert "{landing.message}"\n\nThis reverts commit {landing.id}.'
        self._move("main", self._commit([self.trunk], tree, self.chance.choice([said, "Tidy up"])))
        pull.landings.clear()
        self.tally["revert"] += 1
        return True

    def check_closes(self):
        """After a cycle: the work of each pull request that was closed is still somewhere that counts."""
        with self.fleet.store() as store:
            states = {pull.number: pull.state for pull in store.pull_requests()}
            closed = [p for p in self.pulls.values() if (p.state, states[p.number]) == ("open", "closed")]
            cancelled = {p.task for p in closed if store.task(p.task).state == "cancelled"}
        for pull in self.pulls.values():
            if (pull.state, states[pull.number]) == ("closed", "open"):
                self.plain_retries.pop(pull.task, None)
            pull.state = states[pull.number]
        for pull in closed:
            where = "cancelled" if pull.task in cancelled else self._where_it_is_kept(pull)
            assert where, f"closing #{pull.number} ({pull.piece} of {pull.task}) lost work"
            self.tally[f"closed: {where}"] += 1

    def _where_it_is_kept(self, pull):
        owned = [other for other in self.pulls.values() if other.task == pull.task]
        holders = [(None, self.trunk), *((other, commit) for other in owned for commit in other.landings)]
        holders += [(other, other.commits[-1]) for other in owned if other.state == "open"]
        outcomes = [(other, self._merging(pull, commit)) for other, commit in holders]
        if any(outcome == "changes nothing" for _, outcome in outcomes):
            return "held whole"
        # The world knows what tipstaff cannot: which pull requests are tries at the same piece.
        if any(outcome == "conflicts" and other and other.piece == pull.piece for other, outcome in outcomes):
            return "redone"
        return None

    def _merging(self, pull, into):
        command = ["git", "merge-tree", "--write-tree", str(into), str(pull.commits[-1])]
        merged = subprocess.run(command, cwd=self.fleet.root, capture_output=True, text=True)
        assert merged.returncode in (0, 1), merged.stderr
        if merged.returncode:
            return "conflicts"
        return (
            "changes nothing"
            if merged.stdout.strip() == self.fleet.git("rev-parse", f"{into}^{{tree}}")
            else "adds"
        )

    def check_retries_were_closed(self, spared):
        """`spared` are the tasks whose pull requests `act` must leave alone."""
        for task, (*older, _) in self.plain_retries.items():
            if task not in spared:
                assert [pull.state for pull in older] == ["closed"] * len(older), f"a retry of {task} is open"
                self.tally["retries due"] += len(older)
