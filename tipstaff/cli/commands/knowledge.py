import sys
from typing import Annotated

import typer

from tipstaff.cli.commands.derive import derive
from tipstaff.cli.commands.knowledge_review import require_a_person, walk_queue
from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.errors import BadInput, ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import decode
from tipstaff.knowledge import decisions, episode_steps
from tipstaff.knowledge.decisions import find_candidate
from tipstaff.knowledge.episodes import calling_session
from tipstaff.model.knowledge import CURATED, Unreadable
from tipstaff.records.knowledge import read_knowledge
from tipstaff.report.knowledge import (
    candidate_as_object,
    curated_table,
    outbox_lines,
    queue_table,
    record_as_object,
)
from tipstaff.views.curated import search_curated
from tipstaff.views.review_queue import QueueStatus, git_add_due, outbox_candidates, queue_status
from tipstaff.workspace.context import Context

app = typer.Typer()
knowledge = typer.Typer(no_args_is_help=True, help="Note, review and search what is known.")
app.add_typer(knowledge, name="knowledge")

RecordId = Annotated[
    str, typer.Argument(metavar="ID", help="As `knowledge candidates` lists it, or enough of its start.")
]


@knowledge.command()
def note(
    text: Annotated[str, typer.Argument(help="One statement that will still be true next month.")],
    record_class: Annotated[
        str,
        typer.Option(
            "--class",
            metavar="CLASS",
            help="A decision: convention or constraint. An observation: fact, lesson or memory.",
        ),
    ] = "convention",
    evidence: Annotated[
        list[str] | None, typer.Option(metavar="REF", help="Such as file:PATH or commit:SHA; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Record a decision or an observation in the open episode."""
    update = episode_steps.note(open_context(), calling_session(), text, record_class, evidence or [])
    started = update.episode_was == "started"
    if as_json:
        print_json([{"episode": update.episode, "started": started}])
    else:
        say(f"noted in {'the new ' if started else ''}episode {update.episode}; `tipstaff derive` queues it")


knowledge.command()(derive)


@knowledge.command("list")
def list_curated(
    words: Annotated[list[str] | None, typer.Argument(help="Only records that hold all of these.")] = None,
    as_json: Json = False,
) -> None:
    """List or search the reviewed records."""
    context = open_context()
    _warn_of([fault for fault in read_knowledge(context).unreadable if fault.path.startswith(CURATED)])
    found, total = search_curated(context, words or [])
    if as_json:
        print_json(record_as_object(path, record) for path, record in found.items())
    else:
        say(*curated_table(found, total, searched=bool(words)))


@knowledge.command()
def candidates(
    outbox: Annotated[bool, typer.Option("--outbox", help="Only those that wait in the outbox.")] = False,
    as_json: Json = False,
    now: Now = None,
) -> None:
    """List the review queue, oldest first, and what waits in the outbox."""
    (_print_outbox if outbox else _print_queue)(open_context(now=now), as_json)


@knowledge.command()
def promote(
    record_id: RecordId,
    evidence: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Why it is true; repeatable. Without it, standard input is read."),
    ] = None,
    record_class: Annotated[
        str, typer.Option("--class", metavar="CLASS", help="Give it another class, such as constraint.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Move a candidate to curated/, as verified."""
    context = open_context()
    if not evidence:
        # Whatever else is wrong is refused before anything waits for input.
        decisions.who_decides(context)
        find_candidate(context.repo, record_id)
    path = decisions.promote(context, record_id, "\n\n".join(evidence or [_piped_text()]), record_class)
    _print_decision(context, "promoted", path, as_json)


def _piped_text() -> str:
    limit = limits.YAML_BYTES
    content = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(limit + 1)
    try:
        if len(content) > limit:
            raise ParseError(limits.too_large("the evidence", limit))
        return decode(content)
    except ParseError as error:
        raise error.at("standard input") from None


@knowledge.command()
def reject(
    record_id: RecordId,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it is not worth keeping.")] = None,
    by: Annotated[str | None, typer.Option(metavar="ID", help="The record that takes its place.")] = None,
    as_json: Json = False,
) -> None:
    """Mark a candidate superseded, where it is."""
    if reason is None and by is None:
        raise BadInput("give --reason TEXT, or --by ID for the record that takes its place")
    context = open_context()
    _print_decision(context, "rejected", decisions.reject(context, record_id, reason or "", by), as_json)


@knowledge.command()
def review(now: Now = None) -> None:
    """Walk the queue at a terminal, oldest first."""
    context = open_context(now=now)
    require_a_person(context)
    walk_queue(context, _read_queue(context).queue)


def _read_queue(context: Context) -> QueueStatus:
    status = queue_status(context)
    _warn_of(read_knowledge(context).unreadable + status.queue.damaged_ledger_lines)
    return status


def _print_queue(context: Context, as_json: bool) -> None:
    status = _read_queue(context)
    queue, untracked = status.queue, set(status.queue.untracked)
    if as_json:
        print_json(
            candidate_as_object(it, status) | {"tracked": it.path not in untracked} for it in queue.candidates
        )
        return
    say(*queue_table(status))
    if queue.outbox.candidates:
        _print_outbox(context, as_json=False)


def _print_outbox(context: Context, as_json: bool) -> None:
    waiting, unreadable = outbox_candidates(context)
    _warn_of(unreadable)
    if as_json:
        print_json(record_as_object(path, record) for path, record in waiting.items())
    else:
        say(*outbox_lines(waiting))


def _print_decision(context: Context, action: str, path: str, as_json: bool) -> None:
    due = git_add_due(context.repo)
    if as_json:
        decider = decisions.who_decides(context)
        print_json([{"action": action, "path": path, "decided_by": decider, "git_add": due or None}])
        return
    say(f"{action} {path}")
    if due:
        say(due)


def _warn_of(faults: list[Unreadable]) -> None:
    for fault in faults:
        warn(f"left out: {fault.path}:{fault.line}: {fault.cause}")
