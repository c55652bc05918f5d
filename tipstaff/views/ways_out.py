"""A stopped agent may read findings, whose fixes would tell it how to lift the stop."""

import os
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.engine.check import Result
from tipstaff.errors import Skip, TipstaffError
from tipstaff.guard.decision import guard
from tipstaff.system.caller import calling_agent

_INSTEAD = "save your work with git, report where it stands, and end your turn"


def without_ways_out(result: Result) -> Result:
    with suppress(Skip, TipstaffError):
        if calling_agent() and guard(result.context, os.environ.get("TIPSTAFF_AGENT") or None).blocked:
            findings = [replace(it, fix=_INSTEAD) if it.fix else it for it in result.findings]
            return replace(result, findings=findings)
    return result
