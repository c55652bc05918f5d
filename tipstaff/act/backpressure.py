"""Pauses the fleet, if stalls that have persisted still meet the thresholds after the single recoveries."""

from collections.abc import Callable

from tipstaff.act.action import Action, Withheld
from tipstaff.act.executor import Executor
from tipstaff.act.snapshot import Snapshot
from tipstaff.model.finding import FLEET, Finding
from tipstaff.model.reviews import meets_thresholds, stalled_tasks
from tipstaff.model.wording import counted
from tipstaff.model.work import TERMINAL, Work


class Backpressure:
    def __init__(self, executor: Executor, finding: Finding) -> None:
        self._executor = executor
        self._pause = Action.licensed("pause_fleet", FLEET, finding)
        work, context = executor.drafter.snapshot.work, executor.drafter.context
        stalled = stalled_tasks(work, context.policy, context.now)
        self._persistent = work.previously_stalled.intersection(stalled)
        # Whichever rule asks: while such stalls are there, stopping them one by one comes first.
        self._pause.facts.for_stalls = meets_thresholds(
            len(self._persistent), _unfinished(work), context.policy
        )

    def needs_reserve(self) -> bool:
        executor = self._executor
        return bool(executor.draft(self._pause, executor.drafter.snapshot)) and not executor.obstacle(1)

    def run(self, read_again: Callable[[], Snapshot]) -> None:
        executor, pause = self._executor, self._pause
        if pause.went_ahead and pause.facts.for_stalls:
            self._count_again(read_again())
        if pause.went_ahead:
            executor.run([pause])
        else:
            executor.report(pause)

    def _count_again(self, snapshot: Snapshot) -> None:
        work, policy = snapshot.work, self._executor.drafter.context.policy
        if work.partial:
            self._pause.withhold(Withheld("the stalls could not be counted again"))
            return
        tasks = [work.tasks[task_id] for task_id in stalled_tasks(work, policy, self._executor.now())]
        not_stopped = {task.id for task in tasks if (own := snapshot.task(task.id, task.source)) and own.live}
        stalls = len(not_stopped & self._persistent)
        unfinished = _unfinished(work)
        self._pause.cause = (
            f"{counted(stalls, 'review')} still stalled among {counted(unfinished, 'unfinished task')}"
        )
        if not meets_thresholds(stalls, unfinished, policy):
            self._pause.withhold(Withheld())


def _unfinished(work: Work) -> int:
    return sum(task.state not in TERMINAL for task in work.tasks.values())
