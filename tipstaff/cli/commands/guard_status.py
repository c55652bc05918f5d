"""`guard` as a person or a script runs it, outside any hook."""

import msgspec

from tipstaff.cli.context import open_context
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_REFUSED, worst_exit
from tipstaff.guard.stops import guard
from tipstaff.model.work import LEDGER
from tipstaff.store.database import StoreFailure
from tipstaff.store.outages import record_outage
from tipstaff.system.environment import calling_agent


def print_status(agent: str | None, as_json: bool) -> int:
    context = open_context()
    try:
        answer = guard(context, agent)
    except StoreFailure as failure:
        record_outage(context.repo, failure.message, unchecked_call=True)
        raise
    errors = [note for note in context.notes if note.level == "ERROR"]
    if cause := next((note.message for note in errors if note.subject == LEDGER), None):
        record_outage(context.repo, cause, unchecked_call=not answer.blocked)
    for note in errors:
        warn(f"{note.subject}: {note.message}")
    if as_json:
        print_json([msgspec.structs.asdict(answer) | {"blocked": answer.blocked}])
    elif answer.blocked and calling_agent():
        say(answer.instruction)
    elif answer.blocked:
        say(answer.reason + (f"  fix: tipstaff act undo {answer.action_id}" if answer.action_id else ""))
    elif not errors:
        say(f"{answer.task} may go on" if answer.task else "nothing here is stopped or held")
    return EXIT_REFUSED if answer.blocked else worst_exit(note.exit_code for note in errors)
