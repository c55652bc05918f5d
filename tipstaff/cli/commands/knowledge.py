import sys
from typing import Annotated

import typer

from tipstaff.cli.commands.derive import derive
from tipstaff.cli.context import open_context
from tipstaff.cli.knowledge_output import (
    print_curated,
    print_decision,
    print_outbox,
    print_queue,
)
from tipstaff.cli.options import Json, Now
from tipstaff.cli.review import review as review_queue
from tipstaff.cli.terminal import print_json, say
from tipstaff.errors import BadInput, ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import decode
from tipstaff.knowledge import decisions, episode_steps
from tipstaff.knowledge.decisions import find_candidate
from tipstaff.knowledge.episodes import calling_session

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
    outcome = episode_steps.note(open_context(), calling_session(), text, record_class, evidence or [])
    started = outcome.episode_was == "started"
    if as_json:
        print_json([{"episode": outcome.episode, "started": started}])
    else:
        say(f"noted in {'the new ' if started else ''}episode {outcome.episode}; `tipstaff derive` queues it")


knowledge.command()(derive)


@knowledge.command("list")
def list_curated(
    words: Annotated[list[str] | None, typer.Argument(help="Only records that hold all of these.")] = None,
    as_json: Json = False,
) -> None:
    """List or search the reviewed records."""
    print_curated(open_context(), words or [], as_json)


@knowledge.command()
def candidates(
    outbox: Annotated[bool, typer.Option("--outbox", help="Only those that wait in the outbox.")] = False,
    as_json: Json = False,
    now: Now = None,
) -> None:
    """List the review queue, oldest first, and what waits in the outbox."""
    (print_outbox if outbox else print_queue)(open_context(now=now), as_json)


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
    print_decision(context, "promoted", path, as_json)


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
    print_decision(context, "rejected", decisions.reject(context, record_id, reason or "", by), as_json)


@knowledge.command()
def review(now: Now = None) -> None:
    """Walk the queue at a terminal, oldest first."""
    review_queue(open_context(now=now))
