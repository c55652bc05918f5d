"""The steps on the whole fleet, which come last in a cycle: a redeploy, and a pause."""

import os
import shutil
from collections.abc import Callable

from tipstaff.act.action import Action, Withheld
from tipstaff.act.executor import Executor
from tipstaff.act.planning import after_redeploy
from tipstaff.act.targets import Snapshot
from tipstaff.act.verbs.fleet import PauseFleet, Redeploy, ResumeFleet
from tipstaff.model.audit import Facts
from tipstaff.model.finding import FLEET, Finding
from tipstaff.model.reviews import fleet_reviews, meets_thresholds, stalled_tasks, towards_redeploy
from tipstaff.model.wording import counted
from tipstaff.model.work import TERMINAL, Work
from tipstaff.workspace.context import Context


class Backpressure:
    """Pauses the fleet, if lasting stalls still meet the thresholds once single tasks have been stopped."""

    def __init__(self, executor: Executor, finding: Finding) -> None:
        self._executor = executor
        self._pause = Action.licensed(PauseFleet.name, FLEET, finding)
        work, context = executor.checker.snapshot.work, executor.checker.context
        stalled = stalled_tasks(work, context.policy, context.now)
        self._persistent = work.previously_stalled.intersection(stalled)
        # Whichever rule asks: while such stalls are there, stopping them one by one comes first.
        self._pause.facts.for_stalls = meets_thresholds(
            len(self._persistent), _unfinished(work), context.policy
        )

    def needs_reserve(self) -> bool:
        executor = self._executor
        return bool(executor.check(self._pause, executor.checker.snapshot)) and not executor.obstacle(1)

    def run(self, read_again: Callable[[], Snapshot]) -> None:
        executor, pause = self._executor, self._pause
        if pause.went_ahead and pause.facts.for_stalls:
            self._count_again(read_again())
        if pause.went_ahead:
            executor.run([pause])
        else:
            executor.report(pause)

    def _count_again(self, snapshot: Snapshot) -> None:
        work, policy = snapshot.work, self._executor.checker.context.policy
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


REDEPLOY_STEPS = (PauseFleet.name, Redeploy.name, ResumeFleet.name)


class RedeploySequence:
    """Pause, redeploy, resume: three actions that are begun only if all can be taken."""

    def __init__(self, executor: Executor, findings: list[Finding]) -> None:
        """`findings` are those that license it."""
        self._executor = executor
        snapshot = executor.checker.snapshot
        work = snapshot.work
        tasks = snapshot.tasks_named(*(finding.subject for finding in findings))
        self._reviews = sum(towards_redeploy(work, task) for task in tasks if task.live)
        culprits = {review.reviewer for task in tasks for review in fleet_reviews(work, task)}
        self._pause = Action.licensed(PauseFleet.name, FLEET, findings[0])
        self._deploy = Action.licensed(Redeploy.name, FLEET, findings[0])
        self._pause.cause = self._deploy.cause = (
            f"{counted(self._reviews, 'review')} assigned to fleet agents"
        )
        self._pause.facts = Facts(for_redeploy=True, culprits=sorted(culprits))

    def can_begin(self) -> bool:
        """Tells whether all three can be taken. If not, it reports the redeploy as refused."""
        executor, deploy = self._executor, self._deploy
        if obstacle := self._standing_obstacle():
            deploy.withhold(Withheld(obstacle, refused=True))
        elif not executor.check(deploy, executor.checker.snapshot):
            pass
        elif not (window := executor.budget.redeploys).left(executor.now()):
            deploy.defer(f"the limit of {counted(window.limit, Redeploy.name)} a day leaves no room for it")
        elif obstacle := executor.obstacle(len(REDEPLOY_STEPS)):
            deploy.defer(obstacle)
        else:
            return True
        executor.report(deploy)
        return False

    def _standing_obstacle(self) -> str:
        context = self._executor.checker.context
        if self._reviews < context.policy["judgement.semantic_reviews_for_redeploy"]:
            return "a redeploy follows only from many semantic reviewers that are not waived"
        if missing := [verb for verb in REDEPLOY_STEPS if verb not in context.policy["act.allow"]]:
            return f"{missing[0]} is not under act.allow"
        if any(pause.facts.for_redeploy for pause in self._executor.checker.snapshot.work.pauses):
            return "the fleet is still held from an earlier redeploy"
        return _why_command_cannot_start(context)

    def run(self) -> None:
        """Takes the three actions. Once begun it goes on to its end, even if tipstaff is asked to stop."""
        executor, pause, deploy = self._executor, self._pause, self._deploy
        executor.wait_for(len(REDEPLOY_STEPS))
        if not self.can_begin():
            return
        executor.take(pause)
        executor.report(pause)
        if pause.went_ahead:
            executor.take(deploy)
        else:
            deploy.withhold(Withheld("the fleet could not be paused", refused=True))
        executor.report(deploy)
        if pause.entry and pause.entry.took_effect:
            resume = after_redeploy(executor.checker.context, pause.entry, deploy.entry)
            if resume.went_ahead:
                executor.take(resume)
            executor.report(resume)


def _why_command_cannot_start(context: Context) -> str:
    command = context.policy["act.redeploy_command"]
    if not command:
        return "there is no trusted act.redeploy_command in the policy"
    program = context.repo.path(command[0]) if os.sep in command[0] else command[0]
    return (
        "" if shutil.which(program) else f"act.redeploy_command names {command[0]}, which is no program here"
    )
