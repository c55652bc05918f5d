"""Whether `git merge` would stop at a conflict, and in which files.

Where both sides only edited files, each file is merged by itself, once for all the merges that it is in.
Anything else, such as a rename or several merge bases, is a matter for a whole merge.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cache
from itertools import combinations
from typing import NamedTuple

from pygit2.enums import FileMode

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.git.commits import git_output, graph
from tipstaff.git.conflicts.merge_settings import AttributeFiles, MergeSettings
from tipstaff.git.conflicts.scratch import Scratch
from tipstaff.git.conflicts.tree_walk import ContestedPath, TreeWalker
from tipstaff.git.merging import Merger, reading_objects
from tipstaff.git.repo import Repo, run_git
from tipstaff.system.progress import counting, progress

_MOST_REMOVED = 100
_SIMILARITY = "-M45%"
"""A merge wants 50%. The margin is for attributes, which change how line endings count."""
_BATCH = 200
_DRIVER_BY_NAME = b"*.text merge=text\n*.union merge=union\n*.binary merge=binary\n"


class Merge(NamedTuple):
    ours: str
    theirs: str
    """Each is a commit or a tree."""
    bases: tuple[str, ...]
    attributes: AttributeFiles
    is_of_interest: Callable[[str], bool] = lambda path: True
    """Leaves out paths, so that they cost nothing. A whole merge may still name them."""


class Conflicts(NamedTuple):
    files: frozenset[str] = frozenset()
    is_complete: bool = True
    """False if other files may conflict, so that having none does not make it clean."""
    moves: frozenset[str] = frozenset()
    """The paths that called for a whole merge."""


_UNKNOWN = Conflicts(is_complete=False)


class _FileMerge(NamedTuple):
    driver: str
    old: str
    """A blob, as the other two are. Empty if both sides added the file."""
    ours: str
    theirs: str


@contextmanager
def conflict_finder(
    repo: Repo, settings: MergeSettings, remembered: dict[str, list[str]]
) -> Iterator["ConflictFinder"]:
    """Give a finder with a scratch repository. It adds to `remembered`, by the ids of what it merges."""
    try:
        scratch = Scratch(repo.common_dir, settings)
        try:
            yield ConflictFinder(repo, settings, scratch, remembered)
        finally:
            scratch.close()
    except OSError as error:
        raise Unavailable(f"a merge cannot be tried in a temporary folder ({error})") from None


class ConflictFinder:
    def __init__(
        self, repo: Repo, settings: MergeSettings, scratch: Scratch, remembered: dict[str, list[str]]
    ) -> None:
        self.settings, self.scratch = settings, scratch
        self.trees = TreeWalker(scratch.objects, scratch.real_objects)
        self.stand_ins: set[str] = set()
        """Blobs that stand for files too large to merge. They conflict with any other change."""
        self._repo, self.remembered = repo, remembered
        self._merge_bases = cache(self._merge_bases)  # type: ignore[method-assign]
        self._submodule_conflicts = cache(self._submodule_conflicts)  # type: ignore[method-assign]

    def conflicts(self, merges: Sequence[Merge]) -> list[Conflicts]:
        """Answer for each merge. Many at once cost little more than one."""
        found: dict[Merge, Conflicts] = {}
        for attributes in {merge.attributes for merge in merges}:
            with suppress(Unavailable):
                self.scratch.set_attributes(attributes, self.trees.read)
                found |= self._answer([merge for merge in merges if merge.attributes == attributes])
        return [found.get(merge, _UNKNOWN) for merge in merges]

    def texts(self, paths: Collection[str], attributes: AttributeFiles) -> set[str]:
        """Pick the paths that git merges line by line."""
        with suppress(Unavailable):
            self.scratch.set_attributes(attributes, self.trees.read)
            return {path for path, driver in self._drivers(paths).items() if driver == "text"}
        return set()

    def _answer(self, merges: list[Merge]) -> dict[Merge, Conflicts]:
        contested: dict[Merge, list[ContestedPath]] = {}
        unusual = set()
        for merge in counting("comparing branches", merges):
            with suppress(Unavailable):
                listed = self._contested(merge)
                if self._is_unusual(merge, listed):
                    unusual.add(merge)
                contested[merge] = listed
        drivers = self._drivers({it.path for listed in contested.values() for it in listed if it.is_edit})
        found = {}
        if self.settings.has_merge_tree:
            for merge in counting("merging branches", [it for it in merges if it in unusual and it.bases]):
                with suppress(Unavailable):
                    found[merge] = self._merge_whole(merge, contested[merge], drivers)
        # With several bases, a file's old version is none of theirs.
        left = {
            merge: listed
            for merge, listed in contested.items()
            if merge not in found and len(merge.bases) == 1
        }
        edits = self._merge_edits({it for listed in left.values() for it in listed if it.is_edit}, drivers)
        for merge, listed in left.items():
            if merge in unusual:
                # No rename can explain away a conflict in a file that was there, and still is on both sides.
                sure = (it.path for it in listed if it.is_edit and it.old and edits[it])
                found[merge] = Conflicts(frozenset(sure), is_complete=False)
            else:
                found[merge] = _conflicts(
                    {it.path: edits[it] if it.is_edit else self._is_clash(it) for it in listed}
                )
        return found

    def _contested(self, merge: Merge) -> list[ContestedPath]:
        ours, theirs = self.trees.root(merge.ours), self.trees.root(merge.theirs)
        listed = (
            it for base in merge.bases for it in self.trees.contested(self.trees.root(base), ours, theirs)
        )
        return [it for it in listed if merge.is_of_interest(it.path)]

    def _drivers(self, paths: Collection[str]) -> dict[str, str | None]:
        """Name each path's driver: `text`, `union` or `binary`. None where a command would run."""
        named = {
            "set": "text",
            "unset": "binary",
            "unspecified": self.settings.harmless.get("merge.default", "text"),
        }
        drivers = {path: named.get(it, it) for path, it in self.scratch.attribute("merge", paths).items()}
        return {
            path: None if it in self.settings.drivers else it if it in ("union", "binary") else "text"
            for path, it in drivers.items()
        }

    def _merge_edits(
        self, edits: set[ContestedPath], drivers: dict[str, str | None]
    ) -> dict[ContestedPath, bool | None]:
        """Tell whether each edited file conflicts. None if that cannot be told."""
        verdicts: dict[ContestedPath, bool | None] = {}
        open_merges: dict[ContestedPath, _FileMerge] = {}
        for edit in edits:
            old, ours, theirs = (it[0] if it else "" for it in edit[1:])
            if len({old, ours, theirs}) < 3:
                verdicts[edit] = False
            elif not (driver := drivers[edit.path]) or not all(
                map(self.trees.has, filter(None, (old, ours, theirs)))
            ):
                verdicts[edit] = None
            elif self.stand_ins & {ours, theirs}:
                verdicts[edit] = True
            else:
                open_merges[edit] = _FileMerge(driver, old, *sorted((ours, theirs)))
        keys = {it: _key(it) for it in open_merges.values()}
        if new := [it for it, key in keys.items() if key not in self.remembered]:
            conflicting = _conflicting_files(self.scratch, self.settings, new)
            self.remembered |= {keys[it]: [it.ours] if it in conflicting else [] for it in new}
        return verdicts | {edit: bool(self.remembered[keys[it]]) for edit, it in open_merges.items()}

    def _is_unusual(self, merge: Merge, listed: list[ContestedPath]) -> bool:
        """Tell whether the merge is more than a matter of edited files, submodules and plain removals."""
        others = [it for it in listed if not (it.is_edit or it.is_submodule)]
        if len(merge.bases) != 1 or not all(it.is_removal for it in others):
            return True
        for side, entries in (
            (merge.ours, [it.ours for it in others]),
            (merge.theirs, [it.theirs for it in others]),
        ):
            each = (
                self.trees.removed_blobs(it.old, entry) for it, entry in zip(others, entries, strict=True)
            )
            if removed := frozenset().union(*each):
                added = self.trees.added_blobs(self.trees.root(merge.bases[0]), self.trees.root(side))
                if _may_be_renamed(self.scratch, removed, added, self.remembered):
                    return True
        return False

    def _is_clash(self, contested: ContestedPath) -> bool | None:
        """Tell whether a submodule conflicts, or a removal that is no rename."""
        if contested.is_submodule:
            return self._submodule_conflicts(contested)
        return contested.ours != contested.theirs and not contested.is_folder

    def _submodule_conflicts(self, contested: ContestedPath) -> bool | None:
        """Git takes the later commit if both sides moved forward along one line. Only a checkout can tell."""
        old, ours, theirs = (entry[0] for entry in contested[1:] if entry)
        for folder in (os.path.join(root, contested.path) for root in self._repo.worktrees):
            if os.path.exists(os.path.join(folder, ".git")):
                pairs = ((old, ours), (old, theirs), (ours, theirs), (theirs, ours))
                codes = [run_git(folder, "merge-base", "--is-ancestor", *pair).returncode for pair in pairs]
                if set(codes) <= {0, 1}:
                    return any(codes[:2]) or all(codes[2:])
        return None

    def _merge_whole(
        self, merge: Merge, listed: list[ContestedPath], drivers: dict[str, str | None]
    ) -> Conflicts:
        ours, theirs = self.trees.root(merge.ours), self.trees.root(merge.theirs)
        key = _key((ours, theirs, merge.bases, merge.attributes))
        if key not in self.remembered:
            self.remembered[key] = self.scratch.merge(self._prepare(merge.bases, ours, theirs), ours, theirs)
        verdicts: dict[str, bool | None] = dict.fromkeys(self.remembered[key], True)
        moves = frozenset(it.path for it in listed if not it.is_edit)
        if self.settings.drivers:
            # Git merged these as text here. With their own driver it might decide otherwise, either way.
            merged = {*verdicts, *(it.path for it in listed)}
            drivers = drivers | self._drivers(merged - drivers.keys())
            verdicts |= {path: None for path in merged if drivers[path] is None}
        verdicts |= {it.path: self._submodule_conflicts(it) for it in listed if it.is_submodule}
        return _conflicts(verdicts)._replace(moves=moves)

    def _prepare(self, bases: tuple[str, ...], ours: str, theirs: str) -> Sequence[str]:
        """Copy what git will read into the scratch repository, and give the commits to merge from."""
        old = self.trees.root(bases[0])
        roots = {ours, theirs, *map(self.trees.root, self._with_their_bases(bases))}
        wanted = {old, *roots}
        for root in roots:
            for _, *entries in self.trees.differences(old, root):
                wanted.update(it[0] for it in entries if it and it[1] != FileMode.COMMIT)
        if len(bases) == 1:
            self.scratch.copy(wanted)
            return [self.scratch.write_commit(old, "base")]
        self.scratch.copy([*wanted, *graph(self._repo.common_dir, bases)])
        return bases

    def _with_their_bases(self, bases: Iterable[str]) -> set[str]:
        """Add the commits that git needs in order to merge several bases into one."""
        found = set(bases)
        for pair in combinations(sorted(found), 2):
            found |= self._with_their_bases(self._merge_bases(*pair))
        return found

    def _merge_bases(self, one: str, other: str) -> list[str]:
        with suppress(Unavailable):
            return git_output(self._repo.common_dir, "merge-base", "--all", one, other).decode().split()
        return []


