"""The repository's files, for rules that have no record of their own."""

from collections.abc import Iterator
from typing import Protocol


class Files(Protocol):
    """The record `files`: the work tree, or in a hook what is being committed or pushed."""

    def paths(self, folder: str = "") -> list[str]:
        """Lists every file below the folder that git does not ignore, sorted."""

    def text(self, path: str) -> str:
        """Reads a file's text, without a byte-order mark and with LF line ends. A binary file is an error."""

    def texts(self, folder: str = "") -> Iterator[tuple[str, str]]:
        """Yields the path and text of each file below the folder, unless it is binary or too large."""
