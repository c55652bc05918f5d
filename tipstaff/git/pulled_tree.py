"""The files that a pull would give, without touching the checkout."""

from collections.abc import Iterable, Sequence

from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree, Folder, Tree


class PulledTree(Folder):
    """The work tree, but with each file that some commits have changed since HEAD as they have it."""

    def __init__(self, repo: Repo, commits: Sequence[CommitTree]) -> None:
        """Of two commits that changed one file, the later in the list decides."""
        super().__init__(repo.root)
        self.commits = [commit.commit for commit in commits]
        self.taken: dict[str, CommitTree] = {}
        """The commit that each changed file is read from. It may have removed the file."""
        for commit in commits:
            fork = repo.head and repo.ask("merge-base", repo.head, commit.commit)
            paths = repo.changed_paths(fork, commit.commit) if fork else commit.files(".")
            self.taken |= dict.fromkeys(paths, commit)

    def _added_below(self, folder: str) -> set[str]:
        prefix = "" if folder in ("", ".") else f"{folder}/"
        return {
            path for path, commit in self.taken.items() if path.startswith(prefix) and commit.exists(path)
        }

    def files(self, folder: str) -> list[str]:
        return sorted(set(super().files(folder)).difference(self.taken) | self._added_below(folder))

    def names(self, folder: str) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        added = {path.removeprefix(prefix).partition("/")[0] for path in self._added_below(folder)}
        return sorted(added.union(name for name in super().names(folder) if self.exists(prefix + name)))

    def exists(self, path: str) -> bool:
        if path in self.taken:
            return self.taken[path].exists(path)
        return super().exists(path) or bool(self._added_below(path))

    def read_many(
        self, paths: Iterable[str], limit: int = limits.DOCUMENT_BYTES
    ) -> dict[str, bytes | ParseError]:
        paths = list(paths)
        contents = super().read_many([path for path in paths if path not in self.taken], limit)
        for commit in set(self.taken.values()):
            contents |= commit.read_many([path for path in paths if self.taken.get(path) is commit], limit)
        return {path: contents[path] for path in paths}


def pulled_files(tree: Tree) -> dict[str, CommitTree]:
    """Gives the files of a tree that do not come from the checkout, each with its commit."""
    return tree.taken if isinstance(tree, PulledTree) else {}


def commits_ahead(tree: Tree) -> list[str]:
    """Gives the commits whose history a tree has, besides that of HEAD."""
    return tree.commits if isinstance(tree, PulledTree) else []
