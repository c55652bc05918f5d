"""A forge of any kind, as a source and as the target of `close_pr` and `reopen_pr`."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from tipstaff.adapters.forges.forge_kinds import GITEA, GITHUB, ForgeKind
from tipstaff.adapters.forges.gitea import Gitea
from tipstaff.adapters.forges.github import GitHub
from tipstaff.adapters.forges.issues import has_file_tracker, issue_spelling
from tipstaff.adapters.forges.plain_text import as_code_block
from tipstaff.adapters.forges.protocol import Failures, Forge
from tipstaff.adapters.forges.site import SOURCE, Site
from tipstaff.adapters.source import Reading
from tipstaff.git.fetching import Origin
from tipstaff.model.finding import Finding
from tipstaff.model.work import PullRequest, Task, Vouches
from tipstaff.system.http.listing import summarise_failures
from tipstaff.workspace.context import Context

FORGES: dict[ForgeKind, Callable[[Context, Site], Forge]] = {GITHUB: GitHub, GITEA: Gitea}
_CLOSING = "tipstaff is closing this pull request."
_REOPENING = "tipstaff is reopening this pull request."
_LONGEST_COMMENT = 4000


class ForgeSource:
    name = SOURCE

    def __init__(self, context: Context, site: Site) -> None:
        self._context = context
        self._forge = FORGES[site.kind](context, site)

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
        reading.closed_pulls = self._forge.closed_pulls()
        reading.vouches = Vouches(
            reviews=False, done_means_landed=False, dependencies=self._forge.read_dependencies
        )
        reading.as_of = datetime.now(UTC)
        self._report(reading, failures)
        reading.add_details = lambda pulls: self._add_details(reading, pulls)
        return reading

    def _add_details(self, reading: Reading, pulls: list[PullRequest]) -> None:
        """Reads them. Those with no task only get advice, so a token that may not read them fails no run."""
        failures = self._forge.add_details(pulls)
        if any(pull.task for pull in pulls):
            self._report(reading, failures)
        elif failures:
            self._context.note(
                Finding(
                    level="SKIP",
                    category="sources",
                    kind="pull_requests_unread",
                    subject=self.name,
                    message=f"some pull requests with no task are not judged: {failures[0].message}",
                    fix=failures[0].fix,
                )
            )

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

    def try_merges(self, pulls: list[PullRequest]) -> dict[int, bool]:
        return self._forge.try_merges(pulls)

    def checks(self, commit: str) -> bool | None:
        return self._forge.checks(commit)

    def close_pr(self, number: int, comment: str) -> bool:
        return self._change(number, "open", "closed", _CLOSING, comment)

    def reopen_pr(self, number: int, comment: str) -> bool:
        return self._change(number, "closed", "open", _REOPENING, comment)

    def _change(self, number: int, before: str, after: str, heading: str, text: str) -> bool:
        if self._forge.state(number) != before:
            return False
        # The comment goes first, so that no crash can leave a close without its reason.
        if not _is_last_comment(heading, self._forge.comments(number)):
            self._forge.comment(number, f"{heading}\n\n{as_code_block(text[:_LONGEST_COMMENT])}")
        self._forge.set_state(number, after)
        return True


def _is_last_comment(heading: str, comments: Iterable[str]) -> bool:
    """Tells whether our last comment was this one, as after a crash before the change."""
    ours = [comment for comment in comments if comment.startswith((_CLOSING, _REOPENING))]
    return bool(ours) and ours[-1].startswith(heading)
