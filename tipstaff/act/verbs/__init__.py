"""The verbs, by the names that rules, policies and the audit record give them."""

from tipstaff.act.verbs.agents import ActivateProject, HoldAgent, PauseProject, ResumeAgent
from tipstaff.act.verbs.base import Verb
from tipstaff.act.verbs.fleet import PauseFleet, Redeploy, ResumeFleet
from tipstaff.act.verbs.pull_requests import ClosePullRequest, ReopenPullRequest
from tipstaff.act.verbs.tasks import CompleteTask, ReopenTask, StartTask, StopTask

VERBS: dict[str, Verb] = {
    verb.name: verb
    for verb in (
        StopTask(),
        StartTask(),
        CompleteTask(),
        ReopenTask(),
        HoldAgent(),
        ResumeAgent(),
        PauseProject(),
        ActivateProject(),
        ClosePullRequest(),
        ReopenPullRequest(),
        PauseFleet(),
        ResumeFleet(),
        Redeploy(),
    )
}
"""A rule or a policy can name only those that `model.finding` lists too."""
