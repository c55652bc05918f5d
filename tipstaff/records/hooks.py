"""The records `hooks` and `agent_hooks`."""

from tipstaff.errors import Skip
from tipstaff.hooks.agent_wiring import read_agent_wiring
from tipstaff.hooks.wiring import read_wiring
from tipstaff.model.agent_hooks import AgentHookFile
from tipstaff.model.hooks import Hook
from tipstaff.workspace.context import Context, Record


@Record
def load_hooks(context: Context) -> list[Hook]:
    if hooks := read_wiring(context.repo):
        return hooks
    raise Skip("no git hook of this clone calls tipstaff; `tipstaff hooks install` adds two")


@Record
def load_agent_hooks(context: Context) -> list[AgentHookFile]:
    if files := read_agent_wiring(context.repo):
        return files
    raise Skip("no agent's hooks call tipstaff; `tipstaff hooks install --claude` adds Claude Code's")
