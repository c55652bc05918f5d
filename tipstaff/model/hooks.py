"""The git hooks that run tipstaff, or were meant to."""

from msgspec import Struct


class Hook(Struct):
    """One of the record `hooks`."""

    path: str
    """The hook, or the script or manager's configuration that it leads to."""
    executable: bool
    line: int
    """Where it calls tipstaff."""
    swallowed_by: str
    """What keeps a failure from reaching git, if anything does."""
    name: str = ""
    """Git's name for the hook, such as `pre-commit`."""
    not_reached: str = ""
    """Why git, in this worktree, would not get to the call. Empty if it would."""
    fix: str = ""
    """For `not_reached`, where installing the hooks again is not the way."""
    renamed: str = ""
    """The user's own hook, if this one is an earlier release's and runs it under another name."""