def _may_be_renamed(
    scratch: Scratch, removed: Set[str], added: Set[str], remembered: dict[str, list[str]]
) -> bool:
    """Tell whether any of the added blobs is like a removed one.

    That costs far less than the merge that would show a rename. No blob is compared twice.
    """
    if not (removed and added):
        return False
    if len(removed) > _MOST_REMOVED or not removed.isdisjoint(added):
        return True
    key = quick_digest(" ".join(sorted(removed)).encode())
    like, unlike = remembered.get(f"like {key}", []), remembered.get(f"unlike {key}", [])
    if added.isdisjoint(like) and (new := set(added).difference(unlike)):
        trees = [scratch.write_tree({blob: blob for blob in blobs}) for blobs in (removed, new)]
        listing = scratch.git(
            "diff-tree", _SIMILARITY, "-l0", "--diff-filter=R", "--name-only", *trees, borrow=True
        )
        if found := listing.decode().split():
            like = remembered[f"like {key}"] = like + found
        else:
            remembered[f"unlike {key}"] = [*unlike, *new]
    return not added.isdisjoint(like)


def _conflicting_files(
    scratch: Scratch, settings: MergeSettings, merges: Sequence[_FileMerge]
) -> set[_FileMerge]:
    """Merge many single files at once, as `git merge` would merge each, and pick those that conflict."""
    scratch.copy(blob for merge in merges for blob in merge[1:] if blob)
    if not settings.has_merge_tree:
        return _conflicts_by_pygit2(scratch, merges)
    found: set[_FileMerge] = set()
    scratch.set_own_attributes(_DRIVER_BY_NAME)
    try:
        with progress("merging files", len(merges)) as advance:
            for start in range(0, len(merges), _BATCH):
                found |= _conflicts_by_git(scratch, merges[start : start + _BATCH])
                advance(_BATCH)
    finally:
        scratch.set_own_attributes(settings.own_attributes)
    return found


