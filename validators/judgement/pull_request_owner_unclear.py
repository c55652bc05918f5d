from collections.abc import Iterator

from tipstaff.api import Finding, Work, few


def pull_request_owner_unclear(work: Work) -> Iterator[Finding]:
    for pull in work.pull_requests_that_are("open"):
        if pull.conflict:
            yield Finding(
                kind="pull_request_owner_unclear",
                subject=pull.subject,
                title=pull.title,
                level="INFO",
                message=f"has no owner: it could belong to {few(pull.conflict)}",
                fix="make its title, branch and Task: field name one task, by its full id",
                evidence={"number": pull.number, "branch": pull.branch, "tasks": list(pull.conflict)},
            )
