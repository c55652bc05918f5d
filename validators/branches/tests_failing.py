from collections.abc import Iterator

from tipstaff.api import Finding, LeftFailing, command, format_time, shell_words


def tests_failing(left_failing: list[LeftFailing]) -> Iterator[Finding]:
    for left in left_failing:
        # `false_success_claim` tells of that run, and of more.
        if left.is_denied:
            continue
        tested = left.tested
        run = "tipstaff verify" if tested.by == "verify" else f"its last run of `{tested.command}`"
        outcome = f"gave {tested.summary}" if tested.by == "agent" and tested.summary else "failed"
        yield Finding(
            kind="tests_failing",
            subject=tested.branch,
            message=f"{left.agent or 'an agent'} finished with the tests red: {run} {outcome}"
            + "".join(f"; {note}" for note in tested.notes),
            fix=_fix(left),
            evidence={
                "branch": tested.branch,
                "tested_by": tested.by,
                "command": tested.command,
                "summary": tested.summary,
                "at": format_time(tested.at) if tested.at else None,
                "agent": left.agent,
                "session": left.session,
                "call": tested.call,
                "worktree": tested.worktree,
            },
        )


def _fix(left: LeftFailing) -> str:
    """Gives the command that shows the failure. The agent's own is not whole, so it cannot be pasted."""
    tested = left.tested
    if not left.has_verify_command and left.session:
        return command("tipstaff sessions show", left.session)
    if left.is_checked_out_here:
        return "tipstaff verify"
    if tested.worktree:
        return f"cd {shell_words(tested.worktree)} && tipstaff verify"
    return command("tipstaff verify", tested.branch)
