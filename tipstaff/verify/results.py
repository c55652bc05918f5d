"""The `verify.result` events in the store."""

from contextlib import suppress

import msgspec

from tipstaff.model.events import Event, time_of
from tipstaff.model.verification import VERIFY_RESULT, VerifyResult
from tipstaff.store.opening import open_store, store_exists
from tipstaff.workspace.context import Context

_NOT_STORED = ("at", "reused")


def read_results(context: Context) -> list[VerifyResult]:
    """Reads every result, oldest first."""
    if not store_exists(context):
        return []
    with open_store(context) as store:
        return results_of(store.named(VERIFY_RESULT))


def results_of(events: list[Event]) -> list[VerifyResult]:
    """Leaves out another program's events of the same name."""
    results = []
    for event in events:
        with suppress(msgspec.ValidationError):
            results.append(msgspec.convert(event | {"at": time_of(event), "reused": False}, VerifyResult))
    return results


def record_result(context: Context, result: VerifyResult) -> None:
    fields = msgspec.to_builtins(result)
    given = {
        name: value for name, value in fields.items() if name not in _NOT_STORED and value not in ((), "")
    }
    with open_store(context, write=True) as store:
        store.record(VERIFY_RESULT, **given)
