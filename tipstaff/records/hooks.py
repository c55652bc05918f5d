"""The records `hooks` and `agent_hooks`."""

from contextlib import suppress

from tipstaff.errors import Skip, TipstaffError
from tipstaff.hooks.agent_time import needed_seconds
from tipstaff.hooks.agent_wiring import read_agent_wiring
from tipstaff.hooks.wiring import read_wiring
from tipstaff.model.agent_hooks import AgentHookFile
from tipstaff.model.hooks import Hook
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context, Record


@Record
def load_hooks(context: Context) -> list[Hook]:
    if hooks := read_wiring(context.repo):
        return hooks
    raise Skip("no git hook of this clone calls tipstaff; `tipstaff hooks install` adds two")


@Record
def load_agent_hooks(context: Context) -> list[AgentHookFile]:
    if files := read_agent_wiring(context.repo, seconds_for_tests(context)):
        return files
    raise Skip("no agent's hooks call tipstaff; `tipstaff hooks install --claude` adds Claude Code's")


def seconds_for_tests(context: Context) -> int:
    """Gives the time that the hook at the end of a turn needs. Under a broken policy it runs no tests."""
    with suppress(TipstaffError):
        return needed_seconds(verify_settings(context))
    return 0
