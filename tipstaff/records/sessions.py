"""The record `sessions`: each conversation that an agent had in this repository."""

import os
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from tipstaff.adapters.agents.index import log_index
from tipstaff.adapters.agents.prices import NoPriceList
from tipstaff.adapters.agents.transcripts import steps_of_session
from tipstaff.errors import Skip, TipstaffError, Unavailable
from tipstaff.model.prices import Cost
from tipstaff.model.session import PROMPT, Session
from tipstaff.model.times import moment_of
from tipstaff.model.troubles import SessionElsewhere
from tipstaff.model.wording import few
from tipstaff.model.work import LEDGER
from tipstaff.records.attribution import traces_of
from tipstaff.records.branch_costs import Outcomes
from tipstaff.records.expense import Expense
from tipstaff.records.logs import our_logs
from tipstaff.records.sources import session_sources
from tipstaff.records.spend import cost_of, logged_expenses
from tipstaff.records.troubles import OpenTrouble, open_troubles
from tipstaff.workspace.context import Context, Record


def _load_sessions(context: Context) -> list[Session]:
    if not (sessions := listed_sessions(context)):
        raise Skip("no sessions to read: run Claude Code, Codex, Gemini CLI, Copilot CLI or opencode here")
    recent = with_steps(context, [session for session in sessions if session.recent])
    outcomes = Outcomes(context)
    recent = [replace(it, is_over=it.is_over or _has_landed(context, outcomes, it)) for it in recent]
    return recent + [session for session in sessions if not session.recent]


def _has_landed(context: Context, outcomes: Outcomes, session: Session) -> bool:
    """Says whether the branch on which the session was last seen has landed."""
    key = session.agent, session.id
    seen = [(it.last_at, it.detached or it.branch) for it in expenses_by_session(context).get(key, ())]
    seen += [
        (it.trouble.at, it.trouble.branch) for it in open_troubles(context).get(key, ()) if it.trouble.branch
    ]
    branch = max(seen, key=lambda it: it[0])[1] if seen else session.branch
    try:
        return bool(branch and branch != traces_of(context).trunk and outcomes.of_branch(branch) == "landed")
    except TipstaffError:
        # The rules on branches report why they cannot be read. The session's own troubles stand.
        return False


def _only_names_tasks(context: Context, source: str) -> bool:
    """Says whether the source is a tracker or the like. Without it a session lacks only its `task`."""
    spec = context.registry.sources.get(source)
    return spec is not None and spec.holds == "work" and source != LEDGER


load_sessions = Record(_load_sessions, unaffected_by=_only_names_tasks)


@Record
def listed_sessions(context: Context) -> list[Session]:
    """Lists the sessions without their steps, the latest first."""
    spending, troubles = expenses_by_session(context), open_troubles(context)
    sessions = [_session(context, *key, expenses) for key, expenses in spending.items()]
    sessions += [_without_spend(found) for key, found in troubles.items() if key not in spending]
    sessions += [it for state in session_sources(context) if state.reading for it in state.reading.sessions]
    sessions = [_as_it_stands(context, it, troubles.get((it.agent, it.id), [])) for it in sessions]
    return sorted(sessions, key=lambda session: (session.last_at, session.id), reverse=True)


@Record
def expenses_by_session(context: Context) -> dict[tuple[str, str], list[Expense]]:
    """Groups the expenses by agent and session."""
    grouped: dict[tuple[str, str], list[Expense]] = {}
    for expense in logged_expenses(context):
        grouped.setdefault((expense.agent, expense.session), []).append(expense)
    return grouped


def _without_spend(troubles: list[OpenTrouble]) -> Session:
    """Make a session of which only its troubles are known."""
    first, last = troubles[0].trouble, troubles[-1].trouble
    return SessionElsewhere(
        id=last.session,
        agent=last.agent,
        started_at=first.at,
        last_at=last.at,
        branch=last.branch or None,
        task=last.task_id or None,
    )


def _as_it_stands(context: Context, session: Session, troubles: list[OpenTrouble]) -> Session:
    last_at = session.last_at
    if isinstance(session, SessionElsewhere):
        # Spend is recorded only once a minute, so a trouble may be the last that is known of it.
        last_at = max([last_at, *(it.trouble.at for it in troubles)])
        session = replace(session, troubles=tuple(it.trouble for it in troubles if it.holds_for(session)))
    silence, minutes = context.now - last_at, context.policy.minutes
    return replace(
        session,
        recent=silence <= minutes("judgement.recent_session_minutes"),
        is_over=silence > minutes("judgement.silent_session_minutes"),
    )


def _session(context: Context, agent: str, name: str, expenses: list[Expense]) -> Session:
    ours = our_logs(context).get(agent)
    logs = ours.sessions.get(name) if ours else None
    first = min(expenses, key=lambda expense: expense.batch.first_at).batch
    opened_at = logs.started_at if logs and logs.started_at > logs.replayed_until else first.first_at
    cost = _cost_if_priced(context, expenses)
    last = max(expenses, key=lambda expense: expense.batch.last_at)
    return (SessionElsewhere if last.elsewhere else Session)(
        id=name,
        agent=agent,
        started_at=moment_of(min(opened_at, first.first_at)),
        last_at=last.last_at,
        paths=tuple(os.fsdecode(path) for path, _ in logs.logs) if logs else (),
        folder=first.origin.folder,
        branch=_costliest((expense.branch, expense.batch.tokens) for expense in expenses),
        task=_costliest((expense.task, expense.batch.tokens) for expense in expenses),
        calls=sum(expense.batch.calls for expense in expenses),
        tokens=cost.tokens,
        cache_read_tokens=cost.cache_read_tokens,
        usd=cost.usd,
        unpriced_tokens=cost.unpriced_tokens,
    )


def _cost_if_priced(context: Context, expenses: list[Expense]) -> Cost:
    """Leaves the tokens unpriced if the table of prices is broken. The session stands all the same."""
    try:
        return cost_of(context, expenses)
    except NoPriceList:
        tokens = sum(expense.batch.tokens for expense in expenses)
        return Cost(tokens, sum(expense.batch.cache_read for expense in expenses), None, tokens)


def _costliest(shares: Iterable[tuple[str | None, int]]) -> str | None:
    totals: Counter[str] = Counter()
    for name, tokens in shares:
        if name:
            totals[name] += tokens
    return max(totals, key=totals.__getitem__, default=None)


def with_steps(context: Context, sessions: list[Session]) -> list[Session]:
    """Gives the sessions with their steps, as far as their logs are here."""
    read: dict[tuple[str, str], Session] = {}
    for agent, ours in our_logs(context).items():
        wanted = [
            (it, ours.sessions[it.id]) for it in sessions if it.agent == agent and it.id in ours.sessions
        ]
        stamps = {path: stamp for _, logs in wanted for path, stamp in logs.logs}
        found, failures = log_index(context).with_steps(ours.agent, stamps)
        if failures:
            context.note_failure(agent, Unavailable(f"cannot read {few(failures)}"))
        for session, logs in wanted:
            steps = steps_of_session(found[path] for path, _ in logs.logs if path in found)
            if logs.replayed_until:
                # What a fork took over is its parent's doing, but what the person said there still holds.
                forked_at = moment_of(logs.replayed_until)
                steps = [step for step in steps if step.at > forked_at or step.kind == PROMPT]
            read[agent, session.id] = replace(session, steps=tuple(steps))
    return [read.get((session.agent, session.id), session) for session in sessions]
