from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import Finding, FinishedSpec, Policy, counted, format_age, format_time


def finished_spec_not_archived(
    finished_specs: list[FinishedSpec], policy: Policy, now: datetime
) -> Iterator[Finding]:
    for spec in finished_specs:
        if now - spec.since >= policy.minutes("judgement.unarchived_minutes"):
            yield Finding(
                kind="finished_spec_not_archived",
                subject=spec.task.id,
                message=f"has been wholly ticked ({counted(spec.boxes, 'box', 'boxes')}) for "
                f"{format_age(now - spec.since)}, and is not archived",
                fix=spec.archive_command,
                evidence={"task": spec.task.id, "boxes": spec.boxes, "since": format_time(spec.since)},
                paths=(spec.task.path,),
            )
