import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.folder import current_folders
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn, warn_of
from tipstaff.errors import EXIT_REFUSED, EXIT_UNAVAILABLE, worst_exit
from tipstaff.model.pruning import MEGABYTE, Limits, PruneRow
from tipstaff.model.wording import command, counted, shell_words
from tipstaff.records.folder_use import FolderUse
from tipstaff.records.prune_candidates import prune_candidates
from tipstaff.records.prune_remotes import only_on_remotes, remote_row
from tipstaff.records.prune_standings import Standings
from tipstaff.records.sources import tracker_folders
from tipstaff.records.worktrees import is_bookkeeping
from tipstaff.report.prune import closing_lines, row_lines, way_past_doubt
from tipstaff.system.environment import calling_agent
from tipstaff.system.progress import counting
from tipstaff.tidy.prune.pruning import Pruner
from tipstaff.tidy.prune.removal import only_prune, recover, unfinished
from tipstaff.tidy.store import SavedStore
from tipstaff.workspace.context import Context

app = typer.Typer()


@app.command()
def prune(
    branches: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BRANCH",
            help="Only these, even if they have not landed. A worktree's folder will do.",
        ),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Save and remove them.")] = False,
    if_landed: Annotated[
        bool, typer.Option("--if-landed", help="Keep a named one that has not landed.")
    ] = False,
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """Plan the removal of local branches and worktrees that have landed."""
    names, agent = branches or [], calling_agent()
    removes = apply and not agent
    context = open_context(now=now, policy=policy, offline=offline)
    with ExitStack() as stack:
        rows: list[PruneRow] = []
        if removes:
            stack.enter_context(only_prune(context.repo, lambda: warn("waiting for another prune to end")))
            rows += recover(context.repo)
            SavedStore(context.repo).expire()
        elif journals := unfinished(context.repo):
            warn(f"{counted(len(journals), 'removal')} did not end; tipstaff prune --apply takes that up")
        left = [name for name in names if not any(_is_about(row, name) for row in rows)]
        if left or not names:
            rows += _take_each(context, left, if_landed, removes)
    kept = [it for it in rows if it.status == "kept" and not it.remote_command]
    if as_json:
        print_json(rows)
    else:
        options = ["--if-landed"] * if_landed + ["--offline"] * offline
        options += ["--policy", context.policy_file] if context.policy_file else []
        _show(rows, bool(names), shell_words("tipstaff", "prune", "--apply", *options))
        say(*way_past_doubt(kept if names and if_landed else []))
    warn_of(note for note in context.notes if note.level == "ERROR")
    if agent:
        warn(f"inside the agent {agent}, prune only plans; a person must run it with --apply")
    is_refused = apply and names and kept
    codes = [note.exit_code for note in context.notes if note.subject == "git"]
    codes += [EXIT_UNAVAILABLE for it in rows if it.failed] + [EXIT_REFUSED] * bool(is_refused)
    raise typer.Exit(EXIT_REFUSED if apply and agent else worst_exit(codes))


def _is_about(row: PruneRow, name: str) -> bool:
    return name.removeprefix("refs/heads/") == row.branch or os.path.realpath(name) == row.worktree


def _take_each(context: Context, names: Sequence[str], must_land: bool, removes: bool) -> list[PruneRow]:
    remote = only_on_remotes(context, names)
    local = [it for it in names if it not in remote]
    candidates = prune_candidates(context, local, must_land=must_land) if local or not names else []
    limits = Limits(
        now=context.now,
        idle_after=context.policy.minutes("judgement.stranded_minutes"),
        most_bytes=int(context.policy["prune.max_saved_megabytes"] * MEGABYTE),
    )
    trackers, standings = tracker_folders(context), Standings(context, is_plan=not removes)
    pruner = Pruner(
        context.repo,
        limits,
        standings,
        FolderUse(context, current_folders(), is_plan=not removes).of,
        lambda path, is_modified: is_bookkeeping(path, is_modified, trackers),
        apply=removes,
    )
    return [pruner.prune(it) for it in counting("Pruning" if removes else "Planning", candidates)] + [
        remote_row(context, standings, it, must_land=must_land, saves=removes, most_bytes=limits.most_bytes)
        for it in remote.values()
    ]


def _show(rows: list[PruneRow], were_named: bool, applying: str) -> None:
    shown = [it for it in rows if were_named or it.state != "active" or it.failed]
    for row in sorted(shown, key=lambda it: (it.status == "kept", it.branch or it.worktree or "")):
        say(*row_lines(row))
    planned = [it.branch or it.worktree for it in rows if it.status == "planned"]
    say(*closing_lines(rows, len(rows) - len(shown), command(applying, *planned) if were_named else applying))
