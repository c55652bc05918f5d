import typer

from tipstaff.cli.briefing_output import print_briefing
from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.views.briefing import briefing_of

app = typer.Typer()


@app.command("context")
def brief(
    as_json: Json = False, now: Now = None, offline: Offline = False, policy: PolicyFile = None
) -> None:
    """Brief whoever starts work on this branch."""
    context = open_context(now=now, policy=policy, offline=offline)
    briefing = briefing_of(context)
    print_briefing(context, briefing, as_json)
    raise typer.Exit(briefing.exit_code)
