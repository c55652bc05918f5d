from functools import cache
from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.report.policy import approval_table
from tipstaff.report.secrets import without_secrets
from tipstaff.views.approval import Approval, every_approval

app = typer.Typer()


@app.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw every approval.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be approved.")] = False,
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Trust this repository: its validators, its policy's commands, URLs and limits, and its host."""
    context = open_context(policy=policy)
    # The trunk is read in two ways, which may meet the same mistake.
    found = [] if revoke else every_approval(context, cache(warn))
    if revoke and not dry_run:
        context.trust.revoke()
    elif not dry_run:
        context.trust.grant((approval.name, approval.value) for approval in found)
    shown = [Approval(a.name, without_secrets(a.name, a.value), a.place) for a in found]
    if as_json:
        print_json(shown)
    elif revoke:
        say("every approval would be withdrawn" if dry_run else "this repository is no longer trusted")
    elif not shown:
        say("nothing here needs trust")
    else:
        say(approval_table(shown))
        say("nothing was approved" if dry_run else "trusted until it changes; undo: tipstaff trust --revoke")
