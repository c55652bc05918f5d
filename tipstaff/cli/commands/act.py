from collections import Counter
from datetime import UTC, datetime
from threading import Event
from typing import Annotated

import typer

from tipstaff.act.cycle_result import CycleResult
from tipstaff.act.service import parse_interval, repeat, run_cycle, stop_on_signals
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.act.undo import of_cycle, undo as reverse
from tipstaff.cli.act_output import ActionReport, complain, print_status
from tipstaff.cli.context import parse_now
from tipstaff.cli.inside_agent import say_if_inside_agent
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, print_table, say, warn
from tipstaff.errors import BadInput, worst_exit
from tipstaff.git.repo import Repo
from tipstaff.model.times import format_time
from tipstaff.model.wording import with_fix
from tipstaff.report.audit import entry_as_object, standing
from tipstaff.report.lines import json_line
from tipstaff.store.audit import load_audit, read_plans
from tipstaff.store.opening import run_store, store_exists

app = typer.Typer()
act = typer.Typer(invoke_without_command=True)
app.add_typer(act, name="act")


@act.callback()
def run(
    call: typer.Context,
    apply: Annotated[bool, typer.Option("--apply", help="Do it: one cycle.")] = False,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Change nothing, but keep the plan for act log.")
    ] = False,
    every: Annotated[
        str | None, typer.Option(metavar="1h", help="Run as a service. Without --apply, it rehearses.")
    ] = None,
    allow_deferred: Annotated[
        bool, typer.Option("--allow-deferred", help="Exit 0, not 15, if actions only had to wait.")
    ] = False,
    metrics_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write Prometheus text here.")
    ] = None,
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """Plan bounded interventions. With --apply, carry them out."""
    if call.invoked_subcommand:
        if (
            apply
            or rehearse
            or every
            or allow_deferred
            or metrics_file
            or as_json
            or offline
            or now
            or policy
        ):
            raise BadInput(f"the options of act {call.invoked_subcommand} go after its name")
        return
    if apply and rehearse:
        raise BadInput("--apply and --rehearse contradict each other")
    mode = "--apply" if apply else "--rehearse" if rehearse else "" if every is None else "--every"
    if mode and now is not None:
        raise BadInput(f"--now cannot go with {mode}: the bounds run on the store's own clock")
    moment, seconds = parse_now(now), None if every is None else parse_interval(every)
    Repo.discover()
    stopping = stop_on_signals() if mode else Event()

    def cycle() -> int:
        report = ActionReport(as_json or seconds is not None)
        outcome = run_cycle(
            lambda: TrustedConfig(policy, offline),
            report.add,
            stopping,
            apply=apply,
            rehearse=bool(mode) and not apply,
            now=moment,
            metrics_file=metrics_file,
        )
        if seconds is not None:
            report.line(json_line(_summary(outcome, apply)))
            return outcome.exit_code(apply)
        for message in [*outcome.limits_of_reach, *(message for _, message in outcome.problems)]:
            complain(message)
        if outcome.actions or not outcome.exit_code(apply):
            report.close("act", _advice(outcome))
        if allow_deferred:
            outcome.actions = [action for action in outcome.actions if action.status != "deferred"]
        code = outcome.exit_code(apply)
        return worst_exit([code, report.exit_code]) or code

    if seconds is None:
        raise typer.Exit(cycle())
    repeat(cycle, seconds, stopping)


def _advice(outcome: CycleResult) -> str:
    statuses = {action.status for action in outcome.actions}
    if "planned" in statuses:
        return "nothing was changed; " + (
            "act is switched off" if outcome.switched_off else "--apply does it"
        )
    return f"to reverse it: tipstaff act undo --cycle {outcome.cycle}" if outcome.acted else ""


def _summary(outcome: CycleResult, applied: bool) -> dict[str, object]:
    return {
        "event": "cycle",
        "ts": format_time(datetime.now(UTC)),
        "cycle": outcome.cycle or None,
        "applied": applied,
        "exit_code": outcome.exit_code(applied),
        "actions": dict(Counter(action.status for action in outcome.actions)),
        "actions_left": outcome.actions_left,
        "errors": [message for _, message in outcome.problems],
    }


@act.command()
def undo(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="An action's id, or its start.")] = None,
    cycle: Annotated[str | None, typer.Option(metavar="ID", help="Every action of this cycle.")] = None,
    as_json: Json = False,
    policy: PolicyFile = None,
) -> None:
    """Reverse an action, or a whole cycle. A redeploy cannot be reversed."""
    if (name is None) == (cycle is None):
        raise BadInput("name either an action's ID or --cycle ID", fix="tipstaff act log")
    report = ActionReport(as_json)
    say_if_inside_agent()
    authority = TrustedConfig(policy, to_undo=True)
    reverse(authority, name or cycle or "", cycle is not None, report.add, stop_on_signals())
    report.close("undo")
    raise typer.Exit(worst_exit([report.exit_code, *(action.exit_code for action in report.actions)]))


@act.command()
def log(
    cycle: Annotated[str | None, typer.Option(metavar="ID", help="Only this cycle.")] = None,
    as_json: Json = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """List what act has done, and what its rehearsals would have done, oldest first."""
    context = TrustedConfig(policy, to_undo=True, fetch=False).context(parse_now(now))
    plans = read_plans(run_store(context)) if store_exists(context) else []
    entries = sorted([*load_audit(context), *plans], key=lambda entry: entry.at)
    entries = [entry for entry in (of_cycle(entries, cycle) if cycle else entries) if not entry.part_of]
    if as_json:
        print_json(map(entry_as_object, entries))
    elif entries:
        rows = [
            (e.id, e.cycle, e.action, e.target, standing(e), e.kind, e.error or e.reason) for e in entries
        ]
        print_table(("ID", "CYCLE", "ACTION", "TARGET", "STATUS", "KIND", "REASON"), rows)
    else:
        say("act has done nothing here")


@act.command()
def status(
    as_json: Json = False, offline: Offline = False, now: Now = None, policy: PolicyFile = None
) -> None:
    """Show the budget that is left, and what act holds."""
    authority = TrustedConfig(policy, offline, fetch=False)
    authority.require_sound()
    context = authority.context(parse_now(now))
    print_status(context, as_json)
    for message in authority.lack_of_trust():
        warn(message)
    if refusal := authority.switched_off():
        warn(with_fix(refusal.message, refusal.fix))
    errors = [note for note in context.notes if note.level == "ERROR"]
    for note in errors:
        warn(f"{note.subject}: {note.message}")
    raise typer.Exit(worst_exit(note.exit_code for note in errors))
