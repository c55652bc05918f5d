"""Runs the commands that the policy names."""

import os
import re
import shutil

from tipstaff.errors import Unavailable
from tipstaff.model.audit import AuditEntry
from tipstaff.system.programs import run_program
from tipstaff.workspace.context import Context


def run_command(context: Context, verb: str, target: str, entry: AuditEntry) -> None:
    if verb == "redeploy":
        template, seconds = (
            context.policy["act.redeploy_command"],
            context.policy["act.redeploy_timeout_minutes"] * 60,
        )
    else:
        template, seconds = (
            context.policy["act.commands"][verb],
            context.policy["act.command_timeout_seconds"],
        )
    values = {"target": target, "kind": entry.kind, "tag": entry.facts.tag, "id": entry.id}
    arguments: list[str] = []
    for word in template:
        filled = re.sub(r"\{(target|kind|tag|id)\}", lambda slot: values[slot[1]], word)
        if filled.startswith("-") and not word.startswith("-") and "--" not in arguments:
            fix = f"put -- before {word} in act.commands.{verb}"
            raise Unavailable(f"{filled!r} would be read as a flag", fix=fix)
        arguments.append(filled)
    told = values | {"action": verb, "reason": entry.reason}
    variables = {f"TIPSTAFF_{name.upper()}": value.replace("\0", "") for name, value in told.items()}
    run_program(arguments, context.repo.root, seconds, variables=variables)


def redeploy_obstacle(context: Context) -> str:
    """Why the redeploy command could not be started, or nothing."""
    command = context.policy["act.redeploy_command"]
    if not command:
        return "there is no trusted act.redeploy_command in the policy"
    program = context.repo.path(command[0]) if os.sep in command[0] else command[0]
    return (
        "" if shutil.which(program) else f"act.redeploy_command names {command[0]}, which is no program here"
    )
