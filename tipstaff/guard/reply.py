"""What the guard sends back for one event: its answer, and the faults that kept it from checking all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from tipstaff.adapters.agents.hooks import HookAnswer
from tipstaff.errors import TipstaffError, describe_crash
from tipstaff.formats.files import user_cache_folder
from tipstaff.model.wording import printable
from tipstaff.model.work import LEDGER
from tipstaff.store.database import StoreFailure
from tipstaff.workspace.stamps import cache_name

Faults = dict[str, str]
"""The first cause for each subject. The person hears of each subject once a session."""

TOO_SLOW = "time"
"""The subject of the fault when no answer came, and no server is there to blame."""
HEARS_CALLS = "hears calls"
"""Marks a session with `verify.on_stop` in which a hook has announced a call."""
TESTS_TURNS = "verify.on_stop"
"""The subject of the mark which says that a session's turns are tested, for when no answer comes."""


class Reply(Struct):
    answer: HookAnswer = field(default_factory=HookAnswer)
    faults: Faults = {}
    concerns_tests: bool = False
    """Whether `verify.on_stop` has something to do at this event."""
    is_halted: bool = False
    """Whether the work is stopped, held or over budget."""


class TestedTurn(Struct, frozen=True):
    """What came of the tests at the end of a turn, when the guard is asked again after them."""

    __test__ = False

    is_sent_back: bool = False
    is_left_failing: bool = False
    """Whether the agent's own failure stands, and it is sent back no more."""
    settles_claims: bool = False
    """Whether nothing is left to say of a claim that the tests pass."""


Send = Callable[[Reply, bool], bool]
"""Takes a reply, and whether the agent need not wait for another. False if it has stopped waiting."""


def session_mark(*subject: str) -> str | None:
    """Gives the path of a mark. The marks lie outside the repository, which may be what is at fault."""
    folder = user_cache_folder()
    return folder and os.path.join(folder, cache_name("said", *subject))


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
