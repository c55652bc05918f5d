import sys
from typing import Annotated

import msgspec
import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn, warn_if_inside_agent
from tipstaff.errors import BadInput, ParseError, Unavailable
from tipstaff.model.events import fields_from_arguments, lets_work_go_on, new_event
from tipstaff.model.wording import counted
from tipstaff.store.importing import add_event, add_lines, checked_lines, is_outranked, misspelling
from tipstaff.store.opening import open_store, store_exists

app = typer.Typer()
ledger = typer.Typer(no_args_is_help=True, help="Feed and read the work ledger.")
app.add_typer(ledger, name="ledger")


@ledger.command("import")
def import_events(
    file: Annotated[str, typer.Argument(metavar="FILE|-", help="JSON lines; - is standard input.")],
    as_json: Json = False,
    policy: PolicyFile = None,
) -> None:
    """Add events: all of them or none. One that is there already is left alone."""
    context = open_context(policy=policy)
    name = "standard input" if file == "-" else file
    try:
        with (
            sys.stdin.buffer if file == "-" else open(file, "rb") as stream,
            checked_lines(stream) as lines,
            open_store(context, write=True) as store,
        ):
            added = add_lines(store, lines)
    except ParseError as error:
        raise BadInput(
            f"{name}:{error.line}: {error.cause}; line {error.line} is bad, so nothing was imported"
        ) from None
    except OSError as error:
        raise Unavailable(f"{error.filename or name}: {error.strerror}") from None
    for warning in lines.warnings:
        warn(f"{name}: {warning}")
    if lines.lifts_by_agent:
        warn_if_inside_agent()
    if as_json:
        print_json([{"imported": added, "duplicates": lines.count - added}])
    else:
        known = f" ({lines.count - added:,} already there)" if added < lines.count else ""
        say(f"imported {counted(added, 'event')}{known}")


@ledger.command()
def record(
    name: Annotated[str, typer.Argument(metavar="EVENT", help="Such as task.state.")],
    pairs: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE", help="Lists are a,b or JSON.")
    ] = None,
    as_json: Json = False,
    policy: PolicyFile = None,
) -> None:
    """Add one event, at this moment unless ts= is given."""
    context = open_context(policy=policy)
    try:
        fields = fields_from_arguments(name, pairs or [])
        # Checked first, so that a wrong call does not create the store.
        new_event(name, context.now, **fields)
    except ValueError as error:
        raise BadInput(str(error)) from None
    with open_store(context, write=True) as store:
        event = add_event(store, name, fields)
        sets_a_state = event["event"].startswith(("task.state", "agent.", "project.")) or lets_work_go_on(
            event
        )
        if "ts" in fields and sets_a_state and is_outranked(store, event):
            warn("an event that is dated in the future comes after this one  fix: leave out ts= to come last")
    if warning := misspelling(event["event"]):
        warn(warning)
    if lets_work_go_on(event):
        warn_if_inside_agent()
    if as_json:
        print_json([event])


@ledger.command()
def export(as_json: Json = False, policy: PolicyFile = None) -> None:
    """Print every event as JSON lines, oldest first."""
    context = open_context(policy=policy)
    if not store_exists(context):
        return
    with open_store(context) as store:
        store.database.verify()
        if sys.stdout.isatty():
            print_json(msgspec.json.decode(line) for line in store.export())
        else:
            sys.stdout.buffer.writelines(f"{line}\n".encode() for line in store.export())
