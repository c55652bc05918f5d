from collections.abc import Iterator

from tipstaff.api import Finding, PullRequest, Work, few


def merged_task_not_reconciled(work: Work) -> Iterator[Finding]:
    merged: dict[str, list[PullRequest]] = {}
    for pull in work.pull_requests_that_are("merged"):
        if pull.task and pull.full_id and work.tasks[pull.task].live:
            merged.setdefault(pull.task, []).append(pull)
    for task_id, pulls in merged.items():
        task = work.tasks[task_id]
        yield Finding(
            kind="merged_task_not_reconciled",
            subject=task.id,
            title=task.title,
            message=f"is still {task.state}, though {few(pull.subject for pull in pulls)} merged",
            fix=f"mark {task.id} as done, unless more is to come",
            evidence={"title": task.title, "state": task.state, "merged": [pull.number for pull in pulls]},
        )
