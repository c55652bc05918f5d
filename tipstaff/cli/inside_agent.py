"""Says that a command is put down to the agent that ran it."""

from tipstaff.cli.terminal import warn
from tipstaff.system.environment import calling_agent


def say_if_inside_agent() -> None:
    if agent := calling_agent():
        warn(
            f"this ran inside the agent {agent}, and is recorded as that agent's, not a person's;"
            " it earns no fresh start, so act may step in again for the same cause"
        )
