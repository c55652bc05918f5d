from collections.abc import Iterator

from tipstaff.api import Finding, Intervention, LandedTask, few


def merged_task_not_reconciled(landed_tasks: list[LandedTask]) -> Iterator[Finding]:
    for landed in landed_tasks:
        task, pulls = landed.task, landed.pull_requests
        by_hand = f"mark {task.id} as done, unless more is to come"
        yield Finding(
            kind="merged_task_not_reconciled",
            subject=task.id,
            title=task.title,
            message=f"is still {task.state}, though {_proof(landed)}",
            fix=f"{landed.close_command}  # unless more is to come" if landed.close_command else by_hand,
            evidence={
                "title": task.title,
                "state": task.state,
                "merged": [pull.number for pull in pulls],
                "commits": [commit.commit for commit in landed.commits],
                "branches": landed.branches,
            },
            licenses=(Intervention("complete_task", task.id),) if pulls else (),
            stands_for=(("abandoned_claim", task.id),),
        )


def _proof(landed: LandedTask) -> str:
    if landed.pull_requests:
        return f"{few(pull.subject for pull in landed.pull_requests)} merged"
    if landed.commits:
        newest = landed.commits[0]
        return f"the trunk has {newest.commit[:8]}: {newest.subject[:100]}"
    return f"{few(landed.branches)} landed"
