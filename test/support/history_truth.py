"""Says what is true of a branch in a random history, from the record of what happened and from git."""

from dataclasses import dataclass, replace

from support.marked_files import facts, is_sound, paths_by_name


@dataclass
class Truth:
    kind: str
    """`landed`, `unlanded`, `partly landed`, `taken out`, or `ambiguous` with a reason."""
    not_landed: str = ""
    """Why it must not be called landed, if it must not."""
    remainder: frozenset[str] | None = None
    """Without merges. None if there is more than one fair answer."""
    not_closed: str = ""
    """Why its pull request must stay open, even if it may be called landed."""


def truth_of(history, work):
    truth = _truth_of_landing(history, work)
    if not truth.not_landed and _merge_changes_trunk(history, work):
        kind = "ambiguous: merging it would add a renamed or removed file again"
        return Truth(kind, not_closed="merging it is clean, and changes the trunk")
    return replace(truth, not_closed=truth.not_landed)


def _merge_changes_trunk(history, work):
    return history.store.merge(history.head, work.tip) not in (None, history.store.trees[history.head])


def _truth_of_landing(history, work):
    pending = history.pending(work.tip)
    fate = _fate_of_landings(history, work)
    not_landed = _why_not_landed(history, work, fate)
    if fate == "unclear":
        return Truth("ambiguous: other work removed or restored its lines", not_landed)
    if work.in_pieces:
        return Truth("ambiguous: no state of the trunk held all that landed", not_landed)
    if pending and fate == "taken out":
        return Truth("ambiguous: taken out, with commits since", not_landed)
    if pending:
        return _with_remainder(history, work, not_landed)
    if not history.net(history.own(work.tip)):
        return Truth("ambiguous: its commits change nothing", not_landed)
    if fate == "taken out":
        return Truth("taken out", not_landed)
    if not_landed:
        return Truth("ambiguous: it landed, but merging it again changes something", not_landed)
    return Truth("landed", remainder=frozenset())


def _with_remainder(history, work, not_landed):
    own, pending = history.own(work.tip), history.pending(work.tip)
    if list(own[-len(pending) :]) != pending:
        return Truth("ambiguous: a branch that it merged has landed without it", not_landed)
    # The trunk may have come by the next commits in some other way, or they may cancel out.
    points = [point for point in work.points if history.pending(point)]
    runs = [history.pending(point) for point in points] + [pending[: n + 1] for n in range(len(pending))]
    merged = [history.pending(commit) for commit in pending]
    if not all(_never_arrived(history, work, commits) for commits in runs + merged):
        return Truth("ambiguous: some commits since add nothing to the trunk", not_landed)
    return Truth("unlanded" if len(pending) == len(own) else "partly landed", not_landed, frozenset(pending))


def _why_not_landed(history, work, fate):
    store, pending = history.store, history.pending(work.tip)
    if _never_arrived(history, work, pending):
        return "some of its last state never reached the trunk"
    if fate == "taken out":
        return "some of it was taken back"
    # After a squash, git adds a file again that other work has since renamed or removed.
    is_readded = fate == "unclear" or not is_sound(store.merge(history.head, work.tip))
    if _merge_changes_trunk(history, work) and not is_readded:
        return "merging it is clean, and changes the trunk"
    is_held = (store.merge(it.id, work.tip) == store.trees[it.id] for it in reversed(history.trunk))
    if pending and not work.carried and not any(is_held):
        return "merging it changes every state of the trunk, or conflicts"
    return ""


def _never_arrived(history, work, commits):
    """Tell whether these commits do something that the trunk has lacked ever since the last landing."""
    true = facts(history.store.trees[history.head])
    return any(
        (fact in true) != wanted and all(it.change.get(fact) != wanted for it in history.trunk[work.since :])
        for fact, wanted in history.net(commits).items()
    )


def _fate_of_landings(history, work):
    """Return `kept`, `taken out` or `unclear`, for all that a branch has landed."""
    changed_since = history.net(history.pending(work.tip))
    fates = {
        # The branch may itself have dropped what the trunk took out.
        "unclear" if fate != "kept" and fact in changed_since else fate
        for fact, wanted in work.landed.items()
        for fate in [_fate(history, work, fact, wanted)]
    }
    if "taken out" in fates:
        return "taken out"
    reverted = {fact for it in history.trunk if it.reverts and work.name in it.owners for fact in it.change}
    is_unclear = (
        "unclear" in fates
        or work.lost_on_the_way - history.rewritten
        or (work.lost_on_the_way and reverted)
        or (reverted & history.touched(work)) - work.landed.keys()
    )
    return "unclear" if is_unclear else "kept"


def _fate(history, work, fact, wanted):
    changes = [commit for commit in history.trunk if fact in commit.change]
    if not changes:
        return "kept"
    last = changes[-1]
    is_its_own = work.name in last.owners
    if last.change[fact] == wanted:
        return "kept" if is_its_own or not any(commit.reverts for commit in changes) else "unclear"
    if is_its_own and last.reverts % 2:
        return "unclear" if _removed_by_other_work(history, work, fact[0]) else "taken out"
    # The trunk's own commits only ever rewrite and rename.
    return "unclear" if last.owners else "kept"


def _removed_by_other_work(history, work, name):
    last = [commit for commit in history.trunk if any(fact[0] == name for fact in commit.change)][-1]
    return work.name not in last.owners and name not in paths_by_name(history.store.trees[history.head])
