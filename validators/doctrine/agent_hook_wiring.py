from collections.abc import Iterator

from tipstaff.api import AgentHookFile, Finding

_OUTDATED = (
    "an earlier release wrote these hooks; where tipstaff is missing, each call gets an error or is denied"
)


def agent_hook_wiring(agent_hooks: list[AgentHookFile]) -> Iterator[Finding]:
    for file in agent_hooks:
        if file.outdated or file.obstacle:
            blocked = f"{file.agent} would not run these hooks: {file.obstacle}"
            yield Finding(
                kind="agent_hook_wiring",
                subject=file.path,
                message=_OUTDATED if file.outdated else blocked,
                fix=file.fix,
                evidence={"agent": file.agent},
            )
