from collections.abc import Iterator

from tipstaff.api import (
    WHY_NOT_KNOWN,
    BaseConflict,
    Finding,
    catch_up_command,
    command,
    counted,
    few,
    remainder_start,
    shell_words,
)


def conflicts_with_base(base_conflicts: list[BaseConflict]) -> Iterator[Finding]:
    # The lowest of a stack comes first, and speaks for those that only inherit its conflicts.
    known = sorted(
        (it for it in base_conflicts if it.files), key=lambda it: (len(it.branch.remainder), it.branch.name)
    )
    heirs: dict[str, list[str]] = {}
    reported: list[tuple[BaseConflict, bool]] = []
    for conflict in known:
        commits = {commit.id for commit in conflict.branch.remainder}
        below = [
            it for it, _ in reported if it.branch.tip in commits and it.branch.base == conflict.branch.base
        ]
        if below and {path for it in below for path in it.files}.issuperset(conflict.files):
            heirs.setdefault(below[-1].branch.name, []).append(conflict.branch.name)
        else:
            reported.append((conflict, bool(below or conflict.branch.stacked_on)))
    for conflict, is_stacked in reported:
        yield _finding(conflict, heirs.get(conflict.branch.name, []), is_stacked)
    if unknown := [it.branch.name for it in base_conflicts if not it.files]:
        yield Finding(
            level="SKIP",
            kind="merge_unknown",
            subject=unknown[0],
            message=f"cannot tell whether {few(unknown)} would merge: {WHY_NOT_KNOWN}",
            evidence={"branches": unknown},
        )


def _finding(conflict: BaseConflict, heirs: list[str], is_stacked: bool) -> Finding:
    branch, pulls = conflict.branch, [pull.subject for pull in conflict.pull_requests]
    return Finding(
        kind="conflicts_with_base",
        subject=branch.name,
        message=f"would conflict with {branch.base} in {few(conflict.files)}"
        + (f"; {counted(conflict.behind, 'commit')} behind" if conflict.behind else "")
        + (f"; open as {few(pulls)}" if pulls else "")
        + (f"; so would {few(heirs)}, built on it" if heirs else ""),
        fix=conflict.command or _fix(conflict, is_stacked),
        evidence={
            "branch": branch.name,
            "base": branch.base,
            "files": list(conflict.files),
            "behind": conflict.behind,
            "worktree": branch.worktree,
            "pull_requests": pulls,
            "built_on_it": heirs,
            "agents_by": conflict.agents_sign,
        },
        paths=conflict.files,
    )


def _fix(conflict: BaseConflict, is_stacked: bool) -> str:
    """Gives the command that brings the branch up to date, and stops at the conflict."""
    if conflict.overwritten:
        return (
            f"git would overwrite the ignored {few(conflict.overwritten)} in a rebase: see tipstaff branches"
        )
    branch, start = conflict.branch, remainder_start(conflict.branch)
    git = f"git -C {shell_words(branch.worktree)}" if branch.worktree else "git"
    stash = " --autostash" if branch.dirty else ""
    steps = []
    if not branch.local:
        steps.append(command("git switch --track", conflict.branch_ref))
    elif not branch.worktree:
        steps.append(command("git switch", branch.name))
    if branch.local and not branch.detached and conflict.branch_ref != branch.name:
        steps.append(command(f"{git} rebase{stash}", conflict.branch_ref))  # The remote's copy is ahead.
    is_partly_landed = start != branch.fork
    # A rebase would drop what its merges resolved, or copy the commits of the branch below it.
    has_merges = any(len(commit.parents) > 1 for commit in branch.remainder)
    by_merge = has_merges or (is_stacked and not is_partly_landed)
    landed = start if is_partly_landed else ""
    steps.append(
        catch_up_command(git, conflict.base_ref, landed, by_merge=by_merge, is_dirty=bool(branch.dirty))
    )
    return " && ".join(steps)
