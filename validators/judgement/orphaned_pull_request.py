from collections.abc import Iterator

from tipstaff.api import Finding, Intervention, Work, standings


def orphaned_pull_request(work: Work) -> Iterator[Finding]:
    for standing in standings(work):
        pull, task, merged = standing.pull, standing.task, standing.merged_sibling
        if standing.orphaned:
            cause = f"landed as {merged.subject}" if merged else f"is {task.state}"
            yield Finding(
                kind="orphaned_pull_request",
                subject=pull.subject,
                title=task.title or pull.title,
                message=f"is still open, but its task {task.id} {cause}",
                fix=f"close {pull.subject}, and open no replacement",
                evidence=standing.evidence | {"superseded_by": merged.number if merged else None},
                licenses=() if pull.reopened_at else (Intervention("close_pr", pull.subject),),
            )
