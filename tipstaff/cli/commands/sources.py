import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, say
from tipstaff.errors import worst_exit
from tipstaff.report.sources import source_table
from tipstaff.views.sources import source_rows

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
        say(*source_table(rows, context.now))
    else:
        say("no source found: no beads, Backlog.md or Task Master, no forge, ledger or token logs")
    raise typer.Exit(worst_exit(note.exit_code for note in context.notes))
