"""Where the commits of pull requests are: in this clone, or fetched from the forge into the cache."""

import os
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tipstaff.adapters.source import HostsCommits
from tipstaff.errors import Unavailable
from tipstaff.formats.private import tighten_tree
from tipstaff.git.commits import ask_about, present
from tipstaff.git.fetching import fetch, is_whole
from tipstaff.git.references import LOCAL, Reference, branch_references
from tipstaff.git.reflogs import Tip
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_tips import tips_of
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context

_RECENT_SECONDS = 600


class Place(Struct, frozen=True):
    """A pull request's commits. With no `head` they cannot be had."""

    git_dir: str
    base: str = ""
    head: Tip | None = None
    obstacle: str = ""
    """Why not. Empty if this clone does not even know of the branch."""
    stale: str = ""
    """Why `base` may be behind the forge's, so that a revert there could be missed."""


def locate(context: Context, pulls: Sequence[PullRequest], urgent: bool = True) -> dict[int, Place]:
    """As things are this moment; unless it is `urgent`, as they were a few minutes ago will do."""
    sources = {state.name: state.source for state in read_sources(context)}
    places: dict[int, Place] = {}
    for name in {pull.source for pull in pulls}:
        own, source = [pull for pull in pulls if pull.source == name], sources.get(name)
        if isinstance(source, HostsCommits):
            places |= _on_forge(context, source, own, urgent)
        else:
            places |= _in_clone(context, own)
    return places


def _in_clone(context: Context, pulls: list[PullRequest]) -> Iterator[tuple[int, Place]]:
    git_dir = context.repo.common_dir
    known, held = branch_references(git_dir), _held(git_dir, pulls)
    for pull in pulls:
        copies = [] if pull.fork else known.get(pull.branch, [])
        tips = list(tips_of(context, copies)[0]) if copies else []
        if pull.head in held:
            tips = [tip for tip in tips if tip.commit == pull.head] or [Tip(pull.head)]
        elif pull.head and tips:
            yield pull.number, Place(git_dir, obstacle=f"this clone lacks the last commit of {pull.branch}")
            continue
        if len(tips) > 1:
            ahead = ask_about(git_dir, "merge-base", "--independent", *(tip.commit for tip in tips)).decode()
            tips = [tip for tip in tips if tip.commit in ahead]
        base = _base(known.get(pull.base, []), "origin")
        if len(tips) > 1:
            yield pull.number, Place(git_dir, base, obstacle=f"{pull.branch} differs here and on a remote")
        elif tips and not base:
            yield pull.number, Place(git_dir, obstacle=f"this clone lacks the branch {pull.base}")
        else:
            yield pull.number, Place(git_dir, base, tips[0] if tips else None)


def _on_forge(
    context: Context, forge: HostsCommits, pulls: list[PullRequest], urgent: bool
) -> Iterator[tuple[int, Place]]:
    git_dir = os.path.join(context.repo.common_dir, "tipstaff-cache", "commits.git")
    failure = _fetch(context, forge, pulls, git_dir, urgent)
    git_dir = context.repo.common_dir if failure else git_dir
    known, held = branch_references(git_dir), _held(git_dir, pulls)
    for pull in pulls:
        base = _base(known.get(pull.base, []), context.policy["sources.forge.remote"])
        if base and pull.head in held:
            # The forge's record of a push shows that it had commits, should they be in the base by now.
            head = Tip(pull.head, (pull.head,) if pull.pushed_at or pull.merged_at else ())
            is_behind = failure and pull.base_commit and not _contains(git_dir, base, pull.base_commit)
            yield pull.number, Place(git_dir, base, head, stale=failure if is_behind else "")
        else:
            yield pull.number, Place(git_dir, base, obstacle=failure or "the forge did not give its commits")


def _fetch(
    context: Context, forge: HostsCommits, pulls: list[PullRequest], git_dir: str, urgent: bool
) -> str:
    """Why the commits could not be fetched, or nothing."""
    if not (urgent or is_whole(context.repo)):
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


def _held(git_dir: str, pulls: list[PullRequest]) -> set[str]:
    heads = {pull.head for pull in pulls if _is_id(pull.head)}
    return present(git_dir, heads) if heads else set()


def _is_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _contains(git_dir: str, tip: str, commit: str) -> bool:
    return (
        _is_id(commit)
        and bool(present(git_dir, [commit]))
        and not ask_about(git_dir, "rev-list", "--max-count=1", commit, f"^{tip}")
    )


def _base(copies: list[Reference], remote: str) -> str:
    """A pull request is about the remote's branch, whatever has been merged here and not pushed."""
    return min(copies, key=lambda copy: copy.remote != remote).commit if copies else ""
