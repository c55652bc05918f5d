"""The results of `verify` in the ledger, read once for all the records that need them."""

from tipstaff.model.verification import VERIFY_RESULT, VerifyResult
from tipstaff.records.sources import has_ledger
from tipstaff.store.opening import run_store
from tipstaff.verify.results import results_of
from tipstaff.workspace.context import Context, Record


@Record
def stored_results(context: Context) -> list[VerifyResult]:
    """Lists them oldest first."""
    return results_of(run_store(context).named(VERIFY_RESULT)) if has_ledger(context) else []
