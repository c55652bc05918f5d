from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.git.repo import Repo
from tipstaff.knowledge import episode_steps
from tipstaff.knowledge.clone import read_outbox
from tipstaff.knowledge.queue_update import QueueUpdate
from tipstaff.report.knowledge import update_as_object, update_lines
from tipstaff.views.review_queue import git_add_due

app = typer.Typer()


@app.command()
def derive(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change.")] = False,
    as_json: Json = False,
    policy: PolicyFile = None,
) -> None:
    """Turn notes into candidates, and carry the outbox."""
    context = open_context(policy=policy)
    print_update(context.repo, episode_steps.derive(context, dry_run), as_json, dry_run)


def print_update(repo: Repo, update: QueueUpdate, as_json: bool, dry_run: bool = False) -> None:
    for warning in update.warnings:
        warn(warning)
    outbox, git_add = read_outbox(repo), "" if dry_run else git_add_due(repo)
    if as_json:
        print_json([update_as_object(update, outbox, git_add, dry_run)])
    else:
        say(*update_lines(update, outbox, git_add, dry_run))
