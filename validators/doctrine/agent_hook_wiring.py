from collections.abc import Iterator

from tipstaff.api import AgentHookFile, Finding

_OUTDATED = (
    "an earlier release wrote these hooks; where tipstaff is missing, each call gets an error or is denied"
)


def agent_hook_wiring(agent_hooks: list[AgentHookFile]) -> Iterator[Finding]:
    for file in agent_hooks:
        if message := _fault_of(file):
            yield Finding(
                kind="agent_hook_wiring",
                subject=file.path,
                message=message,
                fix=file.fix,
                evidence={"agent": file.agent},
            )


def _fault_of(file: AgentHookFile) -> str:
    cut_off = (
        f"{file.agent} kills the hook at the end of a turn after {file.cut_off_after:g} s, which does not"
        " cover the tests of verify.on_stop; such a turn ends untested"
    )
    if file.outdated:
        return _OUTDATED
    if file.obstacle:
        return f"{file.agent} would not run these hooks: {file.obstacle}"
    return cut_off if file.cut_off_after else ""
