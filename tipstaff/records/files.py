import os
from functools import cached_property

from tipstaff.errors import ParseError
from tipstaff.formats.text import decode
from tipstaff.model.files import Files
from tipstaff.workspace.context import Context, Record


class _Files:
    def __init__(self, context: Context) -> None:
        self._context = context

    def __deepcopy__(self, _: object) -> "_Files":
        """It hands out nothing that it keeps, so every rule can have the same one."""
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
        try:
            return decode(self._context.tree.read(path))
        except ParseError as error:
            raise error.at(path) from None


@Record
def load_files(context: Context) -> Files:
    return _Files(context)
