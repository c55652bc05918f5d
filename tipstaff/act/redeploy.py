"""Pause, redeploy, resume: three actions that are begun only if all can be taken."""

from tipstaff.act.action import FLEET_VERBS, Action, Withheld
from tipstaff.act.commands import redeploy_obstacle
from tipstaff.act.executor import Executor
from tipstaff.act.releases import after_redeploy
from tipstaff.model.audit import Facts
from tipstaff.model.finding import FLEET, Finding
from tipstaff.model.reviews import fleet_reviews, towards_redeploy
from tipstaff.model.wording import counted


class Redeploy:
    def __init__(self, executor: Executor, findings: list[Finding]) -> None:
        """`findings` are those that license it."""
        self._executor = executor
        snapshot = executor.drafter.snapshot
        work = snapshot.work
        tasks = {task.id: task for finding in findings for task in snapshot.tasks_behind(finding)}.values()
        self._reviews = sum(towards_redeploy(work, task) for task in tasks if task.live)
        culprits = {review.reviewer for task in tasks for review in fleet_reviews(work, task)}
        self._pause, self._deploy = (Action.licensed(verb, FLEET, findings[0]) for verb in FLEET_VERBS[:2])
        self._pause.cause = self._deploy.cause = (
            f"{counted(self._reviews, 'review')} assigned to fleet agents"
        )
        self._pause.facts = Facts(for_redeploy=True, culprits=sorted(culprits))

    def can_begin(self) -> bool:
        """If not, the redeploy is reported as refused."""
        executor, deploy = self._executor, self._deploy
        if obstacle := self._standing_obstacle():
            deploy.withhold(Withheld(obstacle, refused=True))
        elif not executor.draft(deploy, executor.drafter.snapshot):
            pass
        elif not (window := executor.budget.redeploys).left(executor.now()):
            deploy.defer(f"the limit of {counted(window.limit, 'redeploy')} a day leaves no room for it")
        elif obstacle := executor.obstacle(len(FLEET_VERBS)):
            deploy.defer(obstacle)
        else:
            return True
        executor.report(deploy)
        return False

    def _standing_obstacle(self) -> str:
        context = self._executor.drafter.context
        if self._reviews < context.policy["judgement.semantic_reviews_for_redeploy"]:
            return "a redeploy follows only from many semantic reviewers that are not waived"
        if missing := [verb for verb in FLEET_VERBS if verb not in context.policy["act.allow"]]:
            return f"{missing[0]} is not under act.allow"
        if any(pause.facts.for_redeploy for pause in self._executor.drafter.snapshot.work.pauses):
            return "the fleet is still held from an earlier redeploy"
        return redeploy_obstacle(context)

    def run(self) -> None:
        """Once begun it goes on to its end, even if tipstaff is asked to stop."""
        executor, pause, deploy = self._executor, self._pause, self._deploy
        executor.wait_for(len(FLEET_VERBS))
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
            resume = after_redeploy(executor.drafter.context, pause.entry, deploy.entry)
            if resume.went_ahead:
                executor.take(resume)
            executor.report(resume)
