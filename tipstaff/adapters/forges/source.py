"""A forge of any make, as a source and as the target of `close_pr` and `reopen_pr`."""

from datetime import UTC, datetime

from msgspec.structs import replace

from tipstaff.adapters.forges import comment as comments
from tipstaff.adapters.forges.issues import has_file_tracker, issue_spelling
from tipstaff.adapters.forges.port import Failures, Forge
from tipstaff.adapters.forges.site import SOURCE
from tipstaff.adapters.source import Reading
from tipstaff.git.fetching import Origin
from tipstaff.model.work import PullRequest, Task, Vouches
from tipstaff.system.http.listing import summarise_failures
from tipstaff.workspace.context import Context


class ForgeSource:
    name = SOURCE

    def __init__(self, context: Context, forge: Forge) -> None:
        self._context = context
        self._forge = forge

    def read(self) -> Reading:
        site, settings = self._forge.site, self._context.policy["sources.forge"]
        wanted = settings["issues"]
        reading = Reading(
            tracker=True,
            plain_ids=False,
            fallback_tasks=wanted is not True,
            location=f"{site.web.url}/{site.repository}",
        )
        if wanted is True or (wanted == "auto" and not has_file_tracker(self._context)):
            reading.spelling = issue_spelling(site, settings["branch_pattern"])
        reading.pull_requests, reading.tasks, failures = self._forge.listing(reading.spelling is not None)
        reading.vouches = Vouches(
            reviews=False, done_means_landed=False, dependencies=self._forge.read_dependencies
        )
        reading.as_of = datetime.now(UTC)
        self._report(reading, failures)
        reading.add_details = lambda pulls: self._report(reading, self._forge.add_details(pulls))
        return reading

    def _report(self, reading: Reading, failures: Failures) -> None:
        if failures:
            reading.complete = False
            self._context.note_failure(self.name, summarise_failures(failures))

    def text_of(self, task: Task) -> str:
        return self._forge.issue_text(task)

    def origin(self) -> Origin:
        site = self._forge.site
        return Origin(replace(site.web, path=f"{site.web.path}/{site.repository}.git"), site.token)

    def head_reference(self, number: int) -> str:
        return self._forge.head_reference(number)

    def fetch_pull_request(self, number: int) -> PullRequest | None:
        return self._forge.pull_request(number)

    def close_pr(self, number: int, comment: str) -> bool:
        return self._change(number, "open", "closed", comments.CLOSING, comment)

    def reopen_pr(self, number: int, comment: str) -> bool:
        return self._change(number, "closed", "open", comments.REOPENING, comment)

    def _change(self, number: int, before: str, after: str, heading: str, text: str) -> bool:
        if self._forge.state(number) != before:
            return False
        # The comment goes first, so that no crash can leave a close without its reason.
        if not comments.already_said(heading, self._forge.comments(number)):
            self._forge.comment(number, comments.compose(heading, text))
        self._forge.set_state(number, after)
        return True
