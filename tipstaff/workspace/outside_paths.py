"""A tracker's path that leaves this clone's worktrees, by any route, needs trust."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tipstaff.errors import Refused, Skip, TipstaffError
from tipstaff.formats.files import is_at_or_below
from tipstaff.formats.text import comparable
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import resolve


@Record
def _places_to_approve(context: Context) -> list[tuple[str, str]] | None:
    """Gives None, unless `tipstaff trust` provides a list. Places are then added to it, and not refused."""
    return None


def require_trusted_paths(context: Context, source: str, paths: Iterable[str]) -> None:
    """Refuses the files and folders of a tracker if they lead out of the clone without trust."""
    name = f"sources.{source}.path"
    places = [
        comparable(place)
        for place in _places_outside(context, paths)
        if not _is_operators_choice(context, name, place)
    ]
    if (approving := _places_to_approve(context)) is not None:
        approving += [(name, place) for place in places]
    elif untrusted := [place for place in places if not context.trust.covers(name, place)]:
        raise Refused(
            f"the tracker {source} leads out of this clone, to {few(untrusted)}, which is not trusted",
            fix="if that belongs to this project: tipstaff trust",
        )


def outside_approvals(context: Context) -> list[tuple[str, str]]:
    """Lists each tracker's policy key, with each place outside the clone that it leads to."""
    found: list[tuple[str, str]] = []
    looking = context.variant("local", provided={_places_to_approve: found})
    for spec in looking.sources:
        is_tracker = spec.holds == "work" and spec.reach != "network" and spec.optional
        if is_tracker and looking.policy.get(f"sources.{spec.name}.enabled") is not False:
            with suppress(Skip, TipstaffError):
                resolve(spec.detect)(looking)
    return list(dict.fromkeys(found))


def _places_outside(context: Context, paths: Iterable[str]) -> Iterator[str]:
    repo = context.repo
    pending = [repo.path(path) for path in paths if path and "\0" not in path]
    seen = set()
    while pending:
        place = os.path.realpath(pending.pop())
        if place in seen:
            continue
        seen.add(place)
        # The first test spares an ordinary hook a call to git.
        if is_at_or_below(place, repo.root) or any(is_at_or_below(place, root) for root in repo.worktrees):
            if place != repo.root:
                pending += _links_below(place)
        elif os.path.exists(place):
            yield place


def _links_below(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield entry.path
            elif entry.is_dir():
                yield from _links_below(entry.path)


def _is_operators_choice(context: Context, key: str, place: str) -> bool:
    """Tells whether a `--policy` file outside the work tree names the place, which then needs no trust."""
    if not (context.policy_is_operators and context.policy.declares(key)):
        return False
    named = os.path.expanduser(context.policy[key])
    from_root = os.path.normpath(context.repo.path(named))
    return not is_at_or_below(from_root, context.repo.root) and is_at_or_below(
        place, os.path.realpath(from_root)
    )
