"""All that a validator imports: these helpers, and the records' types and functions from `tipstaff.model`."""

import importlib
from typing import TYPE_CHECKING

from tipstaff.errors import Skip as Skip
from tipstaff.model.finding import FLEET as FLEET, Finding as Finding, Intervention as Intervention
from tipstaff.model.policy import Policy as Policy
from tipstaff.model.times import (
    format_age as format_age,
    format_time as format_time,
    parse_time as parse_time,
)
from tipstaff.model.wording import (
    command as command,
    counted as counted,
    few as few,
    shell_words as shell_words,
)
from tipstaff.views.session_findings import (
    bypass_findings as bypass_findings,
    claim_findings as claim_findings,
    loop_findings as loop_findings,
)

# Each is imported when a name is first asked for, so those that `watch` needs come first.
_MODELS = (
    "work",
    "copies",
    "knowledge",
    "rule",
    "doctrine",
    "hooks",
    "files",
    "times",
    "idle",
    "out_of_date",
    "audit",
    "branches",
    "landing",
    "reviews",
    "waiting",
    "judge",
    "session",
    "prices",
    "idle_branches",
    "merges",
    "agent_hooks",
    "budgets",
    "judge_audit",
    "troubles",
)

if TYPE_CHECKING:
    from tipstaff.model.agent_hooks import *
    from tipstaff.model.audit import *
    from tipstaff.model.branches import *
    from tipstaff.model.budgets import *
    from tipstaff.model.copies import *
    from tipstaff.model.doctrine import *
    from tipstaff.model.files import *
    from tipstaff.model.hooks import *
    from tipstaff.model.idle import *
    from tipstaff.model.idle_branches import *
    from tipstaff.model.judge import *
    from tipstaff.model.judge_audit import *
    from tipstaff.model.knowledge import *
    from tipstaff.model.landing import *
    from tipstaff.model.merges import *
    from tipstaff.model.out_of_date import *
    from tipstaff.model.prices import *
    from tipstaff.model.reviews import *
    from tipstaff.model.rule import *
    from tipstaff.model.session import *
    from tipstaff.model.times import *
    from tipstaff.model.troubles import *
    from tipstaff.model.waiting import *
    from tipstaff.model.work import *
else:
    __all__ = [
        "FLEET",
        "Finding",
        "Intervention",
        "Policy",
        "Skip",
        "command",
        "counted",
        "few",
        "format_age",
        "format_time",
        "parse_time",
        "shell_words",
    ]

    def __getattr__(name):
        for model in _MODELS if name[0] != "_" else ():
            if hasattr(module := importlib.import_module(f"tipstaff.model.{model}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'tipstaff.api' has no attribute {name!r}")
