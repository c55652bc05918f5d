"""The files of a folder, the index or a commit, behind one interface. Paths are relative, with `/`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from tipstaff.errors import ParseError, Skip, Unavailable
from tipstaff.formats import limits
from tipstaff.formats.digests import sha1_hex
from tipstaff.formats.files import read_bytes
from tipstaff.git.repo import Repo

_USUAL_TOPS = (
    ".ai",
    "policy.yaml",
    ".beads",
    "backlog",
    ".backlog",
    "backlog.config.yml",
    ".taskmaster",
    "tasks",
)
"""Nearly every hook asks about these, so one call to git lists them all."""
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
"""In a repository of SHA-1, and in one of SHA-256."""
_MOST_LINKS = 40


class NotFetched(Skip):
    """A partial clone lacks a file. It is not what is being committed, so that is no reason to refuse."""


class Tree(ABC):
    @abstractmethod
    def files(self, folder: str) -> list[str]:
        """Lists every file below the folder, sorted."""

    def names(self, folder: str) -> list[str]:
        """Lists the files and folders directly in the folder, or with "" at the top."""
        below = (path.removeprefix(f"{folder}/") for path in self.files(folder or "."))
        return sorted({path.partition("/")[0] for path in below})

    @abstractmethod
    def exists(self, path: str) -> bool:
        """Tells whether there is such a file or folder."""

    @abstractmethod
    def read_many(
        self, paths: Iterable[str], limit: int = limits.DOCUMENT_BYTES
    ) -> dict[str, bytes | ParseError]:
        """Gives each file's content, or why it cannot be read."""

    def read(self, path: str, limit: int = limits.DOCUMENT_BYTES) -> bytes:
        content = self.read_many([path], limit)[path]
        if isinstance(content, ParseError):
            raise content
        return content

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        """Gives the content ids that are known without reading the files."""
        return {}

    def markdown(self, folder: str) -> list[str]:
        """Lists the Markdown files below the folder, without READMEs and hidden files."""
        found = []
        for path in self.files(folder):
            name = path.rpartition("/")[2].lower()
            if name.endswith(".md") and name != "readme.md" and not name.startswith("."):
                found.append(path)
        return found


def id_of_blob(content: bytes) -> str:
    return sha1_hex(b"blob %d\0%b" % (len(content), content))


class Folder(Tree):
    """Files on disk: the work tree, or the built-in pack."""

    def __init__(self, root: str) -> None:
        self.root = root

    def files(self, folder: str) -> list[str]:
        found: list[str] = []
        pending = [folder]
        while pending:
            current = pending.pop()
            try:
                with os.scandir(os.path.join(self.root, current)) as entries:
                    for entry in entries:
                        into = pending if entry.is_dir(follow_symlinks=False) else found
                        into.append(f"{current}/{entry.name}")
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise Unavailable(f"{current}: cannot be listed: {error.strerror}") from None
        return sorted(found)

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(os.path.join(self.root, folder)))
        except OSError:
            return []

    def exists(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self.root, path))

    def read_many(
        self, paths: Iterable[str], limit: int = limits.DOCUMENT_BYTES
    ) -> dict[str, bytes | ParseError]:
        contents: dict[str, bytes | ParseError] = {}
        for path in paths:
            try:
                contents[path] = read_bytes(path if path[:1] == "/" else f"{self.root}/{path}", limit)
            except OSError as error:
                contents[path] = ParseError(f"cannot be read: {error.strerror}", path=path)
            except ParseError as error:
                contents[path] = error.at(path)
        return contents


class _GitTree(Tree):
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._listings: dict[str, dict[str, str]] = {}
        self._links: set[str] = set()

    @abstractmethod
    def _entries(self, tops: Sequence[str]) -> Iterable[tuple[str, str, str]]:
        """Gives the mode, object id and path of everything below these top-level names."""

    def _blobs(self, path: str) -> dict[str, str]:
        top = path.partition("/")[0]
        if top in ("", ".."):
            return {}
        if top not in self._listings:
            tops = _USUAL_TOPS if top in _USUAL_TOPS else (top,)
            listings: dict[str, dict[str, str]] = {name: {} for name in tops}
            for mode, blob, name in self._entries(tops):
                if mode != "160000":
                    listings[name.partition("/")[0] if len(tops) > 1 else top][name] = blob
                if mode == "120000":
                    self._links.add(name)
            self._listings |= listings
        return self._listings[top]

    def files(self, folder: str) -> list[str]:
        prefix = "" if folder == "." else folder + "/"
        return sorted(path for path in self._blobs(folder) if path.startswith(prefix))

    def exists(self, path: str) -> bool:
        return path in self._blobs(path) or bool(self.files(path))

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        blobs = {path: self._blobs(path).get(path) for path in paths}
        return {path: blob for path, blob in blobs.items() if blob and path not in self._links}

    def read_many(
        self, paths: Iterable[str], limit: int = limits.DOCUMENT_BYTES
    ) -> dict[str, bytes | ParseError]:
        paths = list(paths)
        blobs = self.content_ids(paths)
        # A link holds only its target's name, so it is followed on disk.
        contents = Folder(self.repo.root).read_many(self._links.intersection(paths), limit)
        # The size comes first, or a huge file would be in memory before it was refused.
        sizes = dict(zip(blobs, self._sizes(blobs), strict=True))
        wanted = {path: blobs[path] for path, size in sizes.items() if size is not None and size <= limit}
        for path in sizes.keys() - wanted.keys():
            if sizes[path]:
                contents[path] = ParseError(limits.too_large("the file", limit), path=path)
        for path, content in zip(wanted, self.repo.blobs(wanted.values()), strict=True):
            if content is not None:
                contents[path] = content
        missing = "cannot be read: git does not have it here"
        return {
            path: contents[path] if path in contents else ParseError(missing, path=path) for path in paths
        }

    def _sizes(self, blobs: dict[str, str]) -> list[int | None]:
        sizes = self.repo.sizes(list(blobs.values()))
        if None in sizes and self.repo.is_partial:
            path = list(blobs)[sizes.index(None)]
            folder = path.partition("/")[0]
            raise NotFetched(
                f"this partial clone lacks {path}; to check it too: git sparse-checkout add {folder}"
            )
        return sizes


