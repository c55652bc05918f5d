from collections.abc import Iterator

from tipstaff.api import Finding, Intervention, Policy, Work, command, counted, few


def too_many_gates(work: Work, policy: Policy) -> Iterator[Finding]:
    threshold = policy["judgement.gates_per_attempt"]
    for task in work.reviewed_tasks():
        gates: dict[int, set[str]] = {}
        for review in task.reviews:
            if (
                review.outcome == "rejected"
                and (evidence := task.evidence_before(review))
                and evidence.passed
            ):
                gates.setdefault(review.attempt, set()).add(review.gate)
        attempt = max(gates, key=lambda number: (len(gates[number]), number), default=0)
        if len(names := sorted(gates.get(attempt, ()))) >= threshold:
            yield Finding(
                kind="too_many_gates",
                subject=task.id,
                title=task.title,
                message=f"attempt {attempt} passed, then {counted(len(names), 'gate')} rejected it:"
                f" {few(names)}",
                fix=f"let one gate decide; see {command('tipstaff tasks show', task.id)}",
                evidence={
                    "title": task.title,
                    "state": task.state,
                    "attempt": attempt,
                    "gates": names,
                    "threshold": threshold,
                },
                licenses=(Intervention("stop_task", task.id),),
                cost=task.tokens,
            )
