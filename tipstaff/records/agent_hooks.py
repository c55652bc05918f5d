from tipstaff.errors import Skip
from tipstaff.hooks.agent_wiring import hook_files
from tipstaff.model.agent_hooks import AgentHookFile
from tipstaff.workspace.context import Context, Record


@Record
def load_agent_hooks(context: Context) -> list[AgentHookFile]:
    if files := hook_files(context.repo):
        return files
    raise Skip("no agent's hooks call tipstaff; `tipstaff hooks install --claude` adds Claude Code's")
