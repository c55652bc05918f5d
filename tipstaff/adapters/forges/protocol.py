"""What tipstaff needs of a forge, in the model's own types. A new kind of forge provides this."""

from typing import Protocol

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

    def add_details(self, pulls: list[PullRequest]) -> Failures:
        """Fills in the reviews, checks and pushes of pull requests from the listing."""

    def pull_request(self, number: int) -> PullRequest | None:
        """Reads a pull request as it is this moment, with its details."""

    def head_reference(self, number: int) -> str:
        """Names the git reference under which it keeps a pull request's commits."""

    def issue_text(self, task: Task) -> str: ...

    def state(self, number: int) -> str: ...

    def set_state(self, number: int, state: str) -> None: ...

    def comments(self, number: int) -> list[str]: ...

    def comment(self, number: int, body: str) -> None: ...
