"""The agents that tipstaff reads. Most people use one, so each is imported only when it is asked for."""

from collections.abc import Iterator, Mapping

from tipstaff.adapters.agents import HOMES
from tipstaff.adapters.agents.protocol import Agent
from tipstaff.workspace.registry import resolve


class _Agents(Mapping[str, Agent]):
    def __getitem__(self, name: str) -> Agent:
        if name not in HOMES:
            raise KeyError(name)
        agent: Agent = resolve(f"{__package__}.{name}:AGENT")
        return agent

    def __iter__(self) -> Iterator[str]:
        return iter(HOMES)

    def __len__(self) -> int:
        return len(HOMES)


AGENTS = _Agents()
