from collections.abc import Iterator

from tipstaff.api import Finding, Hook, command


def hook_wiring(hooks: list[Hook]) -> Iterator[Finding]:
    for hook in hooks:
        if not hook.executable:
            yield Finding(
                kind="hook_not_executable",
                subject=hook.path,
                message="the hook is not executable, so git ignores it",
                fix=command("chmod +x", hook.path),
                paths=(hook.path,),
            )
        if hook.swallowed_by:
            yield Finding(
                kind="hook_swallows_exit_code",
                subject=hook.path,
                message=f"{hook.path}:{hook.line}: tipstaff's exit code is swallowed by {hook.swallowed_by}",
                fix=f"end the call on line {hook.line} with `|| exit`",
                paths=(hook.path,),
                line=hook.line,
            )
