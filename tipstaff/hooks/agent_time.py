"""How long an agent waits for tipstaff's hooks. After that it kills the hook, and goes on as if allowed."""

import math

from tipstaff.adapters.agents.hooks import AgentHooks, Wired
from tipstaff.hooks.agent_lines import moment_of
from tipstaff.model.verification import VerifySettings

USUAL_SECONDS = 30
TURN_END_SECONDS = 22 * 86_400
"""It covers the longest `verify.timeout_minutes`, so no change of the policy needs a new install. The hook
keeps its own time limits. In milliseconds it still fits the 31 bits of a JavaScript timer."""
_RUNS = 7
"""The hook's own run, two of the files that the turn began with, and waits for others' runs around them."""
_SPARE_SECONDS = 300


def needed_seconds(settings: VerifySettings) -> int:
    """Gives the time that the hook at the end of a turn may need for tests, or 0 if it runs none."""
    return math.ceil(_RUNS * settings.longest_seconds) + _SPARE_SECONDS if settings.on_stop else 0


def seconds_to_install(agent: AgentHooks, event: str) -> int:
    return TURN_END_SECONDS if moment_of(agent, event) == "turn_end" else USUAL_SECONDS


def saving_seconds(agent: AgentHooks, event: str) -> float:
    """Gives the time that a hook waits for a save: half of the least that any release has installed."""
    return agent.timeout(event, USUAL_SECONDS) / agent.timeout(event, 1) / 2


def turn_end_seconds(agent: AgentHooks, wired: Wired) -> float | None:
    """Gives the time that the agent allows this hook, or None if it is not run at the end of a turn."""
    if moment_of(agent, wired.event) != "turn_end":
        return None
    given = wired.hook.get(agent.timeout_key)
    if isinstance(given, int | float) and given > 0:
        return given / agent.timeout(wired.event, 1)
    return agent.default_seconds
