"""The sources and records that tipstaff comes with.

This is the boundary that keeps start-up short: each of the four lists is imported when a run first asks for
it. `watch` usually needs only those of the tree, and `usage` and the guard need no list of records.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from tipstaff.workspace.context import Record
from tipstaff.workspace.registry import SourceSpec


class BuiltIn:
    def tree_sources(self) -> Sequence[SourceSpec]:
        from tipstaff.adapters.trackers import SOURCES

        return SOURCES

    def sources(self) -> Sequence[SourceSpec]:
        from tipstaff.engine.built_in.sources import SOURCES

        return SOURCES

    def tree_records(self) -> Mapping[str, Record[Any]]:
        from tipstaff.engine.built_in.tree_records import TREE_RECORDS

        return TREE_RECORDS

    def records(self) -> Mapping[str, Record[Any]]:
        from tipstaff.engine.built_in.records import RECORDS

        return RECORDS
