"""How one change stands to another: held in it, a rival try at the same thing, or other work."""

import re
import stat
from collections.abc import Iterator, Mapping

from tipstaff.git.commits import git_output
from tipstaff.git.hunks import Differ, Hunk, meeting_hunks
from tipstaff.git.landing.base import BaseBranch
from tipstaff.git.landing.incidental import is_by_product, is_incidental, is_supporting
from tipstaff.git.merging import BranchChange, FileEdit
from tipstaff.model.branches import Commit, Landing
from tipstaff.model.landing import Relation

# Comments, decorators, imports and closing lines, which unlike things have in common.
_NAMELESS = re.compile(r"\W*$|[#@*]|//|/\*|--|</|(import|from|use|using|require|end|fi|done)\b")
_DEFINITIONS = (
    r"(?:\w+(?:\(\w+\))? )*(?:def|class|function|fn|func|fun|struct|enum|interface|trait|type|const|let|var)"
    r" (?:\([^)]*\) )?(?:mut |self\.)?(\w+)",
    r"(?:[\w<>\[\],*&:]+ )*[*&]?(?!(?:if|for|while|switch|catch)\b)([\w:]+) ?\([^\"'`]*\)[^\"'`]*\{$",
    r"[\"']?([\w.-]+)[\"']? ?[:=]",
)


def relation(
    git_dir: str, base: BaseBranch, ours: Landing, theirs: Landing, bookkeeping: tuple[str, ...]
) -> Relation:
    """Tells how ours stands to theirs, each from its `start`.

    A conflict inside the `bookkeeping` folders makes no rivals: all work changes those.
    """
    merger = base.merger
    change, other = (merger.change(it.start, it.commits[0]) for it in (ours, theirs))
    outcome = merger.merge(change, other.tip)
    is_below = change.tip in theirs.commits
    # If theirs has these very commits, a conflict only means that it went on to rework them.
    is_reworked = outcome == "conflict" and is_below and not _was_dropped(base, change, other)
    if change.edits and (outcome == "same" or is_reworked):
        return Relation("contained", is_below=is_below)
    if outcome != "conflict":
        return Relation("other")
    change, other = (
        _without_by_products(change.without(bookkeeping)),
        _without_by_products(other.without(bookkeeping)),
    )
    shared = change.files & other.files
    if len(shared) * 2 <= len(change.files) or len(shared) * 2 < len(other.files):
        return Relation("other")
    # Both ways round: a conflict that only one of them sees is with what the base did between their forks.
    clashes = _conflicts(base, change, other.tip) & _conflicts(base, other, change.tip)
    clashes &= _redone_files(git_dir, base.merger.differ, change, other) if clashes else set()
    if not clashes or _is_built_on(base, ours, theirs):
        return Relation("other")
    return Relation("rival", tuple(sorted(clashes)))


def _without_by_products(change: BranchChange) -> BranchChange:
    """Leaves out change logs and lock files, where unrelated work conflicts all the time."""
    edits = [edit for edit in change.edits if not is_by_product(edit.path)]
    return change._replace(edits=edits or change.edits)


def _conflicts(base: BaseBranch, change: BranchChange, onto: str) -> set[str]:
    return {path for path, outcome in base.merger.outcomes(change, onto) if outcome == "conflict"}


def _was_dropped(base: BaseBranch, change: BranchChange, other: BranchChange) -> bool:
    """Tells whether a branch that has these commits took a part of them back, or lost it in a merge."""
    version, differ = base.merger.version, base.merger.differ
    kept = (it for it in change.edits if it.old and version(other.tip, it.path))
    return any(base.loss_finder.withdrawn(change.edits, change.tip, other.tip)) or any(
        differ.lacks_hunk(it.old, it.new, version(other.fork, it.old_path), version(other.tip, it.path))
        for it in kept
    )


def _is_built_on(base: BaseBranch, ours: Landing, theirs: Landing) -> bool:
    if not set(ours.commits).isdisjoint(theirs.commits):
        return True
    history = base.history
    if theirs.landed_as and history.entered[theirs.landed_as] <= history.entered[ours.fork]:
        return True
    # The lower part of a stack is often amended or rebased after the upper part has left it.
    tip, *below = ours.commits
    twins = _identities(base.commits, theirs.commits)
    if twins & _identities(base.commits, tuple(below)) and not twins & _identities(base.commits, (tip,)):
        return True
    starts = (base.merger.change(ours.fork, commit) for commit in below)
    return any(start.edits and base.merger.holds(theirs.commits[0], start) for start in starts)


def _identities(commits: Mapping[str, Commit], ids: tuple[str, ...]) -> set[tuple[object, ...]]:
    """Gives what an amendment or a rebase leaves of these commits."""
    return {(commits[it].author, commits[it].authored_at, commits[it].subject) for it in ids if it in commits}


def _redone_files(git_dir: str, differ: Differ, ours: BranchChange, theirs: BranchChange) -> set[str]:
    """Picks the files in which theirs changes the same things. None, unless those are most of ours."""
    edits = [edit for edit in ours.edits if not is_supporting(edit.path)] or ours.edits
    others = {edit.old_path: edit for edit in theirs.edits} | {edit.path: edit for edit in theirs.edits}
    if _adds_a_feature(differ, edits, theirs):
        return set()
    parts = [
        (edit.path, is_redone, is_minor)
        for edit in edits
        for is_redone, is_minor in _redone_hunks(git_dir, differ, edit, others.get(edit.path))
    ]
    telling = [it for it in parts if not it[2]] or parts
    redone = [path for path, is_redone, _ in telling if is_redone]
    return set(redone) if len(redone) * 2 > len(telling) else set()


