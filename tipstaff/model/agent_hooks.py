"""The coding agents' hooks that run tipstaff."""

from msgspec import Struct


class AgentHookFile(Struct):
    """One of the record `agent_hooks`: a settings file that holds tipstaff's hooks."""

    path: str
    agent: str
    obstacle: str = ""
    """Why the agent would not run them, if there is a reason."""
    fix: str = ""
    outdated: bool = False
    """Whether it has the lines of an earlier release, which fail wherever tipstaff is missing."""
    cut_off_after: float = 0
    """The seconds that it allows the hook at the end of a turn, if the tests that run there may need more."""
