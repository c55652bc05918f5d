"""The record `files`: the repository's files, for rules that have no record of their own."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import decode
from tipstaff.model.files import Files
from tipstaff.workspace.context import Context, Record

_READ_AT_ONCE = 200
_TOO_LARGE = limits.too_large("the file", limits.DOCUMENT_BYTES)


class _Files:
    def __init__(self, context: Context) -> None:
        self._context = context

    def __deepcopy__(self, _: object) -> "_Files":
        """Gives itself. It hands out nothing that it keeps, so every rule can have the same one."""
        return self

    @cached_property
    def _all(self) -> list[str]:
        repo = self._context.repo
        if not self._context.sees_work_tree:
            return self._context.tree.files(".")
        listing = repo.output("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(
            path for path in set(os.fsdecode(listing).split("\0")) if os.path.isfile(repo.path(path))
        )

    def paths(self, folder: str = "") -> list[str]:
        prefix = os.path.normpath(folder) + "/"
        return [path for path in self._all if prefix == "./" or path.startswith(prefix)]

    def text(self, path: str) -> str:
        content = self._context.tree.read(path)
        try:
            return decode(content)
        except ParseError as error:
            failure = error.at(path)
            failure.fix = "to pass over files that are not text, use files.texts() in the rule"
            raise failure from None

    def texts(self, folder: str = "") -> Iterator[tuple[str, str]]:
        paths, repo = self.paths(folder), self._context.repo
        for start in range(0, len(paths), _READ_AT_ONCE):
            for path, content in self._context.tree.read_many(paths[start : start + _READ_AT_ONCE]).items():
                if isinstance(content, bytes):
                    with suppress(ParseError):
                        yield path, decode(content)
                # A link may lead to a folder or to nothing. Any other file that cannot be read is an error.
                elif content.cause != _TOO_LARGE and not os.path.islink(repo.path(path)):
                    raise content


@Record
def load_files(context: Context) -> Files:
    return _Files(context)
