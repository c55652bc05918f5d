"""What the tests say of the very content that is to be judged."""

from collections.abc import Iterable, Sequence

from tipstaff.adapters.source import HostsCommits, PullRequestControl
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.git.log import from_timestamp
from tipstaff.git.repo import Repo
from tipstaff.judge.branch import RedTests
from tipstaff.model.events import Event, time_of
from tipstaff.model.verification import result_for
from tipstaff.model.wording import shell_words
from tipstaff.model.work import LEDGER, PullRequest
from tipstaff.records.sources import read_sources
from tipstaff.store.opening import run_store
from tipstaff.verify.results import read_results
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context


def checked_pulls(
    context: Context, repo: Repo, commit: str, pulls: Iterable[PullRequest]
) -> list[PullRequest]:
    """Keeps the pull requests whose checks have ended, and ran on the content of this commit."""
    fresh = (_with_checks(context, it) for it in pulls)
    return [it for it in fresh if it.checks_passed is not None and _ran_on(context, repo, commit, it)]


def red_checks(checked: Iterable[PullRequest]) -> RedTests | None:
    pull = next((it for it in checked if not it.checks_passed), None)
    step = f"mend what failed{f' in {pull.url}' if pull and pull.url else ''}, push, and once they pass"
    return RedTests(f"the checks of {pull.subject} failed", step) if pull else None


def failed_result(
    context: Context, repo: Repo, commit: str, bases: Sequence[str], again: str
) -> RedTests | None:
    """Finds a failure of `verify` on this content, alone or merged with one of its base's present tips."""
    settings = verify_settings(context)
    if not settings.command or not (tree := _tree_of(repo, commit)):
        return None
    results = read_results(context)
    found = filter(None, (result_for(results, settings, tree, base) for base in (None, *bases)))
    latest = max(found, key=lambda it: it.at, default=None)
    if not latest or latest.passes:
        return None
    return RedTests(f"`{shell_words(*latest.command)}` failed on these files", "mend it, and then", again)


def _with_checks(context: Context, pull: PullRequest) -> PullRequest:
    """Reads a forge's pull request again. Its listing has the checks only of those that belong to a task."""
    source: object = next((it.source for it in read_sources(context) if it.name == pull.source), None)
    if isinstance(source, HostsCommits) and isinstance(source, PullRequestControl):
        try:
            return source.fetch_pull_request(pull.number) or pull
        except TipstaffError as error:
            cause = f"the checks of {pull.subject} are not known: {error.message}"
            context.note_failure(pull.source, Unavailable(cause, fix=error.fix))
    return pull


def _ran_on(context: Context, repo: Repo, commit: str, pull: PullRequest) -> bool:
    head = pull.head
    if pull.source == LEDGER:
        # The ledger keeps a result when a later event moves the head, and may name no head at all.
        *before, check = _events_until_last_check(context, pull)
        if not (heads := [it["head"] for it in before if it["event"] == "pr.opened" and it.get("head")]):
            return from_timestamp(int(repo.output("log", "-1", "--format=%ct", commit))) <= time_of(check)
        head = heads[-1]
    return head in ("", commit) or _tree_of(repo, head) == _tree_of(repo, commit)


def _events_until_last_check(context: Context, pull: PullRequest) -> list[Event]:
    events = run_store(context).events(f"pr/{pull.number}")
    return events[: max(place for place, it in enumerate(events, 1) if it["event"] == "pr.checked")]


def _tree_of(repo: Repo, commit: str) -> str | None:
    return repo.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{tree}}")
