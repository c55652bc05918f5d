"""What `work` leaves out of a pull request: earlier checks, and with no task its checks and reviews."""

from datetime import datetime
from typing import NamedTuple

from tipstaff.adapters.source import HostsCommits, PullRequestControl
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.model.events import time_of
from tipstaff.model.work import PullRequest
from tipstaff.records.sources import read_sources
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context


class RecordedCheck(NamedTuple):
    head: str
    """The last one that a `pr.opened` had given. Empty if none had."""
    at: datetime
    passed: bool


def recorded_checks(context: Context, pull: PullRequest) -> list[RecordedCheck]:
    """Lists the `pr.checked` events of one of the ledger's pull requests, oldest first."""
    found, head = [], ""
    for event in run_store(context).events(f"pr/{pull.number}"):
        if event["event"] == "pr.opened":
            head = event.get("head") or head
        elif event["event"] == "pr.checked":
            found.append(RecordedCheck(head, time_of(event), event["passed"]))
    return found


def with_details(context: Context, pull: PullRequest, wanted: str) -> PullRequest:
    """Asks its forge again. A failure leaves it as it was, with a note that what is `wanted` is unknown."""
    source: object = next((it.source for it in read_sources(context) if it.name == pull.source), None)
    if isinstance(source, HostsCommits) and isinstance(source, PullRequestControl):
        try:
            return source.fetch_pull_request(pull.number) or pull
        except TipstaffError as error:
            cause = f"the {wanted} of {pull.subject} are not known: {error.message}"
            context.note_failure(pull.source, Unavailable(cause, fix=error.fix))
    return pull
