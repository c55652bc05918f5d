"""Hides the findings' fixes from a stopped agent, since they would tell it how to lift the stop."""

import os
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.engine.check import Result
from tipstaff.errors import Skip, TipstaffError
from tipstaff.guard.stops import guard
from tipstaff.system.environment import calling_agent
from tipstaff.workspace.context import Context

_INSTEAD = "save your work with git, report where it stands, and end your turn"


def is_read_by_stopped_agent(context: Context) -> bool:
    with suppress(Skip, TipstaffError):
        return bool(calling_agent()) and guard(context, os.environ.get("TIPSTAFF_AGENT") or None).blocked
    return False


def hide_fixes(result: Result) -> Result:
    if not is_read_by_stopped_agent(result.context):
        return result
    return replace(result, findings=[replace(it, fix=_INSTEAD) if it.fix else it for it in result.findings])
