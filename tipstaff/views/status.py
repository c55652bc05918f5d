"""How things stand now, for `tipstaff status`. Trouble is what `doctor` finds."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from tipstaff.engine.check import check
from tipstaff.errors import Skip, TipstaffError, worst_exit
from tipstaff.model.budgets import Budget, budget_of, limited_scopes
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.idle import CLAIMED
from tipstaff.model.prices import Cost, total_cost
from tipstaff.model.session import ANSWER, INTERRUPTED, PENDING, Session
from tipstaff.model.tested import Tested
from tipstaff.model.times import format_age
from tipstaff.model.troubles import ENDED, SessionElsewhere, describe_agent
from tipstaff.model.work import IN_REVIEW, Task, Work
from tipstaff.records.branch_verdicts import last_verdicts
from tipstaff.records.budgets import load_budgets
from tipstaff.records.review_queue import load_review_queue
from tipstaff.records.sessions import load_sessions
from tipstaff.records.sources import read_sources
from tipstaff.records.tested import load_tested
from tipstaff.records.troubles import harmless_reason, open_troubles
from tipstaff.records.unknown_logs import notes_on_unknown_logs
from tipstaff.records.work import work_or_empty
from tipstaff.views.guard_saves import GuardSave, saves_of_use, wiped_hooks
from tipstaff.views.hide_fixes import hide_fixes
from tipstaff.views.usage import usage_rows
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk_policy import trunk_policy

STUCK = {
    "session_loop": "looping",
    "session_ended": "ended by the guard",
    "over_budget": "over budget",
    "task_stopped": "stopped",
    "agent_held": "held",
    "fleet_paused": "paused",
    "project_paused": "paused",
    "high_token_without_publication": "nothing published",
    "review_rejection_loop": "rejected repeatedly",
    "stuck_reviewing": "stuck in review",
    "excessive_reviewing_population": "reviews piling up",
    "failed_dependency_deadlock": "deadlocked",
    "dependency_cycle": "deadlocked",
    "abandoned_claim": "abandoned",
}
"""The kinds that mean that work is not moving, each in a few words. Any other finding waits for a person."""

_TESTS = ("failed", "stale", "passed", "never")
_ACTIVE = timedelta(minutes=15)
"""No log says that its agent has quit, so one that has been silent for longer is not shown as working."""
_STILL_OPEN = timedelta(hours=1)


class Worker(Struct, kw_only=True):
    """A session that is under way, or a task that is claimed or running."""

    agent: str | None
    session: str | None = None
    task: str | None = None
    title: str = ""
    branch: str | None = None
    state: str = "running"
    since: datetime | None = None
    last_at: datetime | None = None
    usd: float | None = None
    unpriced_tokens: int = 0


class StatusItem(Struct, frozen=True):
    kind: str
    subject: str
    message: str
    fix: str = ""


class Status(Struct, kw_only=True):
    at: datetime
    working: list[Worker]
    stuck: list[StatusItem]
    today: Cost
    budgets: list[Budget]
    """The day's first, and then the nearest to its limit."""
    waiting: list[StatusItem]
    verdicts: list[StatusItem] = []
    """The last one on each branch whose work has not landed, the newest first. The kind is its outcome."""
    saved: list[GuardSave] = []
    """What the guard saved, or failed to, while that may be of use. The newest is first."""
    tests: list[Tested]
    """Of the trunk and each branch that is still about, the failed ones first."""
    errors: list[StatusItem]
    """What could not be read or checked, so that the lists may lack something."""
    skipped: list[str]
    """The sources that are there, and were not asked."""
    session_ids: list[str]
    uses_network: bool
    exit_code: int


