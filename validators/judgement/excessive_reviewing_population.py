from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import (
    FLEET,
    TERMINAL,
    Finding,
    Intervention,
    Policy,
    Work,
    counted,
    few,
    meets_thresholds,
    stalled_tasks,
)


def excessive_reviewing_population(work: Work, policy: Policy, now: datetime) -> Iterator[Finding]:
    stalled = stalled_tasks(work, policy, now)
    unfinished = sum(task.state not in TERMINAL for task in work.not_completed) if stalled else 0
    if not meets_thresholds(len(stalled), unfinished, policy):
        return
    persistent = [task for task in stalled if task in work.previously_stalled]
    persists = meets_thresholds(len(persistent), unfinished, policy)
    shown = persistent if persists else stalled
    yield Finding(
        kind="excessive_reviewing_population",
        subject=FLEET,
        level=None if persists else "INFO",
        message=f"{counted(len(shown), 'review')} stalled among {counted(unfinished, 'unfinished task')}"
        + (", as in the previous act cycle" if persists else "; it blocks if they outlast an act cycle")
        + f": {few(shown)}",
        fix="mend what runs the reviews; until then, dispatch no new work",
        evidence={
            "stalled": stalled,
            "persistent": persistent,
            "unfinished": unfinished,
            "stalled_reviews": policy["judgement.stalled_reviews"],
            "stalled_fraction": policy["judgement.stalled_fraction"],
            "published": False,
        },
        licenses=(Intervention("pause_fleet", FLEET),),
    )
