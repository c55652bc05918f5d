"""One session in full, for `tipstaff sessions show`, and the rows of `tipstaff sessions`."""

from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.agents.logs import read_whole_calls
from tipstaff.errors import BadInput, ParseError
from tipstaff.model.finding import Finding
from tipstaff.model.masking import masked, shown_command
from tipstaff.model.prices import Cost
from tipstaff.model.session import LEFT_OUT, Session, Step
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import few
from tipstaff.records.expense import Expense
from tipstaff.records.sessions import expenses_by_session, listed_sessions, with_steps
from tipstaff.records.sources import has_ledger
from tipstaff.records.spend import cost_of
from tipstaff.records.troubles import harmless_reason
from tipstaff.store.guard_records import GuardIntervention, interventions
from tipstaff.store.opening import run_store
from tipstaff.views.guard_saves import GuardSave, saves_by_session
from tipstaff.views.session_findings import findings_in
from tipstaff.workspace.context import Context

_LISTED = ("agent", "branch", "task", "started_at", "last_at", "calls", "tokens", "cache_read_tokens", "usd")


class SessionDetail(Struct):
    session: Session
    models: dict[str, Cost]
    findings: list[Finding]
    interventions: list[GuardIntervention]
    """What the guard said to it, or did to it."""
    saved: list[GuardSave]

    @property
    def timeline(self) -> list[Step]:
        """Gives its subagents' steps among its own, by time."""
        return sorted(self.session.steps, key=lambda step: step.at)


def session_row(session: Session) -> dict[str, Any]:
    fields = (*_LISTED, "unpriced_tokens", "folder", "paths")
    return {"session": session.id} | {name: getattr(session, name) for name in fields}


def step_row(step: Step) -> dict[str, Any]:
    return {
        "at": None if step.at == EPOCH else step.at,
        "kind": step.kind,
        "subagent": step.actor or None,
        "call": step.number or None,
        "tool": step.tool or None,
        "outcome": step.outcome or None,
        "command": step.command or None,
        "paths": step.paths,
    }


def session_detail(context: Context, name: str) -> SessionDetail:
    """Finds one session. `name` is a session's id, or enough of its start."""
    sessions, saves = listed_sessions(context), saves_by_session(context.repo, context.now)
    # A session may have saved work before its log has a turn, or from outside the repository.
    unlogged = sorted(saves.keys() - {it.id for it in sessions})
    sessions += [
        Session(id=it, agent="", started_at=saves[it][0].at, last_at=saves[it][-1].at) for it in unlogged
    ]
    found = [it for it in sessions if it.id == name] or [
        it for it in sessions if name and it.id.startswith(name)
    ]
    if not found:
        raise BadInput(f"no session {name} in this repository", fix="tipstaff sessions lists them")
    if found[0].id != name and len(found) > 1:
        raise BadInput(f"{name} could be {few(it.id for it in found)}", fix="give more of the id")
    [session] = with_steps(context, found[:1])
    by_model: dict[str, list[Expense]] = {}
    for expense in expenses_by_session(context).get((session.agent, session.id), ()):
        if expense.batch.replies:
            by_model.setdefault(expense.model, []).append(expense)
    models = {model: cost_of(context, expenses) for model, expenses in sorted(by_model.items())}
    said = interventions(run_store(context), session.id) if has_ledger(context) else []
    said = [replace(it, reason=harmless_reason(it.reason, context.repo.root)) for it in said]
    return SessionDetail(session, models, findings_in(session), said, saves.get(session.id, []))


def for_a_terminal(detail: SessionDetail) -> SessionDetail:
    """Gives the steps their fuller commands and paths, masked. They are read afresh, and never kept."""
    session = detail.session
    whole: dict[tuple[object, int], Step] = {}
    for path in session.paths:
        # The first reading has reported a log that cannot be read.
        with suppress(OSError, ParseError):
            whole |= {(call.at, call.call): call for call in read_whole_calls(session.agent, path)}
    steps = [_fuller(step, whole.get((step.at, step.call))) for step in session.steps]
    return replace(detail, session=replace(session, steps=tuple(steps)))


def _fuller(step: Step, whole: Step | None) -> Step:
    if whole is None:
        return step
    paths = [
        masked(path) if kept == LEFT_OUT else kept
        for kept, path in zip(step.paths, whole.paths, strict=False)
    ]
    return replace(step, command=whole.command and shown_command(whole.command), paths=tuple(paths))