class Index(_GitTree):
    """What is being committed."""

    def read_many(
        self, paths: Iterable[str], limit: int = limits.DOCUMENT_BYTES
    ) -> dict[str, bytes | ParseError]:
        """Reads from disk the files that lie there as they are staged, which is cheaper than asking git."""
        paths = list(paths)
        blobs = self.content_ids(paths)
        on_disk = Folder(self.repo.root).read_many(blobs, limit)
        contents: dict[str, bytes | ParseError] = {
            path: content
            for path, content in on_disk.items()
            if isinstance(content, bytes) and id_of_blob(content) == blobs[path]
        }
        contents |= super().read_many([path for path in paths if path not in contents], limit)
        return {path: contents[path] for path in paths}

    def _entries(self, tops: Sequence[str]) -> Iterable[tuple[str, str, str]]:
        listing = os.fsdecode(self.repo.output("ls-files", "--stage", "-z", "--", *tops))
        entries = []
        for row in listing.split("\0")[:-1]:
            details, _, path = row.partition("\t")
            mode, blob, _ = details.split(" ")
            entries.append((mode, blob, path))
        # Placeholders such as `.gitkeep` are empty too, and not worth a second call to git.
        empty = [path for _, blob, path in entries if blob in _EMPTY_BLOBS and not path.endswith("keep")]
        intended = self._intended_to_add(tops) if empty else ()
        return [entry for entry in entries if entry[2] not in intended]

    def _intended_to_add(self, tops: Sequence[str]) -> set[str]:
        """Lists the files of `git add --intent-to-add`, which are in the index but not in the commit."""
        names = self.repo.output("diff", "--name-only", "--no-renames", "--diff-filter=A", "-z", "--", *tops)
        return set(os.fsdecode(names).split("\0"))


class CommitTree(_GitTree):
    """The files of one commit."""

    def __init__(self, repo: Repo, commit: str) -> None:
        super().__init__(repo)
        self.commit = commit

    def borrow(self, other: "CommitTree", path: str) -> None:
        """Shows one file as another commit has it."""
        self._blobs(path)[path] = other._blobs(path)[path]
        self._links = (self._links - {path}) | (other._links & {path})

    def _entries(self, tops: Sequence[str]) -> Iterable[tuple[str, str, str]]:
        listing = os.fsdecode(self.repo.output("ls-tree", "-r", "-z", self.commit, "--", *tops))
        for row in listing.split("\0")[:-1]:
            details, _, path = row.partition("\t")
            mode, _, blob = details.split(" ")
            yield mode, blob, path

    def names(self, folder: str) -> list[str]:
        listing = self.repo.output("ls-tree", "--name-only", "-z", self.commit, "--", f"{folder or '.'}/")
        return [path.rpartition("/")[2] for path in os.fsdecode(listing).split("\0")[:-1]]


class CompleteCommitTree(CommitTree):
    """A commit of which nothing may be passed over. What a partial clone lacks is fetched, or is an error."""

    def __init__(self, repo: Repo, commit: str, fetch: bool) -> None:
        super().__init__(repo, commit)
        self._fetch = fetch

    def _sizes(self, blobs: dict[str, str]) -> list[int | None]:
        sizes = self.repo.sizes(list(blobs.values()), self._fetch)
        if None in sizes:
            path = list(blobs)[sizes.index(None)]
            fix = f"get it from the remote, as this does: git show {self.commit[:12]}:{path}"
            raise Unavailable(f"git does not have the trunk's {path} here", fix=fix)
        return sizes


class SealedCommitTree(CompleteCommitTree):
    """A commit whose links are followed inside it. On disk, another branch may have replaced them."""

    def read_many(
        self, paths: Iterable[str], limit: int = limits.DOCUMENT_BYTES
    ) -> dict[str, bytes | ParseError]:
        targets = {path: self._target(path) for path in paths}
        outside = {it for it in targets.values() if it.startswith(("/", "../"))}
        contents = Folder(self.repo.root).read_many(outside, limit)
        contents |= super().read_many(set(targets.values()) - outside, limit)
        return {path: contents[target] for path, target in targets.items()}

    def _target(self, path: str) -> str:
        start = path
        for _ in range(_MOST_LINKS):
            if not (blob := self._blobs(path).get(path)) or path not in self._links:
                return path
            self._sizes({path: blob})
            (link,) = self.repo.blobs([blob])
            path = os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(link or b"")))
        raise ParseError("cannot be read: its links go round in a circle", path=start)
