"""What the guard sends back for one event: its answer, and the faults that kept it from checking all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from tipstaff.adapters.agents.hooks import HookAnswer
from tipstaff.errors import TipstaffError, describe_crash
from tipstaff.model.wording import printable
from tipstaff.model.work import LEDGER
from tipstaff.store.database import StoreFailure

Faults = dict[str, str]
"""The first cause for each subject. The person hears of each subject once a session."""

TOO_SLOW = "time"
"""The subject of the fault when no answer came, and no server is there to blame."""


class Reply(Struct):
    answer: HookAnswer = field(default_factory=HookAnswer)
    faults: Faults = {}


Send = Callable[[Reply, bool], bool]
"""Takes a reply, and whether the agent need not wait for another. False if it has stopped waiting."""


def add_fault(faults: Faults, subject: str, cause: str) -> None:
    faults.setdefault(subject, printable(cause))


@contextmanager
def surviving(faults: Faults, subject: str) -> Iterator[None]:
    """Turn an exception into a fault, since a part that fails must not take a stop with it."""
    try:
        yield
    except Exception as error:
        add_fault(faults, LEDGER if isinstance(error, StoreFailure) else subject, _cause_of(error))


def _cause_of(error: Exception) -> str:
    if isinstance(error, TipstaffError):
        return error.message
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"crashed: {describe_crash(error)}"
