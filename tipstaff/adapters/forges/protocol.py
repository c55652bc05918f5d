"""What tipstaff needs of a forge, in the model's own types. A new kind of forge provides this."""

from collections.abc import Iterator
from typing import Protocol

from tipstaff.adapters.forges.shapes import Comment
from tipstaff.adapters.forges.site import Site
from tipstaff.errors import Unavailable
from tipstaff.model.work import PullRequest, Task

Failures = list[Unavailable]
"""Why a read is not whole. What could be read is still given."""


class Forge(Protocol):
    site: Site
    read_dependencies: bool
    """Whether the last listing gave each task what blocks it."""

    def listing(self, with_issues: bool) -> tuple[list[PullRequest], list[Task], Failures]:
        """Lists the open and the merged pull requests, and the issues as tasks."""

    def closed_pulls(self) -> list[PullRequest]:
        """Gives those of the last listing that were closed without a merge."""

    def add_details(self, pulls: list[PullRequest]) -> Failures:
        """Fills in the reviews, checks and pushes of pull requests from the listing."""

    def pull_request(self, number: int) -> PullRequest | None:
        """Reads a pull request as it is this moment, with its details."""

    def checks(self, commit: str) -> bool | None:
        """Tells whether a commit's checks passed, or gives None if it has none or they have not ended."""

    def try_merges(self, pulls: list[PullRequest]) -> dict[int, bool]:
        """Tells, by number, whether each head merges cleanly into its base, as far as it knows."""

    def head_reference(self, number: int) -> str:
        """Names the git reference under which it keeps a pull request's commits."""

    def issue_text(self, task: Task) -> str: ...

    def state(self, number: int) -> str: ...

    def set_state(self, number: int, state: str) -> None: ...

    def comments(self, number: int) -> list[str]: ...

    def comment_rows(self, number: int) -> Iterator[Comment]: ...

    def comment(self, number: int, body: str) -> str:
        """Adds a comment, and gives its author's login if the answer shows one."""

    def edit_comment(self, comment_id: int, body: str) -> None: ...

    def delete_comment(self, comment_id: int) -> None: ...

    def wait_to_write(self) -> None:
        """Waits out the gap between writes, so that the next can follow its read at once."""

    def own_login(self) -> str:
        """Gives the token's user, or nothing if the token may not ask."""

    def require_writable(self, is_user: bool) -> None:
        """Raises `Unavailable` if the repository shows that the token cannot set a status."""

    def has_commit(self, commit: str) -> bool: ...

    def pull_summary(self, number: int) -> PullRequest | None:
        """Reads a pull request as it is this moment, without its details."""

    def open_pulls(self) -> list[PullRequest]:
        """Lists the open pull requests, without their details."""

    def status_description(self, commit: str, context: str) -> str:
        """Gives that of the commit's newest status in this context, or nothing."""

    def set_status(self, commit: str, context: str, state: str, description: str) -> str:
        """Sets a commit status, and gives its creator's login if the answer shows one."""
