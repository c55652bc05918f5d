"""All the trouble that a session holds, whatever its age and whichever rules are turned on."""

from collections.abc import Callable, Iterable
from functools import cache

from tipstaff.engine.validators import load_installed
from tipstaff.model.finding import Finding
from tipstaff.model.session import Session
from tipstaff.model.unknown_logs import UnknownLog

_VALIDATORS = ("session_loop", "false_success_claim", "hook_bypassed")


def findings_in(session: Session) -> list[Finding]:
    """Gives what each built-in validator of sessions finds in its `review`, mended loops included."""
    return [finding for review in _reviews() for finding in review(session)]


def findings_on_unknown(logs: list[UnknownLog]) -> list[Finding]:
    return list(load_installed("validators/sessions/unknown_log_format.py").unknown_log_format(logs))


@cache
def _reviews() -> list[Callable[[Session], Iterable[Finding]]]:
    return [load_installed(f"validators/sessions/{name}.py").review for name in _VALIDATORS]
