"""An agent's logs as a source. The policy says where they are, or else the agent's own variable."""

import os

from tipstaff.adapters.agents import HOMES, Home
from tipstaff.adapters.agents.accounts import Account, read_account
from tipstaff.adapters.agents.known import AGENTS
from tipstaff.adapters.agents.port import Agent
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.source import Reading
from tipstaff.errors import Unavailable
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context


class AgentLogs:
    """Its `account` covers every repository on this machine. The records pick out this one's part."""

    def __init__(self, context: Context, agent: Agent, places: list[str], missing: list[str]) -> None:
        self.name = agent.name
        self.agent = agent
        self.account = Account()
        self._context = context
        self._places = places
        self._missing = missing

    def read(self) -> Reading:
        context, key = self._context, f"sources.{self.name}"
        if self._missing:
            absent = f"no {self.name} logs at {few(self._missing)}, which {key} asks for"
            context.note_failure(
                self.name, Unavailable(absent, fix=f"correct {key} in {context.policy.path}")
            )
        meanwhile = prices_of(context).prepare
        self.account, failures = read_account(self.agent, self._places, context.cache, meanwhile=meanwhile)
        if failures:
            context.note_failure(self.name, Unavailable(f"cannot read {few(failures)}"))
        return Reading(complete=not (failures or self._missing), location=(self._places + self._missing)[0])


def detect(context: Context, name: str) -> AgentLogs | None:
    places, missing = _log_places(context, name)
    return AgentLogs(context, AGENTS[name], places, missing) if places or missing else None


def _log_places(context: Context, name: str) -> tuple[list[str], list[str]]:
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
