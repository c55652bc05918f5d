from collections.abc import Iterator

from tipstaff.api import Comparison, Finding, Intervention, PullRequest, Standing, Work, standings


def duplicate_pull_request(work: Work, comparisons: dict[int, Comparison]) -> Iterator[Finding]:
    groups: dict[int, tuple[PullRequest, list[Standing]]] = {}
    for standing in standings(work, comparisons):
        newest = standing.kept or standing.doubted
        if newest and newest.state == "open" and not standing.orphaned:
            groups.setdefault(newest.number, (newest, []))[1].append(standing)
    for newest, older in groups.values():
        numbers = [*(standing.pull.number for standing in older), newest.number]
        yield from (_finding(standing, newest, numbers) for standing in older)


def _finding(standing: Standing, newest: PullRequest, numbers: list[int]) -> Finding:
    pull, task = standing.pull, standing.task
    message = f"is one of {len(numbers):,} open pull requests for {task.id}; {newest.subject} is the newest"
    if standing.doubted:
        message += f", but {standing.why_closing_loses_work}"
        fix = f"compare it with {newest.subject} yourself: it may be other work"
    elif standing.proof:
        message += f", and {standing.proof}"
        fix = f"close {pull.subject}, and keep {newest.subject}"
    else:
        fix = f"close {pull.subject} if {newest.subject} holds its work"
    return Finding(
        kind="duplicate_pull_request",
        subject=pull.subject,
        title=task.title or pull.title,
        level="WARN" if standing.doubted else None,
        message=message,
        fix=fix,
        evidence=standing.evidence
        | {"superseded_by": None if standing.doubted else newest.number, "duplicates": numbers},
        licenses=() if standing.unlanded or pull.reopened_at else (Intervention("close_pr", pull.subject),),
    )
