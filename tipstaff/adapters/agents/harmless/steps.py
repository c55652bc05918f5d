"""Takes the text out of steps that were just read, before anything can keep them."""

import re
from collections.abc import Sequence
from functools import cache

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths, other_checkout
from tipstaff.model.session import LEFT_OUT, OK, Step

_LONGEST_TOOL = 120


def keep_only_harmless(steps: Sequence[Step], folder: str, earlier: Sequence[Step] = ()) -> None:
    """Reduces each step's words and paths in place. `earlier` are the log's steps before these."""
    if not any(step.number for step in steps):
        return
    paths = RepositoryPaths(folder)
    elsewhere = cache(other_checkout)
    for path in {path for step in (*earlier, *steps) if step.outcome == OK for path in step.paths}:
        paths.witness(path)
    # An agent runs the same command, and edits the same file, again and again.
    reduced, holds = cache(lambda command: harmless_command(command, paths)), cache(paths.holds)
    for step in steps:
        step.tool = harmless_tool(step.tool)
        step.command = step.command and reduced(step.command)
        step.moved_to = step.moved_to and elsewhere(step.folder, step.moved_to)
        step.paths = tuple(path if holds(path) else LEFT_OUT for path in step.paths)


def harmless_tool(name: str) -> str:
    """Keeps a name that is made of words. A model may put anything in its place, such as a whole command."""
    if not name or (name.isascii() and name.isalpha() and len(name) <= len("AskUserQuestion")):
        return name
    if len(name) > _LONGEST_TOOL or not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        return LEFT_OUT
    return re.sub(r"[^\W_]+", lambda part: part[0] if _is_a_word(part[0]) else LEFT_OUT, name)


def _is_a_word(part: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][a-z]{0,15}(?:[A-Z][a-z]{1,15}){0,5}|[A-Z]{1,6}", part))
