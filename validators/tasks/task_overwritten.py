from collections import Counter
from collections.abc import Iterator

from tipstaff.api import TERMINAL, Finding, Overwrite, command, counted, few, format_time


def task_overwritten(overwrites: list[Overwrite]) -> Iterator[Finding]:
    for overwrite in overwrites:
        tasks = overwrite.tasks
        culprits = Counter((lost.commit, lost.parent) for lost in tasks).most_common()
        who = few(dict.fromkeys(commit[:8] or "this change" for (commit, _), _ in culprits))
        reopened = [lost.task.id for lost in tasks if lost.lost_state in TERMINAL]
        message = f"{who} put an older copy over {counted(len(tasks), 'task')}"
        if reopened:
            message += f", and reopened {len(reopened):,}: {few(reopened)}"
        else:
            message += f": {few(lost.task.id for lost in tasks)}"
        (commit, parent), _ = culprits[0]
        shown = command(f"git diff {parent[:12]} {commit[:12]}".rstrip() + " --", overwrite.path)
        yield Finding(
            kind="task_overwritten",
            subject=overwrite.path,
            message=message,
            fix=f"{shown}  # shows what was lost; make those changes again",
            evidence={
                "source": overwrite.source,
                "reopened": reopened,
                "tasks": [
                    {
                        "task": lost.task.id,
                        "state": lost.task.state,
                        "lost_state": lost.lost_state,
                        "lost_updated_at": format_time(lost.lost_at),
                        "commit": lost.commit or None,
                        "newer_copy_in": lost.parent,
                    }
                    for lost in tasks
                ],
            },
            paths=tuple(dict.fromkeys(lost.task.path or overwrite.path for lost in tasks)),
            parts=tuple(lost.task.id for lost in tasks),
        )
