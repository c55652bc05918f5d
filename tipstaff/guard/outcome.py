"""What the guard makes of one event."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from tipstaff.adapters.agents.hooks import HookAnswer
from tipstaff.errors import TipstaffError, describe_crash
from tipstaff.model.wording import printable
from tipstaff.model.work import LEDGER
from tipstaff.store.database import StoreFailure

TOO_SLOW = "time"
"""The subject of the fault when no answer came, and no server is there to blame."""


class Outcome(Struct):
    answer: HookAnswer = field(default_factory=HookAnswer)
    faults: dict[str, str] = {}
    """For the person, who hears of each subject once a session."""

    def add_fault(self, subject: str, cause: str) -> None:
        self.faults.setdefault(subject, printable(cause))

    @contextmanager
    def surviving(self, subject: str) -> Iterator[None]:
        """One part that fails must not take a stop with it."""
        try:
            yield
        except Exception as error:
            self.add_fault(LEDGER if isinstance(error, StoreFailure) else subject, _cause_of(error))


Send = Callable[[Outcome, bool], bool]
"""Takes the outcome so far, and whether the agent need not wait for more. False if it has stopped waiting."""


def _cause_of(error: Exception) -> str:
    if isinstance(error, TipstaffError):
        return error.message
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"crashed: {describe_crash(error)}"
