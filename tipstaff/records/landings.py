"""Whether tips have landed on a base. Answers are kept until a commit bears on them."""

import os
from collections.abc import Collection
from contextlib import suppress

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.git.answers import Answer, Ask
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit, Landing
from tipstaff.workspace.context import Context


class Landings(Struct):
    of: dict[Tip, Landing] = {}
    commits: dict[str, Commit] = {}
    """Every commit that those name as their own."""


class _Searched(Struct):
    """What the last search found."""

    base: str = ""
    tips: frozenset[Tip] = frozenset()
    commits: dict[str, Commit] = {}
    answers: dict[Ask, Answer] = {}


def landings_on(
    context: Context, name: str, base: str, tips: Collection[Tip], ignored: tuple[str, ...] = ()
) -> Landings:
    """Answers for all the tips of one base, whose `name` tells it from others in the cache."""
    if not tips:
        return Landings()
    entry = f"landings/{quick_digest(os.fsencode(' '.join([name, *ignored])))}"
    stamp = objects_stamp(context)
    last = context.cache.load(entry, _Searched, stamp) or _Searched()
    if (last.base, last.tips) != (base, frozenset(tips)):
        try:
            last = _search(context.repo.common_dir, base, tips, ignored, last)
        except Unavailable as error:
            return Landings(dict.fromkeys(tips, Landing("unknown", error.message)))
        context.cache.save(entry, last, stamp)
    # A second question about a tip comes after the first, and has the last word.
    return Landings({ask.tip: answer.landing for ask, answer in last.answers.items()}, last.commits)


def objects_stamp(context: Context) -> str:
    """Changes when a shallow or a partial clone gains history, which can settle an `unknown`."""
    packs = []
    with suppress(OSError):
        packs = os.listdir(os.path.join(context.repo.common_dir, "objects", "pack"))
    return " ".join(
        [*context.repo.shallow_commits(), *sorted(it for it in packs if it.endswith(".promisor"))]
    )


def _search(
    git_dir: str, tip: str, tips: Collection[Tip], ignored: tuple[str, ...], last: _Searched
) -> _Searched:
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.landing import Base
    from tipstaff.git.second_look import still_true

    base = Base(git_dir, tip, ignored)
    base.commits = last.commits
    if last.base == tip:
        base.answers = last.answers
    else:
        with suppress(Unavailable):
            base.answers = still_true(git_dir, base, last.base, last.answers)
    base.landings(tips)
    named = {it: base.commits[it] for answer in base.answers.values() for it in answer.landing.commits}
    return _Searched(tip, frozenset(tips), named, base.answers)
