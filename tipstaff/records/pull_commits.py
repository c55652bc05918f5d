"""Where the commits of pull requests are: in this clone, or fetched from the forge into the cache."""

import os
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tipstaff.adapters.source import HostsCommits
from tipstaff.errors import Unavailable
from tipstaff.formats.files import tighten_tree
from tipstaff.git.commits import existing_commits, git_output, independent
from tipstaff.git.fetching import fetch, is_complete_clone
from tipstaff.git.references import LOCAL, GitRef, branch_references
from tipstaff.git.reflogs import Tip
from tipstaff.model.work import PullRequest
from tipstaff.records.branches import tips_of
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context

_RECENT_SECONDS = 600


class PullLocation(Struct, frozen=True):
    """A pull request's commits. With no `head` they cannot be had."""

    git_dir: str
    base: str = ""
    head: Tip | None = None
    obstacle: str = ""
    """Why not. Empty if this clone does not even know of the branch."""
    stale: str = ""
    """Why `base` may be behind the forge's, so that a revert there could be missed."""

    def failure(self, pull: PullRequest) -> Unavailable:
        """Words the error for a command that cannot do without the commits."""
        cause = self.obstacle or f"this clone lacks {pull.branch}"
        return Unavailable(f"the commits of {pull.subject} cannot be had: {cause}", fix="git fetch")


def locate_pulls(
    context: Context, pulls: Sequence[PullRequest], urgent: bool = True
) -> dict[int, PullLocation]:
    """Finds their commits as they are now. Unless it is `urgent`, a fetch of a few minutes ago will do."""
    forges = _forges(context)
    locations: dict[int, PullLocation] = {}
    for name in {pull.source for pull in pulls}:
        own = [pull for pull in pulls if pull.source == name]
        locations |= (
            _on_forge(context, forges[name], own, urgent) if name in forges else _in_clone(context, own)
        )
    return locations


def locate_as_fetched(context: Context, pulls: Sequence[PullRequest]) -> dict[int, PullLocation]:
    """Finds those whose commits this clone has, with their bases as they were last fetched."""
    if not pulls:
        return {}
    git_dir, forges = context.repo.common_dir, _forges(context)
    locations = dict(_in_clone(context, [pull for pull in pulls if pull.source not in forges]))
    hosted = [pull for pull in pulls if pull.source in forges]
    known, held = branch_references(git_dir), _heads_present(git_dir, hosted)
    for pull in hosted:
        base = _base_commit(known.get(pull.base, []), context.policy["sources.forge.remote"])
        if base and pull.head in held:
            locations[pull.number] = PullLocation(git_dir, base, Tip(pull.head))
    return locations


def branches_to_fetch(context: Context, pulls: Sequence[PullRequest]) -> set[str]:
    """Names the branches that `locate_pulls` looks for in this clone, where they are as last fetched."""
    forges = _forges(context)
    own = [pull for pull in pulls if pull.source not in forges and pull.state == "open"]
    return {pull.branch for pull in own if not pull.fork} | {pull.base for pull in own if pull.base}


def _forges(context: Context) -> dict[str, HostsCommits]:
    sources: dict[str, object] = {state.name: state.source for state in read_sources(context)}
    return {name: source for name, source in sources.items() if isinstance(source, HostsCommits)}


def _in_clone(context: Context, pulls: list[PullRequest]) -> Iterator[tuple[int, PullLocation]]:
    git_dir = context.repo.common_dir
    known, held = branch_references(git_dir), _heads_present(git_dir, pulls)
    for pull in pulls:
        copies = [] if pull.fork else known.get(pull.branch, [])
        tips = list(tips_of(context, copies)[0]) if copies else []
        base = _base_commit(known.get(pull.base, []), context.repo.remote)
        try:
            head = _present_head(git_dir, pull, tips, pull.head in held)
        except Unavailable as error:
            yield pull.number, PullLocation(git_dir, base, obstacle=error.message)
            continue
        if head and not base:
            yield pull.number, PullLocation(git_dir, obstacle=f"this clone lacks the branch {pull.base}")
        else:
            yield pull.number, PullLocation(git_dir, base, head)


