"""What a check has read, and the one step that would let the next check see or do more."""

from msgspec import Struct

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS
from tipstaff.engine.check import Result
from tipstaff.model.wording import counted
from tipstaff.model.work import Work
from tipstaff.records.branches import load_branches
from tipstaff.records.knowledge import load_knowledge
from tipstaff.records.sessions import listed_sessions
from tipstaff.records.unknown_logs import unknown_logs
from tipstaff.records.work import load_work


class Coverage(Struct):
    read: list[str]
    """Such as `4 sessions`."""
    not_read: list[str]
    """The sources that are there, and were skipped or failed."""
    session_ids: list[str]
    next_step: str


def coverage_of(result: Result) -> Coverage:
    """Counts what the check read. It loads nothing, so what no rule asked for is left out."""
    context = result.context
    work = context.loaded(load_work) or Work()
    sessions = context.loaded(listed_sessions) or []
    knowledge = context.loaded(load_knowledge)
    records = len(knowledge.records) if knowledge else 0
    amounts = (
        (len(sessions), "session", ""),
        (len(context.loaded(load_branches) or ()), "branch", "branches"),
        (len(work.tasks), "task", ""),
        (len(work.pull_requests), "pull request", ""),
        (records, "knowledge record", ""),
    )
    unread = [it.subject for it in context.notes if it.kind in ("source_skipped", "source_failed")]
    unread += [f"all of {log.source}'s logs" for log in context.loaded(unknown_logs) or ()]
    agents = [session.agent for session in sessions]
    return Coverage(
        [counted(*amount) for amount in amounts if amount[0]],
        list(dict.fromkeys(unread)),
        [session.id for session in sessions],
        _next_step(result, agents, bool(work.trackers or records), bool(work.tasks)),
    )


def _next_step(result: Result, agents: list[str], has_files: bool, has_tasks: bool) -> str:
    """Suggests a step. `agents` are by latest session. With `has_files`, a commit can break something."""
    skipped = {it.kind for it in result.findings if it.level == "SKIP"}
    if result.context.reach == "tree":
        return "run the other rules too: tipstaff doctor"
    if "source_skipped" in skipped and not result.context.offline:
        return "see how to have the rest read: tipstaff sources"
    if "agent_hook_wiring" in skipped and (agent := next(filter(HOOKED_AGENTS.__contains__, agents), None)):
        return f"catch loops and false claims as they happen: tipstaff hooks install --{agent}"
    if "hook_wiring" in skipped and has_files:
        return "check each commit and push: tipstaff hooks install"
    if "over_budget" in skipped and agents:
        return "set a budget in dollars; see tipstaff rules show over-budget"
    if agents or has_tasks:
        return "see who is working on what: tipstaff status"
    return "run a coding agent here, or try a sample repository: tipstaff demo ~/tipstaff-demo"
