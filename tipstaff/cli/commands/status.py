from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.status_output import follow_status, print_status
from tipstaff.errors import BadInput
from tipstaff.views.status import Status, status_of

app = typer.Typer()


@app.command()
def status(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep it current, until Ctrl-C.")] = False,
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """Show who is working, who is stuck, today's spend, and what waits for you."""
    if follow and now is not None:
        raise BadInput("--now cannot go with --follow, which shows the present")

    def read() -> Status:
        context = open_context(now=now, policy=policy, offline=offline)
        try:
            return status_of(context)
        finally:
            context.close()

    if follow:
        follow_status(read, as_json)
        return
    print_status(current := read(), as_json)
    raise typer.Exit(current.exit_code)
