"""An agent's logs as a source."""

from tipstaff.adapters.agents import SOURCES as SOURCES
from tipstaff.adapters.agents.accounts import AgentUsage, read_account
from tipstaff.adapters.agents.log_index import log_index
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.adapters.source import Reading
from tipstaff.errors import Unavailable
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context


class AgentLogs:
    """Its `account` covers every repository on this machine. The records pick out this one's part."""

    def __init__(self, context: Context, name: str, places: list[str], missing: list[str]) -> None:
        self.name = name
        self.agent = AGENTS[name]
        self.account = AgentUsage()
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
        self.account, failures = read_account(self.agent, self._places, log_index(context), meanwhile)
        if failures:
            context.note_failure(self.name, Unavailable(f"cannot read {few(failures)}"))
        return Reading(complete=not (failures or self._missing), location=(self._places + self._missing)[0])
