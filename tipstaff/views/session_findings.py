"""All the trouble that a session holds, whatever its age and whichever rules are turned on."""

from collections.abc import Callable, Iterable
from functools import cache

from tipstaff.engine.validators import load_installed
from tipstaff.model.finding import Finding
from tipstaff.model.session import Session

_VALIDATORS = ("session_loop", "false_success_claim", "hook_bypassed")


def findings_in(session: Session) -> list[Finding]:
    """Gives what each built-in validator of sessions finds in its `review`, mended loops included."""
    return [finding for review in _reviews() for finding in review(session)]


@cache
def _reviews() -> list[Callable[[Session], Iterable[Finding]]]:
    return [load_installed(f"validators/sessions/{name}.py").review for name in _VALIDATORS]
