"""Rules out that removed files were renamed, which costs far less than the merge that would show it."""

from collections.abc import Set

from tipstaff.formats.digests import quick_digest
from tipstaff.git.scratch import Scratch

_MOST_REMOVED = 100
_SIMILARITY = "-M45%"
"""A merge wants 50%. The margin is for attributes, which change how line endings count."""


def may_be_renamed(
    scratch: Scratch, removed: Set[str], added: Set[str], remembered: dict[str, list[str]]
) -> bool:
    """Tell whether any of the added blobs is like a removed one. No blob is compared twice."""
    if not (removed and added):
        return False
    if len(removed) > _MOST_REMOVED or not removed.isdisjoint(added):
        return True
    key = quick_digest(" ".join(sorted(removed)).encode())
    like, unlike = remembered.get(f"like {key}", []), remembered.get(f"unlike {key}", [])
    if added.isdisjoint(like) and (new := set(added).difference(unlike)):
        trees = [scratch.write_tree({blob: blob for blob in blobs}) for blobs in (removed, new)]
        listing = scratch.git(
            "diff-tree", _SIMILARITY, "-l0", "--diff-filter=R", "--name-only", *trees, borrow=True
        )
        if found := listing.decode().split():
            like = remembered[f"like {key}"] = like + found
        else:
            remembered[f"unlike {key}"] = [*unlike, *new]
    return not added.isdisjoint(like)
