"""Grows a random history of a trunk and its branches, and records what really happened to each commit."""

import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from support import marked_files
from support.marked_files import difference, holds, is_sound, paths_by_name
from support.object_store import ObjectStore

_MOST_BRANCHES = 10
_EDITS = ("edit", "edit", "edit", "insert", "insert", "delete", "add", "add", "remove", "rename", "mode")
KINDS = {
    *(f"branch commit: {kind}" for kind in _EDITS),
    *(f"{how} of {part}" for how in ("merge", "squash", "rebase", "pick") for part in ("all", "a part")),
    *(f"follow-up: {kind}" for kind in ("more", "remove", "undo")),
    *(f"revert: {kind}" for kind in ("named", "unnamed", "file", "hunk")),
    "revert beside other changes",
    "revert after a rename",
    "revert of a revert",
    "trunk merged in",
    "criss-cross",
    "carried, reworked and squashed",
    "trunk rename",
    "trunk rework",
    "same hunk elsewhere",
}


@dataclass
class TrunkCommit:
    id: str
    change: dict
    """The facts that it changed, each with whether it is true afterwards."""
    owners: frozenset[str] = frozenset()
    """The branches whose work it lands, or whose landing it reverts."""
    reverts: int = 0
    """1 for a revert, 2 for the revert of that, and so on."""


@dataclass
class Work:
    """A branch, and what has become of it."""

    name: str
    points: list[str]
    """Where it has stood, starting with its fork."""
    since: int
    """How many commits the trunk had after its last landing, or else when it was cut."""
    landed: dict = field(default_factory=dict)
    """The facts that its landings gave the trunk."""
    carried: bool = False
    """Whether some of it landed inside another branch."""
    lost_on_the_way: set = field(default_factory=set)
    """The facts that such a branch changed again before it landed."""
    in_pieces: bool = False
    """Whether merging what had just landed would still have changed the trunk, or conflicted."""

    @property
    def tip(self):
        return self.points[-1]


