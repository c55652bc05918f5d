"""Files whose lines are unique, random edits to them, and the facts by which work is traced.

A file's first line names it, so a fact about its lines outlives a rename.
"""

from difflib import SequenceMatcher

from support.object_store import File

_FIXED_LINES = 3  # No edit comes near a file's end, which is kept for `append`.
_REPEATED, _FAULT = "file repeated", "    unchecked()"
_BODY = ("    open()", "    lock()", "    seek()", _FAULT, "    flush()", "    unlock()", "    close()")


def first_tree():
    tree = {f"f{number}.txt": _new_file(f"f{number}", 40) for number in range(6)}
    functions = [line for number in range(6) for line in (f"def function{number}():", *_BODY)]
    return tree | {"repeated.py": File((_REPEATED, *functions))}


def facts(tree):
    """Return what is true of a tree: where each file is, its mode, and which function each line is in."""
    found = set()
    for path, file in tree.items():
        name, function = file.lines[0], ""
        found.add((name, "path", path))
        if file.executable:
            found.add((name, "mode", "executable"))
        for line in file.lines:
            function = line if line.startswith("def ") else function
            found.add((name, function, line))
    return found


def difference(before, after):
    """Return the facts that differ between two trees, each with whether it is true afterwards."""
    old, new = facts(before), facts(after)
    return {fact: fact in new for fact in old ^ new}


def holds(change, tree):
    true = facts(tree)
    return all((fact in true) == wanted for fact, wanted in change.items())


def paths_by_name(tree):
    return {file.lines[0]: path for path, file in tree.items()}


def is_sound(tree):
    """Tell whether a merge was clean and left no file under two paths, which facts cannot tell apart."""
    return tree is not None and len(paths_by_name(tree)) == len(tree)


def edit(kind, tree, marker, chance):
    """Return the tree after one edit of this kind, which writes `marker` if it writes anything."""
    path = chance.choice([path for path in sorted(tree) if tree[path].lines[0] != _REPEATED])
    file = tree[path]
    at = chance.randrange(1, max(2, len(file.lines) - _FIXED_LINES))
    match kind:
        case "edit":
            return _splice(tree, path, at, at + 1, marker)
        case "insert":
            return _splice(tree, path, at, at, marker)
        case "delete":
            return _splice(tree, path, at, at + 1)
        case "add":
            return tree | {f"{marker}.txt": _new_file(marker, 14)}
        case "remove":
            return without(tree, path) if len(tree) > 3 else tree
        case "rename":
            return rename(tree, path, marker)
        case "mode":
            return tree | {path: file._replace(executable=not file.executable)}
    raise ValueError(kind)


def without(tree, path):
    return {other: file for other, file in tree.items() if other != path}


def rename(tree, path, marker):
    return without(tree, path) | {f"{marker}.txt": tree[path]}


def append(tree, marker, chance):
    path = chance.choice(sorted(tree))
    end = len(tree[path].lines)
    return _splice(tree, path, end, end, marker)


def rewrite(tree, change, marker, chance):
    """Return the tree with one of the lines that a change wrote replaced by `marker`, if any is left."""
    places = [
        (path, at)
        for path, file in sorted(tree.items())
        for at, line in enumerate(file.lines)
        if at and change.get((file.lines[0], "", line))
    ]
    if not places:
        return tree
    path, at = chance.choice(places)
    return _splice(tree, path, at, at + 1, marker)


def fix_function(tree, marker, chance, avoid=None):
    """Return the tree with `marker` in one of the functions that look alike, and that line's number."""
    path = paths_by_name(tree)[_REPEATED]
    faults = [at for at, line in enumerate(tree[path].lines) if line == _FAULT and at != avoid]
    if not faults:
        return tree, None
    at = chance.choice(faults)
    return _splice(tree, path, at, at + 1, marker), at


def restore_file(before, after, chance):
    """Return the tree `after` with one of the changed files as it was before."""
    old, new = paths_by_name(before), paths_by_name(after)
    changed = [
        name
        for name in sorted(old | new)
        if old.get(name) != new.get(name) or before[old[name]] != after[new[name]]
    ]
    name = chance.choice(changed)
    return without(after, new.get(name)) | ({old[name]: before[old[name]]} if name in old else {})


def restore_hunk(before, after, chance):
    """Return the tree `after` with one hunk as it was before, if it has any."""
    hunks = [
        (path, start, end, *before[path].lines[old_start:old_end])
        for path in sorted(before.keys() & after.keys())
        for tag, old_start, old_end, start, end in SequenceMatcher(
            None, before[path].lines, after[path].lines
        ).get_opcodes()
        # The matcher can line one of the functions that look alike up with another.
        if tag != "equal" and before[path].lines[0] != _REPEATED
    ]
    return _splice(after, *chance.choice(hunks)) if hunks else after


def _new_file(name, length):
    return File((f"file {name}", *(f"line {number} of {name}" for number in range(1, length))))


def _splice(tree, path, start, end, *lines):
    old = tree[path].lines
    return tree | {path: tree[path]._replace(lines=(*old[:start], *lines, *old[end:]))}