def _redone_hunks(
    git_dir: str, differ: Differ, edit: FileEdit, other: FileEdit | None
) -> Iterator[tuple[bool, bool]]:
    """Yields for each hunk whether the other redoes it, and whether it is only an import or a helper."""
    if other and _append_unlike_things(git_dir, edit, other):
        other = None
    hunks = differ.hunks(edit.old, edit.new)
    if not hunks or (other and not differ.hunks(other.old, other.new)):
        yield other is not None, False
        return
    pairs = meeting_hunks(differ, (edit.old, edit.new), (other.old, other.new)) if other else ()
    redone = [(one.removed, one.added) for one, theirs in pairs if _overlap(one, theirs)]
    for hunk in hunks:
        is_redone = (hunk.removed, hunk.added) in redone
        is_helper = not (is_redone or hunk.removed) and _defined_name(_text(hunk.added[0])) != ""
        yield is_redone, is_helper or all(map(is_incidental, (*hunk.removed, *hunk.added)))


def _adds_a_feature(differ: Differ, edits: list[FileEdit], theirs: BranchChange) -> bool:
    """Tells whether these define something in an existing file that they do not use, and theirs lacks."""
    defined: set[str] = set()
    known = _words(b" ".join(line for it in theirs.edits for line in differ.lines(it.old, it.new)[0]))
    for edit in edits:
        added, removed = differ.lines(edit.old, edit.new)
        known |= _words(b" ".join(removed))
        for block in [it.added for it in differ.hunks(edit.old, edit.new)] or [added]:
            inside = ""
            for line in block:
                inside = _defined_name(_text(line)) or inside
                defined |= {inside} if inside and edit.old else set()
                known |= _words(line) - {inside}
    return any(not name.startswith("_") for name in defined - known)


def _overlap(one: Hunk, other: Hunk) -> bool:
    """Tells whether they replace a line in common, or one inserts where the other does or replaces."""
    if one.start == one.end == other.start == other.end:
        return True
    return one.start < other.end and other.start < one.end


def _words(lines: bytes) -> set[str]:
    return set(re.findall(r"\w+", _text(lines)))


def _text(lines: bytes) -> str:
    return lines.decode(errors="replace")


def _append_unlike_things(git_dir: str, ours: FileEdit, theirs: FileEdit) -> bool:
    """Tells whether both only add to a file that was there, and theirs lacks half of what ours adds.

    Such edits conflict, but neither redoes the other.
    """
    our_lines = _added_lines(git_dir, ours)
    their_lines = our_lines and _added_lines(git_dir, theirs)
    if not their_lines:
        return False
    things = _defined_things(ours.path, our_lines)
    return len(things & _defined_things(ours.path, their_lines)) * 2 <= len(things)


def _defined_name(line: str) -> str:
    """Gives the name of the function or class that a line defines at the top level, if any."""
    found = re.match(_DEFINITIONS[0], line[:200])
    return found[1] if found else ""


def _added_lines(git_dir: str, edit: FileEdit) -> list[str]:
    """Gives the lines that an edit adds to an existing file, or none if it also takes something away."""
    if not (edit.old and edit.new and stat.S_ISREG(edit.old[1]) and stat.S_ISREG(edit.new[1])):
        return []
    options = ("--unified=0", "--no-ext-diff", "--no-textconv", "--no-color")
    patch = git_output(git_dir, "diff", *options, edit.old[0], edit.new[0]).decode(errors="replace")
    lines = patch.partition("\n@@")[2].split("\n")
    added, removed = ([line[1:].rstrip() for line in lines if line.startswith(sign)] for sign in "+-")
    if not all(any(_keeps(new, old) for new in added) for old in removed if old):
        return []
    return [line for line in added if line.removesuffix(",") not in removed]


def _keeps(new: str, old: str) -> bool:
    """Tells whether a line is the old one, or that with more items after a comma."""
    commas = (found.start() for found in re.finditer(",", new[: len(old) + 1]))
    return new == old or any(new.startswith(old[:at]) and new[at:].endswith(old[at:]) for at in commas)


def _defined_things(path: str, lines: list[str]) -> set[str]:
    """Names what the outermost of these lines define. A line that defines nothing stands for itself."""
    if path.endswith((".md", ".mdx")) and (headings := [line for line in lines if re.match("#+ ", line)]):
        level = min(line.index(" ") for line in headings)
        return {line for line in headings if line.index(" ") == level}
    telling = [line for line in lines if not _NAMELESS.match(line.strip())] or list(filter(None, lines))
    depth = min(map(_indentation, telling), default=0)
    names = {_name(line.strip()) for line in telling if _indentation(line) == depth}
    # Two tries seldom have the same private helpers, and two parts may.
    return {name for name in names if not name.startswith("_")} or names


def _name(line: str) -> str:
    matches = (re.match(pattern, line[:200]) for pattern in _DEFINITIONS)
    return next((found[1] for found in matches if found), line)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
