import os
from datetime import UTC, datetime
from typing import Annotated

import typer

from tipstaff.cli.context import parse_now
from tipstaff.cli.options import Json, Now
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import EXIT_OK, EXIT_REFUSED, EXIT_UNAVAILABLE, BadInput
from tipstaff.git.repo import Repo
from tipstaff.model.wording import shell_words
from tipstaff.report.saved import restored_lines, restored_row, saved_table
from tipstaff.tidy.prune.removal import only_prune, recover, unfinished
from tipstaff.tidy.restore.restoring import restore_work
from tipstaff.tidy.restore.scratch import clear_scratch
from tipstaff.tidy.store import SavedStore
from tipstaff.views.saved import restore_command, saved_row, saves_named

app = typer.Typer()


@app.command()
def restore(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="ID", help="A save's id or enough of its start, or a branch for its newest save."
        ),
    ] = None,
    to: Annotated[
        str | None, typer.Option("--to", metavar="FOLDER", help="Make a new worktree there, for the files.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="NAME", help="Bring the branch back under this name.")
    ] = None,
    as_json: Json = False,
    now: Now = None,
) -> None:
    """List what prune and the guard saved, or bring one save back.

    It never overwrites newer work, and exits 15 if that leaves something out.
    """
    if name is None and (to, branch) != (None, None):
        raise BadInput("--to and --branch need the id of a save", fix="tipstaff restore")
    if to == "":
        raise BadInput("--to needs a folder")
    repo, moment = Repo.discover(), parse_now(now) or datetime.now(UTC)
    store = SavedStore(repo)
    store.expire(moment)
    clear_scratch(store)
    if name is None:
        raise typer.Exit(_list(store, moment, as_json))
    work, *older = saves_named(store, name, moment)
    _settle_interrupted_prune(repo)
    folder = os.path.realpath(to) if to else None
    done = restore_work(repo, work, folder=folder, branch=branch)
    if as_json:
        print_json([restored_row(done)])
    else:
        options = [
            word for option in (("--to", folder), ("--branch", branch)) if option[1] for word in option
        ]
        again = f"{restore_command(work)} {shell_words(*filter(None, options))}".rstrip()
        say(*restored_lines(done, older, again))
    raise typer.Exit(EXIT_UNAVAILABLE if done.has_failed else EXIT_REFUSED if done.has_left_some else EXIT_OK)


def _settle_interrupted_prune(repo: Repo) -> None:
    """Undoes or finishes a removal that was cut off, since half a worktree cannot be restored into."""
    if unfinished(repo):
        with only_prune(repo, lambda: warn("waiting for prune to end")):
            for row in recover(repo):
                if row.failed:
                    warn(row.reason)


def _list(store: SavedStore, now: datetime, as_json: bool) -> int:
    saves, problems = store.listing(now)
    if as_json:
        print_json(map(saved_row, saves))
    elif saves or not problems:
        say(*saved_table(saves, now))
    for problem in problems:
        warn(problem.message)
    return EXIT_UNAVAILABLE if problems else EXIT_OK
