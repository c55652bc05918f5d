"""Whether two edits of one file only add unlike things to it. They conflict, but neither redoes the other."""

import re
import stat

from tipstaff.git.commits import git_output
from tipstaff.git.merging import Edit

# Comments, decorators, imports and closing lines, which unlike things have in common.
_NAMELESS = re.compile(r"\W*$|[#@*]|//|/\*|--|</|(import|from|use|using|require|end|fi|done)\b")
_DEFINITIONS = (
    r"(?:\w+(?:\(\w+\))? )*(?:def|class|function|fn|func|fun|struct|enum|interface|trait|type|const|let|var)"
    r" (?:\([^)]*\) )?(?:mut |self\.)?(\w+)",
    r"(?:[\w<>\[\],*&:]+ )*[*&]?(?!(?:if|for|while|switch|catch)\b)([\w:]+) ?\([^\"'`]*\)[^\"'`]*\{$",
    r"[\"']?([\w.-]+)[\"']? ?[:=]",
)


def append_unlike_things(git_dir: str, ours: Edit, theirs: Edit) -> bool:
    """Tells whether both only add to a file that was there, and theirs lacks half of what ours adds."""
    our_lines = _added_lines(git_dir, ours)
    their_lines = our_lines and _added_lines(git_dir, theirs)
    if not their_lines:
        return False
    things = _things(ours.path, our_lines)
    return len(things & _things(ours.path, their_lines)) * 2 <= len(things)


def defined_name(line: str) -> str:
    """Gives the name of the function or class that a line defines at the top level, if any."""
    found = re.match(_DEFINITIONS[0], line[:200])
    return found[1] if found else ""


def _added_lines(git_dir: str, edit: Edit) -> list[str]:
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


def _things(path: str, lines: list[str]) -> set[str]:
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
