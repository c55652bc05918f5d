"""The parts of the API that GitHub and Gitea share, as far as we read them."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

Time = Annotated[datetime, Meta(tz=True)]
Number = Annotated[int, Meta(ge=1, le=2**53)]
State = Literal["open", "closed"]


class User(Struct):
    login: str = ""
    type: str = ""
    """On GitHub, `Bot` for an app."""


class Label(Struct):
    name: str = ""


class Team(Struct):
    slug: str = ""
    name: str = ""


class Repository(Struct):
    id: int | None = None
    full_name: str = ""
    default_merge_style: str = ""
    """Only Gitea gives it."""


class Permissions(Struct):
    push: bool = True


class Features(Struct):
    archived: bool = False
    permissions: Permissions | None = None
    has_pull_requests: bool = True
    mirror: bool = False
    empty: bool = False


class MergeMethods(Struct):
    """What a repository on GitHub allows. A token that may not write is not told."""

    allow_merge_commit: bool = True
    allow_squash_merge: bool = True


class PullEnd(Struct):
    ref: str = ""
    label: str | None = None
    sha: str = ""
    repo: Repository | None = None


class Present(Struct):
    """An object of which only the presence matters."""


class Pull(Struct):
    number: Number
    state: State
    created_at: Time
    head: PullEnd
    base: PullEnd | None = None
    title: str = ""
    body: str | None = None
    draft: bool | None = None
    user: User | None = None
    html_url: str = ""
    updated_at: Time | None = None
    merged_at: Time | None = None
    auto_merge: Present | None = None
    requested_reviewers: list[User | None] | None = None
    requested_teams: list[Team] | None = None
    labels: list[Label] | None = None
    mergeable: bool | None = None
    mergeable_state: str = ""
    """GitHub's listing leaves both out. The state is `unknown` while it tries the merge."""
    node_id: str = ""
    """Its name in GitHub's GraphQL API."""

    def __post_init__(self) -> None:
        if not 1970 <= self.created_at.year < 9000:
            raise ValueError(f"created_at is in the year {self.created_at.year}")


class PullReview(Struct):
    state: str
    id: int = 0
    user: User | None = None
    team: Team | None = None
    commit_id: str | None = None
    submitted_at: Time | None = None
    dismissed: bool = False


class BlockerCounts(Struct):
    blocked_by: int = 0
    total_blocked_by: int = 0


class Issue(Struct):
    number: Number
    state: State
    title: str = ""
    state_reason: str | None = None
    assignee: User | None = None
    assignees: list[User | None] | None = None
    created_at: Time | None = None
    updated_at: Time | None = None
    closed_at: Time | None = None
    pull_request: Present | None = None
    id: int | None = None
    issue_dependencies_summary: BlockerCounts | None = None


class Comment(Struct):
    id: int = 0
    body: str | None = None
    user: User | None = None


def name_of(user: User | None, team: Team | None = None) -> str:
    """Names a user or a team. `ghost` is what both forges call a deleted account."""
    if team:
        return f"team:{team.slug or team.name}"
    return user.login if user and user.login else "ghost"
