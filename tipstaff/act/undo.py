"""Reverses actions on request."""

from collections.abc import Callable
from threading import Event

from tipstaff.act.action import REMARKS, Action, Withheld
from tipstaff.act.checker import SO_ALREADY, ActionChecker
from tipstaff.act.cycle import context_on, locked_store, new_cycle_id, recover_earlier_runs
from tipstaff.act.executor import Executor
from tipstaff.act.planning import reversal_of
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.act.verbs import VERBS
from tipstaff.engine.check import Result
from tipstaff.errors import BadInput, Unavailable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.wording import few
from tipstaff.records.past_actions import reverser
from tipstaff.store.audit import load_audit, read_plans, write_reversal
from tipstaff.store.opening import store_exists
from tipstaff.system.environment import calling_agent

_SHORTEST_PREFIX = 4


def undo(
    config: TrustedConfig, name: str, whole_cycle: bool, report: Callable[[Action], None], stopping: Event
) -> None:
    if not store_exists(config.context()):
        raise _unknown(name)
    with locked_store(config, stopping) as store:
        recover_earlier_runs(config, store, report)
        # Whatever is there by now came before this undo, and must not count against a fresh start.
        store.redate_all()
        context = context_on(config, store)
        entries = load_audit(context)
        if not whole_cycle and any(plan.id == name for plan in read_plans(store)):
            raise Unavailable(f"{name} was only rehearsed, so there is nothing to undo")
        chosen = _lasting(of_cycle(entries, name)) if whole_cycle else [_named(entries, name)]
        checker = ActionChecker(Result(context, []), new_cycle_id(context.now), undo=True)
        executor = Executor(checker, store, report, stopping)
        agent = calling_agent()
        for entry in reversed(chosen):
            action = reversal_of(
                entry, f"{f'the agent {agent}' if agent else 'an operator'} undid {entry.id}"
            )
            if not VERBS[entry.action].reverse:
                action.withhold(Withheld(f"a {entry.action} cannot be undone", refused=not whole_cycle))
            elif entry.lapsed:
                action.withhold(Withheld("its task has been finished since"))
            elif entry.reversed_at or not _may_stand(entry):
                action.withhold(
                    Withheld("it has been reversed already" if entry.reversed_at else "it changed nothing")
                )
            elif entry.facts.by_command and "act.commands" in config.untrusted:
                # Or whatever the command told would never hear of the undo, and no second one could tell it.
                reason = (
                    "it was done by act.commands, which is not trusted here; read it, then: tipstaff trust"
                )
                action.withhold(Withheld(reason, refused=True))
            elif stopping.is_set():
                action.defer("tipstaff was asked to stop")
            else:
                executor.take(action)
            if action.obstacle == SO_ALREADY and not entry.reverses:
                # Or the audit record, by which the guard goes in other worktrees, would keep it in force.
                by = "agent" if agent else reverser(entry, context)
                write_reversal(store, entry, store.database.now(), by)
            report(action)
        if not (whole_cycle or agent):
            for hold in _holds_beside(chosen[0], entries):
                REMARKS.warning(f"{hold.target} is still held for it  fix: tipstaff act undo {hold.id}")


def _holds_beside(stop: AuditEntry, entries: list[AuditEntry]) -> list[AuditEntry]:
    holds = [it for it in entries if VERBS[it.action].goes_before == stop.action and it.in_force]
    return [hold for hold in holds if (hold.cycle, hold.subject) == (stop.cycle, stop.subject)]


def _may_stand(entry: AuditEntry) -> bool:
    """Tells whether it may have changed something. Without a result, only the target can tell."""
    return entry.took_effect or entry.status == "pending"


def _named(entries: list[AuditEntry], name: str) -> AuditEntry:
    by_id = {entry.id: entry for entry in entries}
    return by_id[_whole_id(name, list(by_id))]


def of_cycle(entries: list[AuditEntry], name: str) -> list[AuditEntry]:
    cycle = _whole_id(name, list({entry.cycle: None for entry in entries}))
    return [entry for entry in entries if entry.cycle == cycle]


def _lasting(entries: list[AuditEntry]) -> list[AuditEntry]:
    """Picks those that left something to undo, unlike a pause that its own cycle lifted."""
    cancelled = {entry.reverses for entry in entries if entry.took_effect} & {entry.id for entry in entries}
    return [e for e in entries if _may_stand(e) and e.id not in cancelled and e.reverses not in cancelled]


def _whole_id(name: str, ids: list[str]) -> str:
    near = [it for it in ids if it.lower().startswith(name.lower())] if len(name) >= _SHORTEST_PREFIX else []
    matches = [name] if name in ids else near
    if len(matches) > 1:
        raise BadInput(f"{name} could be {few(matches)}", fix="give more of the id")
    if not matches:
        raise _unknown(name)
    return matches[0]


def _unknown(name: str) -> Unavailable:
    return Unavailable(f"{name} is not in the audit record", fix="tipstaff act log")
