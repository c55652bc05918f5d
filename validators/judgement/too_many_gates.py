from collections.abc import Iterable, Iterator

from tipstaff.api import Finding, Intervention, Policy, Rejection, Rejections, counted, few


def too_many_gates(rejections: Rejections, policy: Policy) -> Iterator[Finding]:
    threshold = policy["judgement.gates_per_attempt"]
    for rejected in rejections.rejected:
        attempt, names = _most_gates(rejected.rejections)
        if len(names) < threshold:
            continue
        task = rejected.task
        is_firm = len(_most_gates(it for it in rejected.rejections if it.may_license)[1]) >= threshold
        yield Finding(
            kind="too_many_gates",
            subject=rejected.subject,
            title=task.title if task else "",
            message=f"attempt {attempt} passed, then {counted(len(names), 'gate')} rejected it: {few(names)}",
            fix=f"let one gate decide; {rejected.where_to_look}",
            evidence={
                "title": task.title if task else "",
                "state": task and task.state,
                "attempt": attempt,
                "gates": names,
                "threshold": threshold,
            },
            licenses=(Intervention("stop_task", task.id),) if task and is_firm else (),
            cost=task.tokens if task else 0,
        )


def _most_gates(rejections: Iterable[Rejection]) -> tuple[int, list[str]]:
    """Gives the attempt that the most gates rejected, and those gates."""
    gates: dict[int, set[str]] = {}
    for rejection in rejections:
        gates.setdefault(rejection.attempt, set()).add(rejection.gate)
    attempt = max(gates, key=lambda number: (len(gates[number]), number), default=0)
    return attempt, sorted(gates.get(attempt, ()))