def _present_head(git_dir: str, pull: PullRequest, tips: list[Tip], has_head: bool) -> Tip | None:
    """Picks the newest tip of its branch. A ledger's `head` is only as new as its last event."""
    if has_head and (pull.state == "merged" or not tips):
        return next((tip for tip in tips if tip.commit == pull.head), Tip(pull.head))
    if not tips:
        return None
    if pull.head and not has_head:
        raise Unavailable(f"this clone lacks the last commit of {pull.branch}")
    if len(tips) > 1:
        ahead = independent(git_dir, (tip.commit for tip in tips))
        tips = [tip for tip in tips if tip.commit in ahead]
    if len(tips) > 1:
        raise Unavailable(f"{pull.branch} differs here and on a remote")
    if pull.head not in ("", tips[0].commit) and not _contains(git_dir, tips[0].commit, pull.head):
        raise Unavailable(f"{pull.branch} does not have {pull.head[:8]}, which is recorded as its head")
    return tips[0]


def _on_forge(
    context: Context, forge: HostsCommits, pulls: list[PullRequest], urgent: bool
) -> Iterator[tuple[int, PullLocation]]:
    git_dir = os.path.join(context.repo.common_dir, "tipstaff-cache", "commits.git")
    failure = _fetch(context, forge, pulls, git_dir, urgent)
    git_dir = context.repo.common_dir if failure else git_dir
    known, held = branch_references(git_dir), _heads_present(git_dir, pulls)
    fetched = {} if failure else _fetched_heads(git_dir, forge, pulls)
    for pull in pulls:
        base = _base_commit(known.get(pull.base, []), context.policy["sources.forge.remote"])
        if pull.state == "open" and fetched.get(pull.number, pull.head) != pull.head:
            yield (
                pull.number,
                PullLocation(git_dir, base, obstacle=f"{pull.subject} has changed since it was read"),
            )
        elif base and pull.head in held:
            # The forge's record of a push shows that it had commits, should they be in the base by now.
            head = Tip(pull.head, (pull.head,) if pull.pushed_at or pull.merged_at else ())
            is_behind = failure and pull.base_commit and not _contains(git_dir, base, pull.base_commit)
            yield pull.number, PullLocation(git_dir, base, head, stale=failure if is_behind else "")
        else:
            yield (
                pull.number,
                PullLocation(git_dir, base, obstacle=failure or "the forge did not give its commits"),
            )


def _fetched_heads(git_dir: str, forge: HostsCommits, pulls: list[PullRequest]) -> dict[int, str]:
    """Gives the heads that git fetched. A push may have come after the forge's API named them."""
    numbers = {forge.head_reference(pull.number): pull.number for pull in pulls}
    listing = os.fsdecode(git_output(git_dir, "for-each-ref", "--format=%(refname) %(objectname)"))
    rows = (row.partition(" ") for row in listing.split("\n"))
    return {numbers[name]: commit for name, _, commit in rows if name in numbers}


def _fetch(
    context: Context, forge: HostsCommits, pulls: list[PullRequest], git_dir: str, urgent: bool
) -> str:
    """Fetches the commits from the forge, and says why if that failed."""
    if not (urgent or is_complete_clone(context.repo)):
        # Such a clone can lend no history, so the fetch would be a large one.
        return "this clone is shallow or partial"
    origin = forge.origin()
    key = " ".join([origin.address.url, *(f"{pull.head} {pull.base} {pull.base_commit}" for pull in pulls)])
    at, failure = context.cache.load("last-fetch", tuple[float, str], key) or (0, "")
    if urgent or not 0 <= time.time() - at < _RECENT_SECONDS or not (failure or os.path.exists(git_dir)):
        wanted = {LOCAL + pull.base for pull in pulls} | {forge.head_reference(it.number) for it in pulls}
        try:
            fetch(
                context.repo,
                git_dir,
                origin,
                sorted(wanted),
                context.policy["sources.command_timeout_seconds"],
            )
            failure = ""
        except Unavailable as error:
            failure = f"the forge's commits could not be fetched ({error.message})"
        # Git makes its files by the umask.
        tighten_tree(git_dir)
        context.cache.save("last-fetch", (time.time(), failure), key)
    return failure


def _heads_present(git_dir: str, pulls: list[PullRequest]) -> set[str]:
    heads = {pull.head for pull in pulls if _is_id(pull.head)}
    return existing_commits(git_dir, heads) if heads else set()


def _is_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _contains(git_dir: str, tip: str, commit: str) -> bool:
    return (
        _is_id(commit)
        and bool(existing_commits(git_dir, [commit]))
        and not git_output(git_dir, "rev-list", "--max-count=1", commit, f"^{tip}")
    )


def _base_commit(copies: list[GitRef], remote: str) -> str:
    """Picks the remote's copy of a base, since a pull request knows nothing of what is not pushed."""
    return min(copies, key=lambda copy: copy.remote != remote).commit if copies else ""