def status_of(context: Context) -> Status:
    # An invalid policy is an error here, where `check` would make a finding of it.
    context.policy  # noqa: B018
    findings = hide_fixes(check(context)).findings
    found = [_item(it) for it in findings if it.level in VIOLATIONS and it.kind != "unknown_log_format"]
    errors = [it for it in findings if it.level == "ERROR"] + notes_on_unknown_logs(context)
    work, sessions = work_or_empty(context), _sessions(context)
    ended = list(_ended(context, sessions))
    stuck = _once([*(it for it in found if it.kind in STUCK), *ended, *_halted(work)])
    stuck.sort(key=lambda it: list(STUCK).index(it.kind))
    causes = {(it.kind, it.subject) for it in stuck} | _replaced(findings)
    not_moving = {subject for kind, subject in causes if kind in STUCK}
    working, waiting = [], []
    for session in sessions:
        if session.id in {it.subject for it in ended}:
            continue
        if item := _awaited(session, context.now):
            waiting.append(item)
        elif context.now - session.last_at <= _ACTIVE:
            working.append(_session_worker(session, work))
    gone = {subject for kind, subject in causes if kind == "abandoned_claim"} | {it.task for it in working}
    claimed = [task for task in work.in_states(CLAIMED) if task.id not in gone]
    working += sorted(map(_task_worker, claimed), key=lambda it: it.last_at or context.now, reverse=True)
    waiting += _asking([task for task in work.live if task.id not in not_moving], work)
    waiting += [*(it for it in found if it.kind not in STUCK), *_candidates(context)]
    saved, unread_saves = saves_of_use(context.repo, context.now)
    waiting[:0] = _unguarded(context, saved)
    return Status(
        at=context.now.replace(microsecond=0),
        working=working,
        stuck=stuck,
        today=_today(context),
        budgets=_budgets(context),
        waiting=waiting,
        verdicts=_verdicts(context),
        saved=saved,
        tests=_tests(context),
        errors=[
            *map(_item, errors),
            *(StatusItem("unread_save", "saved work", it.message) for it in unread_saves),
        ],
        skipped=[it.subject for it in findings if it.kind == "source_skipped"],
        session_ids=[session.id for session in sessions],
        uses_network=any(
            state.source and not state.skipped and context.registry.sources[state.name].reach == "network"
            for state in read_sources(context)
        ),
        exit_code=worst_exit(
            [*(it.exit_code for it in errors), *(it.check_exit_code for it in unread_saves)]
        ),
    )


def _replaced(findings: list[Finding]) -> set[tuple[str, str]]:
    """Gives the kind and subject of each finding that another one stands for."""
    return {(it["kind"], it["subject"]) for one in findings for it in one.evidence.get("stands_for", ())}


def _item(finding: Finding) -> StatusItem:
    return StatusItem(finding.kind, finding.subject, finding.message, finding.fix)


def _once(items: list[StatusItem]) -> list[StatusItem]:
    """Keeps the first item of a kind and a subject. A finding comes first, and says more than a state."""
    unique: dict[tuple[str, str], StatusItem] = {}
    for item in items:
        unique.setdefault((item.kind, item.subject), item)
    return list(unique.values())


def _sessions(context: Context) -> list[Session]:
    try:
        return load_sessions(context)
    except Skip:
        return []


def _unguarded(context: Context, saved: list[GuardSave]) -> Iterator[StatusItem]:
    for agent in wiped_hooks(context.repo, saved):
        fix = f"tipstaff hooks install --{agent.name}"
        yield StatusItem("hooks_wiped", agent.title, f"unguarded since a wipe took its hooks: {fix}", fix)


def _ended(context: Context, sessions: list[Session]) -> Iterator[StatusItem]:
    """Yields the sessions that the guard ended, and that have made no call since."""
    for session in (it for it in sessions if it.recent):
        for it in open_troubles(context).get((session.agent, session.id), ()):
            if it.trouble.kind == ENDED and it.holds_for(session):
                reason = harmless_reason(it.reason, context.repo.root)
                yield StatusItem(ENDED, session.id, f"{describe_agent(it.trouble, session)}: {reason}")


