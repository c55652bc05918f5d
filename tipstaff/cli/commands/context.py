import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, say
from tipstaff.report.briefing import briefing_as_object, briefing_lines
from tipstaff.views.briefing import briefing_of

app = typer.Typer()


@app.command("context")
def brief(
    as_json: Json = False, now: Now = None, offline: Offline = False, policy: PolicyFile = None
) -> None:
    """Brief whoever starts work on this branch."""
    context = open_context(now=now, policy=policy, offline=offline)
    briefing = briefing_of(context)
    if as_json:
        print_json([briefing_as_object(briefing)])
    else:
        say(*briefing_lines(briefing))
    raise typer.Exit(briefing.exit_code)
