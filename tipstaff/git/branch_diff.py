"""What a branch adds to its base: the diff, and the commits."""

import os

from msgspec import Struct

from tipstaff.errors import BadInput, Unavailable
from tipstaff.git.commits import file_changes
from tipstaff.git.repo import Repo

# Nothing in the user's configuration may change or hide what the diff shows.
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--no-relative")
_DIFF_OPTIONS = ("--ignore-submodules=none", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/")


class CommitMessage(Struct):
    author: str
    """`Name <address>`."""
    message: str


class FileVersion(Struct):
    path: str
    blob: str
    text: str


class BranchDiff(Struct):
    base: str
    """The commit where the branch left its base."""
    head: str
    text: str
    paths: list[str]
    binary_paths: list[str]
    """The text names these, and does not show them."""
    commits: list[CommitMessage]
    """Oldest first, without merges."""
    versions: list[FileVersion] = []
    """Each changed text file, whole, as it was and as it is."""

    def added_lines(self) -> dict[str, list[str]]:
        """Gives the lines that the diff adds, by path."""
        added: dict[str, list[str]] = {}
        path, in_hunk = "", False
        for line in self.text.split("\n"):
            in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff --git "))
            if in_hunk and line.startswith("+"):
                added.setdefault(path, []).append(line[1:])
            elif line.startswith("+++ "):
                path = line[4:].strip('"\t').removeprefix("b/")
        return added


def branch_diff(repo: Repo, base: str, head: str) -> BranchDiff:
    """Reads what the commit `head` adds to `base`, without what that has gained since they parted."""
    if not (start := repo.ask("merge-base", base, head)):
        raise BadInput(
            "the branch and its base have no commit in common",
            fix="git fetch --unshallow" if repo.shallow_commits() else "name another with --base",
        )

    def diff(*options: str, paths: list[str] | None = None) -> bytes:
        return repo.output(*_DIFF, *_DIFF_OPTIONS, *options, start, head, "--", *(paths or ()))

    if repo.is_partial:
        _fetch_missing(repo, start, head)
    changes = file_changes(repo.common_dir, [(head, start)]).get(head, {})
    blobs = {path: [version[0] for version in versions if version] for path, versions in changes.items()}
    counts = diff("--numstat", "-z", "--no-renames").split(b"\0")
    unshown = {os.fsdecode(row[4:]) for row in counts if row.startswith(b"-\t-\t")}
    binary = [path for path in blobs if path in unshown and _is_binary(repo, blobs[path])]
    patch = diff("--unified=3")
    # `.gitattributes` can mark any file as binary, and the branch may have written that file too.
    if hidden := sorted(unshown.difference(binary)):
        patch += diff("--unified=3", "--text", paths=hidden)
    versions = _versions(repo, {path: ids for path, ids in blobs.items() if path not in binary})
    text = patch.decode(errors="replace")
    return BranchDiff(start, head, text, list(blobs), binary, _commits(repo, base, head), versions)


def _fetch_missing(repo: Repo, start: str, head: str) -> None:
    """Has a partial clone get both sides of each changed file. A diff asks for them all at once."""
    try:
        repo.output(*_DIFF, "--numstat", "--no-renames", start, head, "--", fetch=True)
    except Unavailable as error:
        raise Unavailable(
            f"this partial clone lacks files of the diff, and could not fetch them: {error.message}",
            fix=f"once the remote can be reached: git diff --stat {start[:12]} {head[:12]}",
        ) from None


def _versions(repo: Repo, blobs: dict[str, list[str]]) -> list[FileVersion]:
    named = [(path, blob) for path, ids in blobs.items() for blob in ids]
    contents = repo.blobs([blob for _, blob in named])
    return [
        FileVersion(path, blob, (content or b"").decode(errors="replace"))
        for (path, blob), content in zip(named, contents, strict=True)
    ]


def _is_binary(repo: Repo, blobs: list[str]) -> bool:
    return any(content is None or b"\0" in content for content in repo.blobs(blobs))


def _commits(repo: Repo, base: str, head: str) -> list[CommitMessage]:
    form = ("-z", "--reverse", "--no-merges", "--no-notes", "--encoding=UTF-8", "--format=%an <%ae>%n%B")
    entries = repo.output("log", *form, f"{base}..{head}", "--").decode(errors="replace").split("\0")
    return [
        CommitMessage(author, text.strip())
        for author, _, text in (it.partition("\n") for it in entries if it)
    ]
