"""The entries of a tree object. They stay raw until needed, since two folders share most of theirs."""

import os
import re
from functools import lru_cache

_ENTRY = re.compile(rb"\d+ [^\0]+\0.{20}", re.DOTALL)


def raw_entries(tree: bytes) -> frozenset[bytes]:
    return frozenset(_ENTRY.findall(tree))


@lru_cache(1 << 16)
def parse_entry(entry: bytes) -> tuple[str, tuple[str, int]]:
    """Gives its name, with its id and mode."""
    mode, _, name = entry[:-21].partition(b" ")
    return os.fsdecode(name), (entry[-20:].hex(), int(mode, 8))
