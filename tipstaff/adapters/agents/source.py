"""The agents' logs as sources: where they are, and what they hold."""

import os
from datetime import datetime, timedelta
from functools import partial
from glob import glob

from tipstaff.adapters.agents.index import log_index
from tipstaff.adapters.agents.logs import WantsSteps
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.protocol import Home, LoggedAgent, Stamp
from tipstaff.adapters.agents.registry import AGENT_NAMES, agent_named
from tipstaff.adapters.agents.unknown_format import Outline
from tipstaff.adapters.agents.usage import AgentUsage
from tipstaff.adapters.source import Reading
from tipstaff.errors import Unavailable
from tipstaff.git.checkouts import Checkouts
from tipstaff.model.times import microseconds
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import Setting, SourceSpec

_ONE_OR_MANY = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
_LONGEST_SESSION = timedelta(days=7)

checkouts_of = Record(lambda context: Checkouts(context.repo))
reads_steps = Record(lambda _: True)
"""Whether this repository's recent logs give their steps in the same pass. `usage` has no time for that."""


class AgentLogs:
    """Its `usage` covers every repository on this machine. The records pick out this one's part."""

    def __init__(self, context: Context, agent: LoggedAgent, places: list[str], missing: list[str]) -> None:
        self.name = agent.name
        self.agent = agent
        self.usage = AgentUsage()
        self.outlines: dict[bytes, Outline] = {}
        self._context = context
        self._places = places
        self._missing = missing
        self._failures: list[str] = []

    def read(self) -> Reading:
        context, key = self._context, f"sources.{self.name}"
        if self._missing:
            absent = f"no {self.name} logs at {few(self._missing)}, which {key} asks for"
            context.note_failure(
                self.name, Unavailable(absent, fix=f"correct {key} in {context.policy.path}")
            )
        checkouts = checkouts_of(context)
        recent_since = microseconds(context.now - context.policy.minutes("judgement.recent_session_minutes"))
        has_steps = reads_steps(context) and bool(checkouts.main_root)  # Git is asked before any fork.

        def wants_steps(stamp: Stamp) -> WantsSteps | None:
            return checkouts.holds if has_steps and stamp[2] >= recent_since * 1000 else None

        summary, failures = log_index(context).summary(
            self.agent, self._places, wants_steps, prices_of(context).prepare
        )
        self.usage, self.outlines, self._failures = summary.usage, summary.outlines, failures
        if failures:
            context.note_failure(self.name, Unavailable(f"cannot read {few(failures)}"))
        return Reading(complete=not (failures or self._missing), location=(self._places + self._missing)[0])

    def is_whole_since(self, moment: datetime) -> bool:
        """Tells whether each log that could not be read was last written before then."""
        return not self._missing and all(_is_older(it.partition(": ")[0], moment) for it in self._failures)


def _is_older(path: str, moment: datetime) -> bool:
    # A folder's time shows only when its newest log began, and that session may have gone on for long.
    slack = _LONGEST_SESSION if os.path.isdir(path) else timedelta()
    try:
        return os.stat(path).st_mtime < (moment - slack).timestamp()
    except OSError:
        return False


def _detect(agent: LoggedAgent, context: Context) -> AgentLogs | None:
    """Finds the logs where the policy says, or else where the agent's own variable does."""
    settings = context.policy[f"sources.{agent.name}"]
    named = settings["path"]
    configured = [path for path in ([named] if isinstance(named, str) else named) if path]
    homes = [context.repo.path(os.path.expanduser(path)) for path in configured] or _usual_homes(agent.home)
    places, missing = [], []
    for home in dict.fromkeys(homes):
        parts = [part for part in agent.home.parts if not (configured and part.startswith("$"))]
        found = list(dict.fromkeys(path for part in parts for path in _places_of(part, home)))
        if configured and not found and os.path.exists(home):
            found = [home]
        places += found
        if configured and not found:
            missing.append(home)
    if settings["enabled"] is True and not (places or missing):
        missing = homes
    return AgentLogs(context, agent, places, missing) if places or missing else None


def _places_of(part: str, home: str) -> list[str]:
    """Finds a part of a home. It is a name, a pattern, or `$` and a variable that holds a path."""
    if "*" in part:
        return sorted(os.path.join(home, name) for name in glob(part, root_dir=home))
    name = os.environ.get(part[1:], "") if part.startswith("$") else part
    return [path] if name and os.path.lexists(path := os.path.join(home, name)) else []


def _usual_homes(home: Home) -> list[str]:
    named = os.environ.get(home.variable, "")
    # Token counters take a list with commas in these variables, and people set them so.
    paths = [named] if os.path.exists(named) else [path.strip() for path in named.split(",")]
    homes = [os.path.join(path, home.below_variable) for path in paths if path] or [home.usual]
    return [os.path.abspath(os.path.expanduser(path)) for path in homes]


SOURCES = [
    SourceSpec(
        agent.name,
        "local",
        partial(_detect, agent),
        {"path": Setting("", f"a home, or a list of homes; empty is {agent.home.described}", _ONE_OR_MANY)},
        "sessions",
    )
    for agent in map(agent_named, AGENT_NAMES)
]
