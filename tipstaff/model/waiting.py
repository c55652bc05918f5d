"""What waits behind a task, directly or through others."""

from tipstaff.model.work import IN_FLIGHT, TERMINAL, Work

_STEPS = 2_000_000
"""For all the questions of one rule: many deadlocks along one long chain would take quadratic time."""
_STEPS_AFTER_THAT = 10


def dependants(work: Work) -> dict[str, list[str]]:
    """Gives the tasks that wait directly for each task."""
    found: dict[str, list[str]] = {}
    for task in work.not_completed:
        if task.depends_on and task.state not in TERMINAL and task.state not in IN_FLIGHT:
            for dependency in task.depends_on:
                found.setdefault(dependency, []).append(task.id)
    return found


class Waiting:
    def __init__(self, work: Work) -> None:
        self._steps = _STEPS
        self._dependants = dependants(work)

    def behind(self, task_id: str) -> tuple[list[str], bool]:
        """Lists the tasks that wait behind this one, nearest first, and says whether those are all."""
        self._steps = max(self._steps, _STEPS_AFTER_THAT)
        found, seen = [task_id], {task_id}
        for current in found:
            for dependant in self._dependants.get(current, ()):
                if self._steps == 0:
                    return found[1:], False
                self._steps -= 1
                if dependant not in seen:
                    seen.add(dependant)
                    found.append(dependant)
        return found[1:], True
