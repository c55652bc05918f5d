"""Runs the commands that the policy names, and keeps track of them in case `act` is killed."""

import os
import re
import socket
from contextlib import suppress
from functools import partial

from tipstaff.act.action import REMARKS
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.base import Verb
from tipstaff.errors import Unavailable
from tipstaff.formats.files import open_privately, write_privately
from tipstaff.formats.text import comparable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.events import Event, time_of
from tipstaff.model.times import format_time
from tipstaff.store.opening import run_store
from tipstaff.store.rows import COMMAND
from tipstaff.system.programs import ProgramFailed, run_program, without_program_output
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import store_folder


def write_pid_file(path: str) -> None:
    """Notes this process in the file. Its start goes with its number, which another may get later."""
    with suppress(OSError), open(path, "w") as file:
        file.write(f"{os.getpid()} {_state_and_start(os.getpid())[1]}")


def running_process(path: str) -> int | None:
    """Gives the number of the process that signed the file, while that runs."""
    with suppress(OSError, ValueError), open(path) as file:
        number, _, signed_start = file.read().partition(" ")
        os.kill(pid := int(number), 0)
        state, start = _state_and_start(pid)
        # In a container, an orphan that has ended may never be collected.
        return pid if start == signed_start and state != "Z" else None
    return None


def _state_and_start(pid: int) -> tuple[str, str]:
    """Reads a process's state and the time of its start. Both are empty on a system without /proc."""
    with suppress(OSError), open(f"/proc/{pid}/stat", errors="replace") as file:
        fields = file.read().rpartition(")")[2].split()
        return fields[0], fields[19]
    return "", ""


def run_command(context: Context, verb: Verb, target: str, entry: AuditEntry) -> None:
    values = {"target": target, "kind": entry.kind, "tag": entry.facts.tag, "id": entry.id}
    arguments: list[str] = []
    for word in verb.command(context.policy):
        filled = re.sub(r"\{(target|kind|tag|id)\}", lambda slot: values[slot[1]], word)
        if filled.startswith("-") and not word.startswith("-") and "--" not in arguments:
            fix = f"put -- before {word} in act.commands.{verb.name}"
            raise Unavailable(f"{filled!r} would be read as a flag", fix=fix)
        arguments.append(filled)
    told = values | {"action": verb.name, "reason": entry.reason}
    variables = {f"TIPSTAFF_{name.upper()}": value.replace("\0", "") for name, value in told.items()}
    store, pid_file = run_store(context), _process_file(context, entry)
    note = partial(store.record, COMMAND, action_id=entry.id, action=verb.name, target=target)
    with suppress(OSError):
        os.close(open_privately(pid_file))
    note(stage="begun", place=this_place(context))
    try:
        seconds = verb.command_timeout(context.policy).total_seconds()
        run_program(
            arguments,
            context.repo.root,
            seconds,
            variables=variables,
            on_start=partial(write_pid_file, pid_file),
        )
    except Unavailable as failure:
        note(stage="failed")
        raise (
            _without_its_output(context, failure) if isinstance(failure, ProgramFailed) else failure
        ) from None
    else:
        note(stage="succeeded")
    finally:
        forget_process(context, entry)


def _without_its_output(context: Context, failure: ProgramFailed) -> Unavailable:
    """Puts what the command printed where only its owner can read it. `act`'s own output is often kept."""
    path, message = (
        os.path.join(store_folder(context.repo), "failed-command.log"),
        without_program_output(failure.message),
    )
    try:
        write_privately(path, (failure.printed + failure.complained).encode())
    except OSError:
        return Unavailable(message)
    REMARKS.warning(f"{message}; what it printed is in {path}")
    return Unavailable(message)


def command_stages(context: Context, entry: AuditEntry) -> dict[tuple[str, str], str]:
    """Says by verb and target how far an action's commands got: `begun`, `succeeded` or `failed`."""
    return {(note["action"], note["target"]): note["stage"] for note in _notes(context, entry)}


def still_running(context: Context, entry: AuditEntry) -> str:
    """Says what is known of a command that has outlived its `act`, or nothing if there is none."""
    notes = _notes(context, entry) if entry.status == "pending" else []
    if not notes or notes[-1]["stage"] != "begun":
        return ""
    if notes[-1]["place"] == this_place(context):
        pid = running_process(_process_file(context, entry))
        return f"its command is still running, as process {pid}" if pid else ""
    until = time_of(notes[-1]) + VERBS[entry.action].command_timeout(context.policy)
    if context.now >= until:
        return ""
    return f"its command may be running in {notes[-1]['place']} until {format_time(until)}"


def forget_process(context: Context, entry: AuditEntry) -> None:
    with suppress(OSError):
        os.unlink(_process_file(context, entry))


def _notes(context: Context, entry: AuditEntry) -> list[Event]:
    notes = run_store(context).named(COMMAND) if entry.facts.commands_logged else []
    return [note for note in notes if note.get("action_id") == entry.id]


def this_place(context: Context) -> str:
    return comparable(f"{socket.gethostname()}:{context.repo.common_dir}")


def _process_file(context: Context, entry: AuditEntry) -> str:
    return os.path.join(store_folder(context.repo), f"command-{entry.id.encode().hex()[:48]}.pid")
