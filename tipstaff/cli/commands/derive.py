from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.knowledge_output import print_outcome
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.knowledge import episode_steps

app = typer.Typer()


@app.command()
def derive(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change.")] = False,
    as_json: Json = False,
    policy: PolicyFile = None,
) -> None:
    """Turn notes into candidates, and carry the outbox."""
    context = open_context(policy=policy)
    print_outcome(context.repo, episode_steps.derive(context, dry_run), as_json, dry_run)
