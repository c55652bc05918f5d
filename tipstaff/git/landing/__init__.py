"""The search through a base's history for what has landed.

`base.py` is the way in. It reads the `history` once, and runs one `search` for each tip, which asks:

- `forks`: which commits are the tip's own, and where they left the base;
- `arrivals`: when the base came to hold a change;
- `progress`: up to which commit the branch has landed;
- `replaced_versions`: whether the base got a version that the branch later replaced;
- `later_history`: whether the work still stands, or a commit reverted it by name or in effect (`losses`).

`revalidation` picks the cached `results` that new commits leave valid. `rivals` compares two changes.

The *line* is the base's chain of first parents. A *position* is a commit's place in the order in which
commits became part of the base. An *arrival* is the first commit of the line that holds a change.

`git/last_check.py` is a second guard, and must share no code with this package.
"""
