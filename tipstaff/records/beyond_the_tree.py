"""Adds to the work what services, history, logs and `act` know of it. `watch` looks at none of those."""

from msgspec.structs import replace

from tipstaff.errors import TipstaffError
from tipstaff.model.work import LEDGER, Agent, PullRequest, Work
from tipstaff.records import evidence
from tipstaff.records.future_times import note_future_times
from tipstaff.records.history import trunk_publications, trunk_tips
from tipstaff.records.join import JoinedTasks
from tipstaff.records.ownership import assign_owner
from tipstaff.records.past_actions import add_past_actions
from tipstaff.records.sources import has_ledger
from tipstaff.records.task_spend import add_logged_spend
from tipstaff.workspace.context import Context


def add_what_lies_beyond(context: Context, joined: JoinedTasks, work: Work) -> None:
    # Where two sources know an agent or a pull request, the one at first hand has the last word.
    readings = sorted(joined.readings.items(), key=lambda entry: entry[1].vouched.first_hand)
    pulls: dict[int, PullRequest] = {}
    for _, reading in readings:
        work.agents |= {agent.id: agent for agent in reading.agents}
        work.projects |= {project.id: project for project in reading.projects}
        pulls |= {pull.number: replace(pull) for pull in reading.pull_requests or ()}
        keeps_evidence = bool(reading.tasks) and reading.vouched.reviews
        work.has_pull_request_source |= reading.pull_requests is not None
        work.has_review_source |= keeps_evidence or reading.pull_requests is not None
        work.has_spend_source |= keeps_evidence
    note_future_times(context, joined)
    _add_listed_agents(context, work)
    work.pull_requests = [pulls[number] for number in sorted(pulls)]
    if work.pull_requests:
        _assign_owners(context, joined, work.pull_requests)
        _add_details(joined, work)
        evidence.add_pull_requests(work)
    if work.tasks:
        _add_history_and_logs(context, work)
    if has_ledger(context):
        add_past_actions(context, work)


def _add_details(joined: JoinedTasks, work: Work) -> None:
    for name, reading in joined.readings.items():
        if reading.add_details:
            own = [pull for pull in work.pull_requests if pull.source == name]
            reading.add_details([p for p in own if p.task and (p.state == "open" or work.tasks[p.task].live)])
            if not reading.complete:
                work.partial.add(name)


def _add_history_and_logs(context: Context, work: Work) -> None:
    try:
        evidence.add_publications(work, trunk_publications(context))
    except TipstaffError as error:
        context.note_failure("git", error)
    add_logged_spend(context, work)


def _add_listed_agents(context: Context, work: Work) -> None:
    for key in ("fleet", "virtual"):
        for name in context.policy[f"agents.{key}"]:
            agent = work.agents.get(name) or Agent(name, LEDGER)
            work.agents[name] = replace(agent, registered=True, virtual=agent.virtual or key == "virtual")


def _assign_owners(context: Context, joined: JoinedTasks, pulls: list[PullRequest]) -> None:
    bases = {pull.base for pull in pulls}
    trunk = (trunk_tips(context)[0] or "main") if "" in bases else ""
    for pull in pulls:
        pull.base = pull.base or trunk
        if pull.state != "closed":
            assign_owner(pull, joined.index)
