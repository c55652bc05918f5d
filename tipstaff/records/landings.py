"""Whether tips have landed on the trunk. The answers are kept until the trunk or the tip moves."""

import os
from collections.abc import Collection
from contextlib import suppress

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.commits import ask_about
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit, Landing
from tipstaff.records.history import trunk_tips
from tipstaff.workspace.context import Context

_NO_TRUNK = "there is no trunk to compare it with; name one under `trunk` in the policy"
_BEST_FIRST = ("landed", "empty", "unknown", "unlanded")


class Landings(Struct):
    of: dict[Tip, Landing] = {}
    commits: dict[str, Commit] = {}
    """Every commit that those name as their own."""


def trunk_landings(context: Context, tips: Collection[Tip], ignored: tuple[str, ...] = ()) -> Landings:
    """Changes inside the `ignored` folders need not have landed."""
    git_dir, trunks = context.repo.common_dir, trunk_tips(context)[1]
    if not (tips and trunks):
        return Landings(dict.fromkeys(tips, Landing("unknown", _NO_TRUNK)))
    name, key = (
        "landings-of-code" if ignored else "landings",
        "\0".join([*trunks, *ignored, objects_stamp(context)]),
    )
    stored = context.cache.load(name, Landings, key) or Landings()
    if missing := [tip for tip in tips if tip not in stored.of]:
        found = _compute(git_dir, trunks, missing, ignored)
        stored = Landings(stored.of | found.of, stored.commits | found.commits)
        context.cache.save(name, stored, key)
    return stored


def objects_stamp(context: Context) -> str:
    """Changes when a shallow or a partial clone gains history, which can settle an `unknown`."""
    packs = []
    with suppress(OSError):
        packs = os.listdir(os.path.join(context.repo.common_dir, "objects", "pack"))
    return " ".join(
        [*context.repo.shallow_commits(), *sorted(it for it in packs if it.endswith(".promisor"))]
    )


def _compute(git_dir: str, trunks: list[str], tips: list[Tip], ignored: tuple[str, ...]) -> Landings:
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.landing import Base

    if len(trunks) > 1:
        trunks = ask_about(git_dir, "merge-base", "--independent", *trunks).decode().split()
    answers = []
    commits: dict[str, Commit] = {}
    for trunk in trunks:
        try:
            base = Base(git_dir, trunk)
            answers.append(base.landings(tips, ignored))
            commits |= base.commits
        except Unavailable as error:
            answers.append(dict.fromkeys(tips, Landing("unknown", error.message)))
    return Landings({tip: min((answer[tip] for answer in answers), key=_rank) for tip in tips}, commits)


def _rank(landing: Landing) -> int:
    """Where the local trunk and `origin`'s have diverged, either can land a change, or revert it."""
    return -1 if landing.reverted_by else _BEST_FIRST.index(landing.state)
