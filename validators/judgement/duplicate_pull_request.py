from collections.abc import Iterator

from tipstaff.api import Finding, Intervention, Standing, Work, standings


def duplicate_pull_request(work: Work) -> Iterator[Finding]:
    # A stacked pull request has another's branch for its base, so the base tells those apart too.
    groups: dict[tuple[str, str], list[Standing]] = {}
    for standing in standings(work):
        if not standing.orphaned:
            groups.setdefault((standing.task.id, standing.pull.base), []).append(standing)
    for *older, newest in groups.values():
        numbers = [standing.pull.number for standing in (*older, newest)]
        for standing in older:
            pull, task = standing.pull, standing.task
            stays_open = standing.unlanded or pull.reopened_at
            yield Finding(
                kind="duplicate_pull_request",
                subject=pull.subject,
                title=task.title or pull.title,
                message=f"is one of {len(numbers):,} open pull requests for {task.id};"
                f" {newest.pull.subject} is the newest",
                fix=f"close {pull.subject} if {newest.pull.subject} holds its work",
                evidence=standing.evidence | {"superseded_by": newest.pull.number, "duplicates": numbers},
                licenses=() if stays_open else (Intervention("close_pr", pull.subject),),
            )
