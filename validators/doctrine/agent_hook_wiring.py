from collections.abc import Iterator

from tipstaff.api import AgentHookFile, Finding


def agent_hook_wiring(agent_hooks: list[AgentHookFile]) -> Iterator[Finding]:
    for file in agent_hooks:
        if file.obstacle:
            yield Finding(
                kind="agent_hook_wiring",
                subject=file.path,
                message=f"{file.agent} would not run these hooks: {file.obstacle}",
                fix=file.fix,
                evidence={"agent": file.agent},
            )
