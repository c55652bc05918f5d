from collections.abc import Iterator

from tipstaff.api import TERMINAL, Finding, Work, few


def duplicate_task_id(work: Work) -> Iterator[Finding]:
    for tasks in work.duplicates:
        if all(task.state in TERMINAL for task in tasks):
            continue
        first = tasks[0]
        places = [f"{t.path}:{t.line}" if t.path and t.line else t.path or t.source for t in tasks]
        yield Finding(
            kind="duplicate_task_id",
            subject=first.id,
            title=first.title,
            message=f"{len(tasks):,} tasks have this id: {few(places)}",
            fix="give each an id of its own, or keep one if they are the same task",
            evidence={
                "task": first.id,
                "copies": [
                    {"path": task.path, "line": task.line, "title": task.title, "status": task.status}
                    for task in tasks
                ],
            },
            paths=tuple(filter(None, dict.fromkeys(task.path for task in tasks))),
            line=first.line,
            # By number, so that moving or renaming a copy brings in nothing new.
            parts=tuple(f"copy {number}" for number in range(2, len(tasks) + 1)),
        )
