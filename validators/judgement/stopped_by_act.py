from collections.abc import Iterator, Mapping
from datetime import datetime

from tipstaff.api import (
    FLEET,
    NO_STEPS,
    AuditEntry,
    Finding,
    PullStep,
    Waiting,
    Work,
    command,
    counted,
    few,
    format_age,
    format_time,
    steps_by_task,
)


def stopped_by_act(
    work: Work, now: datetime, pull_steps: Mapping[int, PullStep] = NO_STEPS
) -> Iterator[Finding]:
    yield from (_paused(pause, now) for pause in work.pauses)
    if not work.stops:
        return
    waiting, steps = Waiting(work), steps_by_task(pull_steps)
    pulls: dict[str | None, list[int]] = {}
    for pull in work.pull_requests:
        if pull.state == "open":
            pulls.setdefault(pull.task, []).append(pull.number)
    for task_id, stop in work.stops.items():
        task, numbers = work.tasks[task_id], pulls.get(task_id, [])
        dependants, _ = waiting.behind(task_id)
        message = f"was stopped {format_age(now - stop.at)} ago for {stop.kind}"
        message += f"; its work is in {few(f'#{number}' for number in numbers)}" if numbers else ""
        message += f"; behind it: {few(dependants)}" if dependants else ""
        # Work that was stopped half-way is not to be merged for want of checks.
        step = steps.get(task_id)
        if step and (step.needs_work or (step.next == "land" and step.pull.approved)):
            message += f"; {step.summary}"
        yield Finding(
            kind="task_stopped",
            subject=task_id,
            title=task.title,
            message=message,
            fix=command("tipstaff act undo", stop.id),
            evidence={"title": task.title, "pull_requests": numbers, "dependants": dependants} | _about(stop),
            cost=task.tokens,
        )


def _paused(pause: AuditEntry, now: datetime) -> Finding:
    members = {
        name: [member[0] for member in pause.members(name)] for name in ("agents", "projects", "tasks")
    }
    extent = ", ".join(counted(len(ids), name[:-1]) for name, ids in members.items() if ids)
    return Finding(
        kind="fleet_paused",
        subject=FLEET,
        message=f"was paused {format_age(now - pause.at)} ago for {pause.kind} ({extent})"
        + ("; its redeploy may still be running" if pause.awaits_redeploy else ""),
        fix="tipstaff act status" if pause.awaits_redeploy else command("tipstaff act undo", pause.id),
        evidence=members | _about(pause),
    )


def _about(entry: AuditEntry) -> dict[str, str]:
    return {"action_id": entry.id, "stopped_for": entry.kind, "at": format_time(entry.at)}
