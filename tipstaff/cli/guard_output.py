"""What `guard` says to a person or a script."""

import msgspec

from tipstaff.cli.setting import open_context
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_REFUSED, worst_exit
from tipstaff.guard.decision import guard
from tipstaff.system.caller import calling_agent


def print_standing(agent: str | None, as_json: bool) -> int:
    context = open_context()
    answer = guard(context, agent)
    errors = [note for note in context.notes if note.level == "ERROR"]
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
