"""Where an agent's logs are. The policy says so, or else the agent's own variable."""

import os

from tipstaff.adapters.agents import HOMES, Home
from tipstaff.workspace.context import Context


def log_places(context: Context, name: str) -> tuple[list[str], list[str]]:
    """The files and folders to read, and the homes that the policy asks for and that are not there."""
    settings = context.policy[f"sources.{name}"]
    named = settings["path"]
    configured = [path for path in ([named] if isinstance(named, str) else named) if path]
    homes = [context.repo.path(os.path.expanduser(path)) for path in configured] or _usual_homes(HOMES[name])
    places, missing = [], []
    for home in dict.fromkeys(homes):
        found = [path for part in HOMES[name].parts if os.path.lexists(path := os.path.join(home, part))]
        if configured and not found and os.path.exists(home):
            found = [home]
        places += found
        if configured and not found:
            missing.append(home)
    return places, missing or (homes if settings["enabled"] is True and not places else [])


def _usual_homes(home: Home) -> list[str]:
    named = os.environ.get(home.variable, "")
    # Token counters take a list with commas in these variables, and people set them so.
    paths = [named] if os.path.exists(named) else [path.strip() for path in named.split(",")]
    homes = [os.path.join(path, home.below_variable) for path in paths if path] or [home.usual]
    return [os.path.abspath(os.path.expanduser(path)) for path in homes]
