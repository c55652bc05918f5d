from collections.abc import Iterator

from tipstaff.api import Finding, Hook, command


def hook_wiring(hooks: list[Hook]) -> Iterator[Finding]:
    for cause in dict.fromkeys(hook.not_reached for hook in hooks if hook.not_reached):
        yield _not_reached([hook for hook in hooks if hook.not_reached == cause])
    for hook in hooks:
        if not hook.executable:
            yield Finding(
                kind="hook_not_executable",
                subject=hook.path,
                message="the hook is not executable, so git ignores it",
                fix=command("chmod +x", hook.path),
                paths=(hook.path,),
            )
        if hook.renamed:
            yield Finding(
                kind="hook_renamed",
                subject=hook.renamed,
                message=f"your hook runs under this name, and may do nothing unless it is {hook.name}",
                fix="tipstaff hooks install",
                paths=(hook.renamed,),
                level="WARN",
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


def _not_reached(hooks: list[Hook]) -> Finding:
    first, names = hooks[0], [hook.name for hook in hooks]
    return Finding(
        kind="hook_not_reached",
        subject=first.path,
        message=f"tipstaff was wired to {' and '.join(names)}, and does not run: {first.not_reached}",
        fix=first.fix or "tipstaff hooks install",
        evidence={"hooks": names, "cause": first.not_reached},
        paths=tuple(dict.fromkeys(hook.path for hook in hooks)),
        line=first.line,
    )
