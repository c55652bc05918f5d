import logging
import sys
from collections.abc import Callable
from threading import Event
from typing import Annotated, Any

import typer

from tipstaff.act.action import REMARKS, Action
from tipstaff.act.service import parse_interval, repeat, run_cycle, stop_on_signals
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.act.undo import of_cycle, undo as reverse
from tipstaff.cli.context import parse_now
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import (
    drawn,
    drop_output,
    print_json,
    say,
    screen_width,
    warn,
    warn_if_inside_agent,
)
from tipstaff.errors import EXIT_UNAVAILABLE, BadInput, worst_exit
from tipstaff.git.repo import Repo
from tipstaff.model.wording import with_fix
from tipstaff.report.actions import (
    ActionLines,
    act_status_as_object,
    act_status_lines,
    action_as_object,
    cycle_advice,
    cycle_as_object,
    entry_as_object,
    log_table,
)
from tipstaff.report.lines import json_line
from tipstaff.store.audit import load_audit, read_plans
from tipstaff.store.opening import run_store, store_exists
from tipstaff.system.environment import calling_agent
from tipstaff.views.act_status import act_status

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
        printer = _ActionPrinter(as_json or seconds is not None)
        result = run_cycle(
            lambda: TrustedConfig(policy, offline),
            printer.add,
            stopping,
            apply=apply,
            rehearse=bool(mode) and not apply,
            now=moment,
            metrics_file=metrics_file,
        )
        if seconds is not None:
            printer.line(json_line(cycle_as_object(result, apply)))
            return result.exit_code(apply)
        for message in [*result.limits_of_reach, *(message for _, message in result.problems)]:
            _complain(message)
        if result.actions or not result.exit_code(apply):
            printer.close("act", cycle_advice(result))
        if allow_deferred:
            result.actions = [action for action in result.actions if action.status != "deferred"]
        code = result.exit_code(apply)
        return worst_exit([code, printer.exit_code]) or code

    if seconds is None:
        raise typer.Exit(cycle())
    repeat(cycle, seconds, stopping)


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
    printer = _ActionPrinter(as_json)
    warn_if_inside_agent()
    config = TrustedConfig(policy, to_undo=True)
    reverse(config, name or cycle or "", cycle is not None, printer.add, stop_on_signals())
    printer.close("undo")
    raise typer.Exit(worst_exit([printer.exit_code, *(action.exit_code for action in printer.actions)]))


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
        say(log_table(entries))
    else:
        say("act has done nothing here")


@act.command()
def status(
    as_json: Json = False, offline: Offline = False, now: Now = None, policy: PolicyFile = None
) -> None:
    """Show the budget that is left, and what act holds."""
    config = TrustedConfig(policy, offline, fetch=False)
    config.require_sound()
    context = config.context(parse_now(now))
    current = act_status(context)
    if as_json:
        print_json([act_status_as_object(current)])
    else:
        say(*act_status_lines(current, offers_undo=not calling_agent()))
    for message in config.lack_of_trust():
        warn(message)
    if refusal := config.switched_off():
        warn(with_fix(refusal.message, refusal.fix))
    errors = [note for note in context.notes if note.level == "ERROR"]
    for note in errors:
        warn(f"{note.subject}: {note.message}")
    raise typer.Exit(worst_exit(note.exit_code for note in errors))


class _ActionPrinter:
    """Prints each action as it is taken."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.actions: list[Action] = []
        self.exit_code = 0
        """Of the output itself."""
        self._lines = ActionLines()
        self._screen = None
        if not as_json and (width := screen_width()):
            from tipstaff.report.screens.actions import ActionScreen

            self._screen = ActionScreen(width)

    def add(self, action: Action) -> None:
        self.actions.append(action)
        if self._as_json:
            self.line(json_line(action_as_object(action)))
        elif self._screen:
            self._write(sys.stdout.writelines, drawn(self._screen.add(action)))
        else:
            for line in self._lines.add(action):
                self.line(line)

    def close(self, command: str, advice: str = "") -> None:
        if self._screen:
            self._write(sys.stdout.writelines, drawn(self._screen.close(command, advice)))
        elif not self._as_json:
            for line in self._lines.close(command, advice):
                self.line(line)

    def line(self, text: str) -> None:
        self._write(say, text)

    def _write(self, write: Callable[[Any], None], text: object) -> None:
        """Writes and flushes. A lost reader or a full disk must not end a cycle between two actions."""
        try:
            write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            drop_output(sys.stdout)
        except OSError as error:
            drop_output(sys.stdout)
            self.exit_code = EXIT_UNAVAILABLE
            _complain(f"the output is lost ({error.strerror}); going on, see: tipstaff act log")


def _complain(text: str) -> None:
    """Warns if it can. Standard error may be as full as the output."""
    try:
        warn(text)
    except OSError:
        drop_output(sys.stderr)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _complain(record.getMessage())


REMARKS.addHandler(_Remarks())
