"""What the guards have recorded: the troubles that are not over, and their reasons, made fit to show."""

import re
from datetime import timedelta

from msgspec import Struct

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.model.masking import masked
from tipstaff.model.session import LEFT_OUT, OK, Session
from tipstaff.model.troubles import ENDED, FALSE_CLAIM, LOOP, Trouble
from tipstaff.records.sources import has_ledger
from tipstaff.store.guard_records import GuardIntervention, interventions, recorded_troubles
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context, Record

_QUOTES_A_CALL = (
    "this looks like a loop",
    "this session repeated the same calls",
    "you say that the tests pass",
)


def harmless_reason(reason: str, root: str) -> str:
    """Reduces the command that a reason quotes, as if it had been recorded today. `root` is the checkout."""
    if not reason.startswith(_QUOTES_A_CALL):
        return reason
    # The command may hold backticks of its own.
    quoted = re.fullmatch(r"(?s)([^`]*)`(.*)`([^`]*)", reason)
    if not quoted:
        before, opened, _ = reason.partition("`")
        return masked(before) + (opened and LEFT_OUT)
    return f"{quoted[1]}`{harmless_command(quoted[2], RepositoryPaths(root))}`{quoted[3]}"


_WENT_ON_AFTER = timedelta(minutes=5)
"""A session that spends this long after a trouble has got past it, unless its guard says otherwise."""
_KINDS = {"sent_back": FALSE_CLAIM, "ended": ENDED, "refused": ENDED}
_LOOP_NOTE = "this looks like a loop"


class OpenTrouble(Struct):
    trouble: Trouble
    reason: str = ""
    """What the guard last said of it."""
    is_followed: bool = False
    """Whether its guard will record that it is over. Earlier releases recorded only what they said."""

    def holds_for(self, session: Session) -> bool:
        trouble = self.trouble
        if trouble.kind == ENDED and any(it.outcome == OK and it.at > trouble.at for it in session.steps):
            return False
        has_gone_on = session.last_at - trouble.at > _WENT_ON_AFTER
        return not has_gone_on or (self.is_followed and trouble.kind != ENDED)


@Record
def open_troubles(context: Context) -> dict[tuple[str, str], list[OpenTrouble]]:
    """Give them by agent and session, oldest first."""
    if not has_ledger(context):
        return {}
    store = run_store(context)
    latest: dict[tuple[str, ...], OpenTrouble] = {}
    for said in interventions(store):
        if trouble := _told_by(said):
            latest[_key(trouble)] = OpenTrouble(trouble, said.reason)
    for trouble in recorded_troubles(store):
        told = latest.get(_key(trouble))
        latest[_key(trouble)] = OpenTrouble(trouble, told.reason if told else "", is_followed=True)
    grouped: dict[tuple[str, str], list[OpenTrouble]] = {}
    for it in sorted(latest.values(), key=lambda it: it.trouble.at):
        if it.trouble.ongoing:
            grouped.setdefault((it.trouble.agent, it.trouble.session), []).append(it)
    return grouped


def _told_by(said: GuardIntervention) -> Trouble | None:
    is_loop = said.kind == "note" and said.reason.startswith(_LOOP_NOTE)
    if not (kind := LOOP if is_loop else _KINDS.get(said.kind)):
        return None
    subagent = "" if kind == ENDED else said.subagent
    return Trouble(at=said.at, session=said.session, agent=said.agent, kind=kind, subagent=subagent)


def _key(trouble: Trouble) -> tuple[str, ...]:
    return trouble.agent, trouble.session, trouble.kind, trouble.subagent