class History:
    """A step that git refuses, or that would not do what it is meant to, is left out."""

    def __init__(self, root, seed):
        self.store, self.chance = ObjectStore(root), random.Random(seed)
        self.trunk, self.branches = [], []
        self._story, self.made = [], Counter()
        self.changes, self.arrived = {}, set()
        """The change of each commit of a branch, apart from merges; and those of them that have landed."""
        self.rewritten = set()
        """The facts of one branch that another rewrote on purpose."""
        self._own, self._numbers = {}, count(1)
        self._advance(self.store.commit(marked_files.first_tree(), [], "Start"))

    @property
    def head(self):
        return self.trunk[-1].id

    def own(self, point):
        """Return the commits of branches that a point holds, oldest first and without merges."""
        return self._own.get(point, ())

    def pending(self, point):
        return [commit for commit in self.own(point) if commit not in self.arrived]

    def net(self, commits):
        """Return what these commits change, taken together."""
        total = {}
        for commit in commits:
            for fact, wanted in self.changes[commit].items():
                if total.setdefault(fact, wanted) != wanted:
                    del total[fact]
        return total

    def story(self, work):
        """Return a line for each step that is about a branch, or that changed its facts on the trunk."""
        facts = self.touched(work)
        touching = {commit.id for commit in self.trunk if facts & commit.change.keys()}
        return [line for commit, about, line in self._story if work.name in about or commit in touching]

    def touched(self, work):
        return {fact for commit in self.own(work.tip) for fact in self.changes[commit]}

    def step(self):
        if len(self.branches) < 2 or (len(self.branches) < _MOST_BRANCHES and self.chance.random() < 0.2):
            self._start_branch()
            return
        work = self.chance.choice(self.branches)
        if self.pending(work.tip):
            steps = {self._land: 9, self._commit: 1, self._criss_cross: 1, self._carry: 1.5}
        else:
            steps = {self._follow_up: 2, self._revert: 4, self._rework: 1.5, self._rename: 1}
        steps |= {self._merge_trunk_in: 1, self._other_work: 1}
        self.chance.choices(list(steps), list(steps.values()))[0](work)

    def _start_branch(self):
        work = Work(f"work-{len(self.branches) + 1}", [self.head], len(self.trunk))
        self.branches.append(work)
        self.store.move(work.name, self.head, "branch: Created from main")
        self._story.append((None, {work.name}, f"{self.head[:7]} {work.name}: cut from the trunk"))
        if self.chance.random() < 0.2:
            self._repeat_hunk(work)
        else:
            for _ in range(self.chance.randint(1, 4)):
                self._commit(work)

    def _commit(self, work):
        tree, kinds = self._tree(work.tip), self.chance.choices(_EDITS, k=self.chance.randint(1, 2))
        for kind in kinds:
            tree = marked_files.edit(kind, tree, self._marker(work.name), self.chance)
        if is_made := self._extend(work, tree, " and ".join(kinds)):
            self.made.update(f"branch commit: {kind}" for kind in kinds)
        return is_made

    def _repeat_hunk(self, work):
        marker = self._marker(work.name)
        tree, at = marked_files.fix_function(self._tree(work.tip), marker, self.chance)
        if self._extend(work, tree, "fix a function"):
            twin, _ = marked_files.fix_function(self._tree(self.head), marker, self.chance, avoid=at)
            self._on_trunk(twin, work, "same hunk elsewhere")

    def _follow_up(self, work):
        tree, kind = self._tree(work.tip), self.chance.choice(["more", "remove", "undo"])
        if not self.own(work.tip):
            return
        if kind == "more":
            is_made = self._commit(work)
        elif kind == "remove":
            added = [path for path in sorted(tree) if path.startswith(f"{work.name}-")]
            is_made = added and self._extend(work, marked_files.without(tree, added[0]), "remove its file")
        else:
            commit = self.chance.choice(self.own(work.tip))
            before, after = self._around(commit)
            undone = self.store.apply(after, marked_files.restore_file(before, after, self.chance), tree)
            is_made = self._extend(work, undone, f"undo a file of {commit[:7]}")
        self.made[f"follow-up: {kind}"] += bool(is_made)

    def _merge_trunk_in(self, work):
        self.made["trunk merged in"] += self._merge_into(work, self.head, "main")

    def _criss_cross(self, work):
        earlier = self.head
        if self._land(work, "merge") and self._merge_into(work, earlier, "main"):
            self.made["criss-cross"] += len(self.store.merge_bases(self.head, work.tip)) > 1

    def _carry(self, work):
        carrier = self.chance.choice([other for other in self.branches if other is not work])
        change = self.net(self.pending(work.tip))
        if not self._merge_into(carrier, work.tip, work.name):
            return
        tree = marked_files.rewrite(self._tree(carrier.tip), change, self._marker(carrier.name), self.chance)
        if self._extend(carrier, tree, f"rework a line of {work.name}", [work]):
            self.rewritten |= self.changes[carrier.tip].keys()
            if self.chance.random() < 0.8:
                self.made["carried, reworked and squashed"] += self._land(carrier, "squash", carrier.tip)

    def _merge_into(self, work, commit, name):
        if commit in self.store.merge_bases(work.tip, commit):
            return False
        own = tuple(dict.fromkeys(self.own(work.tip) + self.own(commit)))
        tree, before = self.store.merge(work.tip, commit), self._tree(work.tip)
        kept = {fact: wanted for fact, wanted in work.landed.items() if holds({fact: wanted}, before)}
        # A merge can silently undo a commit of the branch, which is then no longer its work.
        if not is_sound(tree) or not holds(kept | self.net(c for c in own if c not in self.arrived), tree):
            return False
        merge = self.store.commit(tree, [work.tip, commit], f"Merge branch '{name}' into {work.name}")
        self._own[merge] = own
        self._move(work, merge, f"merge {name}: Merge made by the 'ort' strategy.")
        merged = [other for other in self.branches if other.name == name]
        self._tell(work, f"merges {name} at {commit[:7]}", merge, merged)
        return True

    def _land(self, work, how=None, point=None):
        how = how or self.chance.choice(["merge", "squash", "squash", "rebase", "pick"])
        if not point:
            points = [point for point in work.points if self.pending(point)]
            point = work.tip if self.chance.random() < 0.55 else self.chance.choice(points)
        commits = self.pending(point)
        change = self.net(commits)
        if holds(change, self._tree(self.head)):
            return False
        made = self._copies(work, how, commits) if how in ("rebase", "pick") else self._join(work, how, point)
        if not made or not holds(change, self._tree(made[-1])):
            return False
        owners = [other for other in self.branches if set(commits) & set(self.own(other.tip))]
        for commit in made:
            self._advance(commit, frozenset(owner.name for owner in owners))
        for owner in owners:
            self._credit(owner, [commit for commit in self.own(owner.tip) if commit in commits])
            owner.carried |= owner is not work
            owner.in_pieces |= self.store.merge(self.head, point) != self._tree(self.head)
        self.arrived.update(commits)
        self.made[f"{how} of {'a part' if self.pending(work.tip) else 'all'}"] += 1
        self._tell(work, f"{how} up to {point[:7]}", self.head, owners)
        return True

    def _join(self, work, how, point):
        """Return the one commit that merges or squashes a branch up to a point, in a list."""
        tree, commits = self.store.merge(self.head, point), self.pending(point)
        if how == "squash" and not (tree and holds(self.net(commits), tree)):
            # After an earlier squash, a person would first rebase the rest.
            copies = self._copies(work, "rebase", commits)
            tree = self._tree(copies[-1]) if copies else None
        if not is_sound(tree):
            return []
        if how == "merge":
            return [self.store.commit(tree, [self.head, point], f"Merge branch '{work.name}'")]
        return [self.store.commit(tree, [self.head], f"Feature {next(self._numbers)}")]

    def _copies(self, work, how, commits):
        made = [self.head]
        for commit in commits:
            tree = self.store.apply(*self._around(commit), self._tree(made[-1]))
            if commit not in work.points or not is_sound(tree) or tree == self._tree(made[-1]):
                return []
            ending = f"\n\n(cherry picked from commit {commit})" if how == "pick" else ""
            made.append(self.store.copy(commit, tree, made[-1], ending))
        return made[1:]

    def _credit(self, work, commits):
        work.since = len(self.trunk)
        for fact, wanted in self.net(commits).items():
            if holds({fact: wanted}, self._tree(self.head)):
                work.landed[fact] = wanted
            else:
                work.landed.pop(fact, None)
                work.lost_on_the_way.add(fact)

    def _revert(self, work):
        if not (targets := [commit for commit in self.trunk if work.name in commit.owners and commit.change]):
            return
        target = targets[-1] if self.chance.random() < 0.7 else self.chance.choice(targets)
        before, after = self._around(target.id)
        kind = self.chance.choice(["named", "unnamed", "file", "hunk"])
        restore = {"file": marked_files.restore_file, "hunk": marked_files.restore_hunk}.get(kind)
        restored = restore(before, after, self.chance) if restore else before
        now = self._tree(self.head)
        tree = self.store.apply(after, restored, now)
        if not is_sound(tree) or tree == now:
            return
        kinds = [f"revert: {'unnamed' if restore and restored == before else kind}"]
        if target.reverts:
            kinds.append("revert of a revert")
        old_paths, paths = paths_by_name(after), paths_by_name(now)
        if any(paths.get(name) != old_paths.get(name) for name, _, _ in difference(now, tree)):
            kinds.append("revert after a rename")
        if kind != "named" and self.chance.random() < 0.4:
            tree = marked_files.append(tree, self._marker("main"), self.chance)
            kinds.append("revert beside other changes")
        message = "Fix the build"
        if kind == "named":
            message = f'Revert "{self.store.subject(target.id)}"\n\nThis reverts commit {target.id}.'
        self._advance(self.store.commit(tree, [self.head], message), target.owners, target.reverts + 1)
        self.made.update(kinds)
        owners = [other for other in self.branches if other.name in target.owners]
        self._tell(work, f"{', '.join(kinds)}, of {target.id[:7]}", self.head, owners)

    def _rework(self, work):
        tree = marked_files.rewrite(self._tree(self.head), work.landed, self._marker("main"), self.chance)
        self._on_trunk(tree, work, "trunk rework")

    def _rename(self, work):
        tree = self._tree(self.head)
        names = {name for name, _, _ in work.landed}
        if paths := sorted(path for name, path in paths_by_name(tree).items() if name in names):
            renamed = marked_files.rename(tree, self.chance.choice(paths), self._marker("main"))
            if self._on_trunk(renamed, work, "trunk rename") and self.chance.random() < 0.5:
                self._revert(work)

    def _other_work(self, work):
        kind = self.chance.choice(["edit", "insert", "add", "rename"])
        tree = marked_files.edit(kind, self._tree(self.head), self._marker("main"), self.chance)
        self._on_trunk(tree, None, f"trunk {kind}")

    def _on_trunk(self, tree, work, kind):
        if tree == self._tree(self.head):
            return False
        self._advance(self.store.commit(tree, [self.head], f"Upkeep {next(self._numbers)}"))
        self.made[kind] += 1
        self._tell(work, kind, self.head)
        return True

    def _advance(self, commit, owners=frozenset(), reverts=0):
        change = difference(self._tree(self.head) if self.trunk else {}, self._tree(commit))
        self.trunk.append(TrunkCommit(commit, change, owners, reverts))
        self.store.move("main", commit, "pull: Fast-forward")

    def _extend(self, work, tree, what, others=()):
        if not is_sound(tree) or tree == self._tree(work.tip):
            return False
        subject = f"Step {next(self._numbers)} of {work.name}"
        commit = self.store.commit(tree, [work.tip], subject)
        self.changes[commit] = difference(self._tree(work.tip), tree)
        self._own[commit] = (*self.own(work.tip), commit)
        self._move(work, commit, f"commit: {subject}")
        self._tell(work, what, commit, others)
        return True

    def _move(self, work, commit, why):
        work.points.append(commit)
        self.store.move(work.name, commit, why)

    def _tell(self, work, what, commit, others=()):
        """Add a line to the story, with the branches that it is about."""
        about = {it.name for it in (work, *others) if it}
        self._story.append((commit, about, f"{commit[:7]} {work.name if work else 'main'}: {what}"))

    def _tree(self, commit):
        return self.store.trees[commit]

    def _around(self, commit):
        return self._tree(self.store.parents(commit)[0]), self._tree(commit)

    def _marker(self, name):
        return f"{name}-{next(self._numbers)}"
