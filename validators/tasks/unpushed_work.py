from collections.abc import Iterator

from tipstaff.api import Finding, UnpushedWork, command, counted, few


def unpushed_work(unpushed: list[UnpushedWork]) -> Iterator[Finding]:
    for work in unpushed:
        task = work.task
        if work.unseen:
            yield Finding(
                level="SKIP",
                kind="push_unseen",
                subject=task.id,
                message=f"this clone does not fetch {few(work.unseen)}, so it cannot tell what was pushed",
                fix=command("git remote set-branches", work.remote, "*") + " && git fetch",
            )
        if not (work.commits or work.files):
            continue
        held = [f"{counted(len(commits), 'commit')} on {name}" for name, commits in work.commits.items()]
        held += [
            f"{counted(len(files), 'uncommitted file')} in {folder} ({few(files)})"
            for folder, files in work.files.items()
        ]
        left = "stopped" if task.state == "stopped" else "abandoned"
        yield Finding(
            kind="unpushed_work",
            subject=task.id,
            title=task.title,
            message=f"{left}, with work that exists nowhere else: {few(held)}"
            + f"; {work.obstacle}" * bool(work.obstacle),
            fix=work.command or _fix(work),
            evidence={"task": task.id, "state": task.state, "commits": work.commits, "files": work.files},
            cost=task.tokens,
        )


def _fix(work: UnpushedWork) -> str:
    if work.files or work.detached:
        return f"commit it to a branch and {'push' if work.remote else 'merge'} that, or discard it"
    if not work.remote:
        return "merge it, or add a remote and push it"
    return command("git push --set-upstream", work.remote, *work.commits)
