"""The files and lines that come along with a change, and say little about what it is."""

import re

_BY_PRODUCT = re.compile(
    r"(?i)(.*/)?((change(log|s)|history|news|release.?notes)(\.(md|rst|txt))?|.*[.-]lock(\.\w+|b)?|go\.sum"
    r"|(\.changeset|changelog\.d|newsfragments)/.*)"
)
_SUPPORTING = re.compile(r"(?i)(^|[/_.-])(tests?|specs?)([/_.-]|$)|(^|/)dist/|\.(min\.\w+|snap|md|rst)$")
_INCIDENTAL = re.compile(rb"(?i)\s*((import|use|using|#include)\b|from \S+ import|[\W_]*version[\W_]*[:=])")


def is_by_product(path: str) -> bool:
    """Tells whether it is a change log, a note for one, or a lock file."""
    return bool(_BY_PRODUCT.fullmatch(path))


def is_supporting(path: str) -> bool:
    """Tells whether it is a test, a document or a built file, which follows the code."""
    return bool(_SUPPORTING.search(path))


def is_incidental(line: bytes) -> bool:
    """Tells whether it is an import or a version number."""
    return bool(_INCIDENTAL.match(line))