def _halted(work: Work) -> Iterator[StatusItem]:
    for task in work.tasks.values():
        if task.state == "stopped":
            yield StatusItem("task_stopped", task.id, task.title)
    for agent in work.agents.values():
        if agent.hold is not None:
            yield StatusItem("agent_held", agent.id, agent.hold)
    for project in work.projects.values():
        if project.pause is not None:
            yield StatusItem("project_paused", project.id, project.pause)


def _awaited(session: Session, now: datetime) -> StatusItem | None:
    """Says what the session wants of a person, if its last step shows that."""
    if isinstance(session, SessionElsewhere):
        return None
    last = next((step for step in reversed(session.steps) if not step.actor), None)
    silence = now - session.last_at
    if last is None or silence > _STILL_OPEN or any(step.at > last.at for step in session.steps):
        return None
    if last.kind == ANSWER or last.outcome == INTERRUPTED:
        return StatusItem(
            "turn_ended", session.id, f"{_who(session)} ended its turn {format_age(silence)} ago"
        )
    if last.outcome == PENDING and silence > _ACTIVE:
        message = f"{_who(session)} has waited {format_age(silence)} for a permission or a result"
        return StatusItem("call_unanswered", session.id, message)
    return None


def _who(session: Session) -> str:
    return session.agent + (f" on {session.branch}" if session.branch else "")


def _session_worker(session: Session, work: Work) -> Worker:
    task = work.tasks.get(session.task or "")
    return Worker(
        agent=session.agent,
        session=session.id,
        task=session.task,
        title=task.title if task else "",
        branch=session.branch,
        since=session.started_at,
        last_at=session.last_at,
        usd=session.usd,
        unpriced_tokens=session.unpriced_tokens,
    )


def _task_worker(task: Task) -> Worker:
    return Worker(
        agent=task.owner,
        task=task.id,
        title=task.title,
        state=task.state,
        since=task.state_since,
        last_at=task.updated_at,
    )


def _asking(tasks: list[Task], work: Work) -> Iterator[StatusItem]:
    for task in tasks:
        if task.state == "needs_input":
            yield StatusItem("needs_input", task.id, task.title)
        elif task.state in IN_REVIEW:
            reviewers = [review.reviewer for review in task.pending_reviews]
            if not reviewers or any(map(work.is_person, reviewers)):
                yield StatusItem("needs_review", task.id, task.title)


def _candidates(context: Context) -> list[StatusItem]:
    with suppress(Skip, TipstaffError):  # The rules report why not.
        return [
            StatusItem(
                "knowledge_to_review", it.record.id or it.path, it.record.title, "tipstaff knowledge review"
            )
            for it in load_review_queue(context).candidates
        ]
    return []


def _verdicts(context: Context) -> list[StatusItem]:
    with suppress(TipstaffError):  # The rules report why not.
        newest_first = sorted(last_verdicts(context).items(), key=lambda it: it[1].verdict.at, reverse=True)
        return [StatusItem(last.verdict.outcome, name, last.origin) for name, last in newest_first]
    return []


def _tests(context: Context) -> list[Tested]:
    with suppress(Skip, TipstaffError):  # The rules report why not.
        return sorted(load_tested(context).values(), key=lambda it: _TESTS.index(it.state))
    return []


def _today(context: Context) -> Cost:
    midnight = context.now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    rows = usage_rows(context, "day", midnight, context.now)
    return total_cost(Cost(it.tokens, it.cache_read_tokens, it.usd, it.unpriced_tokens) for it in rows)


def _budgets(context: Context) -> list[Budget]:
    with suppress(Skip, TipstaffError):  # The rules report why not.
        budgets = list(load_budgets(context))
        policy = context.policy if context.policy_file else trunk_policy(context).policy
        if "day" in limited_scopes(policy) and not any(it.scope == "day" for it in budgets):
            # The record lists only the budgets that something was spent against.
            budgets.append(budget_of(policy, "day", f"{context.now.astimezone(UTC):%F}", []))
        return sorted(budgets, key=lambda it: (it.scope != "day", -it.usd / (it.limit or 1e-9)))
    return []
