from collections.abc import Callable
from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile, Rules
from tipstaff.cli.terminal import print_json, say, warn
from tipstaff.engine.waiver_edit import with_waivers, without_waivers
from tipstaff.engine.waivers import Waiver, expiry, load_waivers, parse_waivers
from tipstaff.errors import BadInput, ParseError, worst_exit
from tipstaff.formats.files import write_atomically
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.times import format_time, parse_time
from tipstaff.model.wording import command, counted, few
from tipstaff.system.environment import calling_agent
from tipstaff.views.waivable import findings_to_waive, whole_fingerprints
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import WAIVERS

app = typer.Typer()


@app.command()
def waive(
    fingerprints: Annotated[
        list[str] | None, typer.Argument(metavar="FINGERPRINT", help="Its first digits are enough.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every violation that is found now.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it can wait.")] = "",
    until: Annotated[str, typer.Option(metavar="DATE", help="The last day that the waiver holds.")] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Take these waivers out.")] = False,
    rules: Rules = None,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
    as_json: Json = False,
) -> None:
    """Live with a finding of doctor or watch until a date."""
    if bool(fingerprints) == everything:
        raise BadInput("give a FINGERPRINT or --all", fix="tipstaff doctor shows each finding's fingerprint")
    context = open_context(now=now, policy=policy, offline=offline)
    existing = load_waivers(context)
    code = 0
    if remove:
        chosen = _remove(context, existing, fingerprints)
    else:
        if not reason.strip() or not until:
            raise BadInput("a waiver needs --reason TEXT and --until DATE")
        until = _date(until, context)
        findings, obstacles = findings_to_waive(context, fingerprints, rules or [])
        for it in obstacles:
            warn(f"{'cannot be waived' if it.level in VIOLATIONS else 'not checked'}: {it.message}")
        code = worst_exit(it.exit_code for it in obstacles)
        if agent := calling_agent():
            reason = f"{reason.strip()} (waived by the agent {agent})"
            warn(f"this ran inside the agent {agent}, and the waiver's reason says so")
        chosen = _add(context, findings, reason.strip(), until)
    if as_json:
        fields = ("fingerprint", "rule", "kind", "subject", "paths", "reason", "until")
        print_json({name: getattr(waiver, name) for name in fields} for waiver in chosen)
    elif chosen:
        what = counted(len(chosen), "waiver" if remove else "finding")
        names = few(waiver.subject or waiver.fingerprint for waiver in chosen)
        say(f"removed {what}: {names}" if remove else f"waived {what} until {until}: {names}")
        say(f"hooks read it once it is staged: {command('git add', WAIVERS)}")
    else:
        say("no waiver to remove" if remove else "nothing to waive")
    raise typer.Exit(code)


def _date(text: str, context: Context) -> str:
    try:
        moment = format_time(parse_time(text))
    except ValueError as error:
        raise BadInput(f"--until: {error}") from None
    until = moment if ":" in text else moment.partition("T")[0]
    if expiry(until) <= context.now:
        warn(f"{until} is past, so this waiver has already expired")
    return until


def _add(context: Context, findings: list[Finding], reason: str, until: str) -> list[Waiver]:
    waivers = [
        Waiver(f.fingerprint, reason, until, f.rule.partition("@")[0], f.kind, f.subject, f.paths)
        for f in findings
    ]
    if waivers:
        _edit(context, lambda content: with_waivers(content, waivers))
    return waivers


def _remove(context: Context, existing: list[Waiver], prefixes: list[str] | None) -> list[Waiver]:
    known = [waiver.fingerprint for waiver in existing]
    named = set(whole_fingerprints(prefixes, known, "waiver", f"look in {WAIVERS}") if prefixes else known)
    if named:
        _edit(context, lambda content: without_waivers(content, named))
    return [waiver for waiver in existing if waiver.fingerprint in named]


def _edit(context: Context, change: Callable[[bytes], bytes]) -> None:
    try:
        content = change(context.tree.read(WAIVERS) if context.tree.exists(WAIVERS) else b"")
        parse_waivers(content)  # What could not be read back is never written.
    except ParseError as error:
        raise error.at(WAIVERS) from None
    write_atomically(context.repo.path_to_write(WAIVERS), content)
    if context.repo.ignores(WAIVERS):
        warn(f"git ignores {WAIVERS}, so no hook or clone will see it  fix: git add --force {WAIVERS}")
