"""What a validator returns."""

from typing import Any, Literal

from msgspec import Struct

Level = Literal["ERROR", "FAIL", "DRIFT", "WARN", "INFO", "SKIP", "OK"]
LEVELS: tuple[Level, ...] = ("ERROR", "FAIL", "DRIFT", "WARN", "INFO", "SKIP", "OK")
VIOLATIONS: tuple[Level, ...] = ("FAIL", "DRIFT", "WARN")

VERB_NAMES = (
    "stop_task",
    "start_task",
    "hold_agent",
    "resume_agent",
    "pause_fleet",
    "resume_fleet",
    "redeploy",
    "close_pr",
    "reopen_pr",
    "complete_task",
    "reopen_task",
)
FLEET = "fleet"
"""The target of `pause_fleet`, `resume_fleet` and `redeploy`."""


class Intervention(Struct, frozen=True):
    """Something that `act` may do about a finding, if the rule lists the verb under `may`."""

    verb: str
    target: str


class Finding(Struct, kw_only=True):
    kind: str
    subject: str
    message: str
    fix: str = ""
    reproduce: str = ""
    """Left empty, it is the command that runs this rule."""
    evidence: dict[str, Any] = {}
    title: str = ""
    """Of the task or pull request."""
    paths: tuple[str, ...] = ()
    """The files that it is about. A waiver covers only those that it was given for."""
    line: int | None = None
    """In the first of `paths`."""
    parts: tuple[str, ...] = ()
    """What it is made of, where paths cannot tell: a file's broken lines, a cycle's tasks.
    In a hook, a finding with a new part counts as brought in."""
    licenses: tuple[Intervention, ...] = ()
    cost: int = 0
    """Tokens at stake. Costlier findings are shown, and acted on, first."""
    symptom: bool = False
    """Where several findings license one action, `act` puts it down to one that is no mere symptom."""
    stands_for: tuple[tuple[str, str], ...] = ()
    """The kind and subject of each finding that would say the same again. Those are left out of its run."""
    yields_to: tuple[tuple[str, str], ...] = ()
    """The same for each finding that says it better. In a run with one of those, this one is left out."""
    level: Level | None = None
    """Left out, it follows the rule's class. INFO is no violation, and WARN never blocks."""
    category: str = ""
    """Left out, it is the rule's."""

    # The engine fills in the rest.
    rule: str = ""
    fingerprint: str = ""
    exit_code: int = 0
    waiver: dict[str, str] | None = None
