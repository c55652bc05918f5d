import sys
from typing import Annotated

import typer

from tipstaff.cli.commands.usage import SINCE, parse_bound, report_notes
from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, say
from tipstaff.records.sessions import listed_sessions
from tipstaff.report.json import finding_as_object
from tipstaff.report.sessions import session_page, session_page_as_object, session_table, transcript_lines
from tipstaff.system.progress import counting
from tipstaff.views.sessions import for_a_terminal, session_detail, session_row
from tipstaff.views.transcript_check import check_transcript

app = typer.Typer()
group = typer.Typer(invoke_without_command=True)
app.add_typer(group, name="sessions")


@group.callback()
def sessions(
    call: typer.Context,
    since: Annotated[str | None, typer.Option("--since", metavar="WHEN", help=SINCE.help)] = None,
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """List the agents' sessions in this repository, the latest first."""
    if call.invoked_subcommand:
        if since or as_json or offline or now or policy:
            call.fail(f"put the options after `{call.invoked_subcommand}`")
        return
    context = open_context(now=now, policy=policy, offline=offline)
    start = parse_bound("--since", since, context.now)
    found = [session for session in listed_sessions(context) if not start or session.last_at >= start]
    if as_json:
        print_json(map(session_row, found))
    elif found:
        say(*session_table(found, context.now))
    else:
        when = " in that time" if start else ""
        agents = "Claude Code, Codex, Copilot CLI, Gemini CLI or opencode"
        say(f"no session of {agents} found for this repository{when}")
    raise typer.Exit(report_notes(context))


@group.command()
def show(
    name: Annotated[str, typer.Argument(metavar="ID", help="The session's id, or enough of its start.")],
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """Show one session's timeline and cost."""
    context = open_context(now=now, policy=policy, offline=offline)
    detail = session_detail(context, name)
    if as_json:
        print_json([session_page_as_object(detail)])
    else:
        # What goes into a pipe may end in a CI log or an agent's context.
        say(*session_page(for_a_terminal(detail) if sys.stdout.isatty() else detail))
    raise typer.Exit(report_notes(context))


@group.command()
def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Transcripts of any agent.")],
    as_json: Json = False,
    strict: Annotated[bool, typer.Option("--strict", help="Make a WARN block.")] = False,
) -> None:
    """Report every loop, false claim and bypassed hook in these transcripts."""
    files = list(dict.fromkeys(files))
    findings = [finding for path in counting("checking", files) for finding in check_transcript(path, strict)]
    if as_json:
        print_json(map(finding_as_object, findings))
    else:
        say(*transcript_lines(findings, len(files)))
    # A file that could not be read outranks what the others hold.
    raise typer.Exit(min((finding.exit_code for finding in findings if finding.exit_code), default=0))
