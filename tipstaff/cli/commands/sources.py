from datetime import datetime

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, print_table, say
from tipstaff.errors import worst_exit
from tipstaff.model.times import format_age
from tipstaff.model.wording import counted, with_fix
from tipstaff.views.sources import SourceRow, source_rows

app = typer.Typer()


@app.command()
def sources(
    as_json: Json = False, offline: Offline = False, now: Now = None, policy: PolicyFile = None
) -> None:
    """List the sources that were found, and how fresh each is."""
    context = open_context(now=now, policy=policy, offline=offline)
    rows = source_rows(context)
    if as_json:
        print_json(rows)
    elif rows:
        print_table(("SOURCE", "STATUS", "RECORDS", "NEWEST", "FROM"), [_cells(r, context.now) for r in rows])
        for row in rows:
            for note in row.notes:
                say(with_fix(f"{row.source}: {note.message}", note.fix))
    else:
        say("no source found: no beads, Backlog.md or Task Master, no forge, ledger or token logs")
    raise typer.Exit(worst_exit(note.exit_code for note in context.notes))


def _cells(row: "SourceRow", now: "datetime") -> tuple[str, ...]:
    counts = [counted(number, noun[:-1].replace("_", " ")) for noun, number in row.counts.items()]
    newest = f"{format_age(now - row.as_of)} ago" if row.as_of else ""
    return row.source, row.status, ", ".join(counts), newest, row.location