def _conflicts_by_git(scratch: Scratch, merges: Sequence[_FileMerge]) -> set[_FileMerge]:
    """Merge three made-up folders, which hold one file for each merge."""
    named = {f"{number}.{merge.driver}": merge for number, merge in enumerate(merges)}
    old, ours, theirs = (
        scratch.write_tree({name: merge[side] for name, merge in named.items() if merge[side]})
        for side in (1, 2, 3)
    )
    return {named[name] for name in scratch.merge([scratch.write_commit(old, "base")], ours, theirs)}


def _conflicts_by_pygit2(scratch: Scratch, merges: Sequence[_FileMerge]) -> set[_FileMerge]:
    merger = Merger(scratch.git_dir)

    def conflicts(merge: _FileMerge) -> bool:
        if merge.driver != "text":
            return merge.driver == "binary"
        return (
            merger.three_way(*((blob, FileMode.BLOB) if blob else None for blob in merge[1:])) == "conflict"
        )

    with reading_objects():
        return set(filter(conflicts, merges))


def _conflicts(verdicts: dict[str, bool | None]) -> Conflicts:
    return Conflicts(frozenset(filter(verdicts.get, verdicts)), None not in verdicts.values())


def _key(ids: tuple[object, ...]) -> str:
    return quick_digest(ascii(ids).encode())
