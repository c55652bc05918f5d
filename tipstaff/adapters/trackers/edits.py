"""How commits, and changes that are not committed yet, edited a tracker's tasks."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.trackers.tracker import TaskStamp, Tracker
from tipstaff.errors import ParseError, Skip, Unavailable
from tipstaff.formats import limits
from tipstaff.git.log import from_timestamp
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Tree

MOST_COMMITS = 300
_FEWEST_COMMITS = 3
_MOST_BYTES = 128 * limits.MEGABYTE
"""Of all the versions read. A large export leaves room for fewer commits."""
_BYTES_AT_ONCE = 16 * limits.MEGABYTE
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=M")

_Pair = tuple[TaskStamp, TaskStamp]


class TaskEdit(Struct, array_like=True):
    """A task's status changed, or its time ran backwards."""

    before: TaskStamp
    after: TaskStamp
    path: str
    parent: str
    """The commit that it starts from. If the time ran backwards, that commit holds `before`."""
    commit: str = ""
    at: datetime | None = None
    subject: str = ""
    is_merge: bool = False


class _FileChange(Struct):
    """One file, between a commit and one of its parents."""

    commit: str
    at: int
    subject: str
    parents: list[str]
    path: str
    blobs: str
    """The old and the new one, with a space between."""


def committed_edits(tracker: Tracker, purpose: str, selection: Sequence[str], merges: bool) -> list[TaskEdit]:
    """Lists the edits that commits made, newest first.

    `selection` is commit ids, with `^` before those whose history is left out.
    """
    context, name = tracker.context, f"{tracker.name}-{purpose}"
    size = _version_size(tracker)
    count = max(_FEWEST_COMMITS, min(MOST_COMMITS, _MOST_BYTES // size))

    def find() -> list[TaskEdit]:
        changes = list(_file_changes(context.repo, tracker.path, selection, count, merges))
        pairs = _pairs(tracker, f"{name}-pairs", [change.blobs for change in changes], size)
        return [
            edit
            for change in changes
            if pairs[change.blobs]
            for edit in _edits(context.repo, change, pairs[change.blobs])
        ]

    key = "\0".join([tracker.path, str(count), *selection, *context.repo.shallow_commits()])
    return context.cache.memo(name, key, list[TaskEdit], find)


def uncommitted_edits(tracker: Tracker, repo: Repo, tree: Tree, parent: str, staged: bool) -> list[TaskEdit]:
    """Lists the edits from a commit to the files of a worktree, or to its index."""
    listing = repo.output("diff", *_RAW, *(["--cached"] if staged else []), parent, "--", tracker.path)
    fields = os.fsdecode(listing).split("\0")
    old = {path: details.split()[2] for details, path in zip(fields[::2], fields[1::2], strict=False)}
    new = tree.read_many(old, limits.DATA_FILE_BYTES)
    return [
        TaskEdit(*pair, path, parent)
        for path, before in zip(old, repo.blobs(old.values()), strict=True)
        if before and isinstance(after := new[path], bytes)
        for pair in _changed(tracker, before, after)
    ]


def _version_size(tracker: Tracker) -> int:
    path = tracker.context.repo.path(tracker.path)
    return max(os.path.getsize(path) if os.path.isfile(path) else 0, _MOST_BYTES // MOST_COMMITS)


def _file_changes(
    repo: Repo, path: str, selection: Sequence[str], count: int, merges: bool
) -> Iterator[_FileChange]:
    # Without the full history, git hides the side that a merge threw away.
    options = ("--full-history", "-m" if merges else "--no-merges", "--date-order", f"--max-count={count}")
    request = "".join(f"{revision}\n" for revision in selection).encode()
    command = ("-c", "log.follow=false", "-c", "log.diffMerges=separate", "log", *_RAW, *options)
    listing = repo.output(*command, "--format=/%H %ct %P/%s", "--stdin", "--", path, stdin=request)
    # No path starts with a slash, so it marks a commit.
    for entry in os.fsdecode(b"\0" + listing).split("\0/")[1:]:
        header, *fields = entry.split("\0")
        ids, _, subject = header.partition("/")
        commit, at, *parents = ids.split()
        for details, file in zip(fields[::2], fields[1::2], strict=False):
            yield _FileChange(commit, int(at), subject, parents, file, " ".join(details.split()[2:4]))


def _edits(repo: Repo, change: _FileChange, pairs: list[_Pair]) -> list[TaskEdit]:
    parent, is_merge = change.parents[0], len(change.parents) > 1
    # Asking costs a call to git, and only what was lost is ever looked up there.
    if is_merge and any(after.is_older_than(before) for before, after in pairs):
        old = change.blobs.partition(" ")[0]
        parent = next(
            (p for p in change.parents if repo.ask("rev-parse", f"{p}:{change.path}") == old), parent
        )
    return [
        TaskEdit(
            *pair, change.path, parent, change.commit, from_timestamp(change.at), change.subject, is_merge
        )
        for pair in pairs
    ]


def _pairs(tracker: Tracker, name: str, wanted: list[str], size: int) -> dict[str, list[_Pair]]:
    """Compares each two versions. The result is cached by their ids, so a new commit costs only its own."""
    cache = tracker.context.cache
    known = cache.load(name, dict[str, list[_Pair]]) or {}
    pairs = {blobs: known.get(blobs, []) for blobs in wanted}
    unseen = [blobs for blobs in pairs if blobs not in known]
    at_once = max(1, _BYTES_AT_ONCE // size)
    for start in range(0, len(unseen), at_once):
        batch = unseen[start : start + at_once]
        contents = _contents(tracker, list({blob for blobs in batch for blob in blobs.split()}))
        for blobs in batch:
            pairs[blobs] = _changed(tracker, *(contents[blob] for blob in blobs.split()))
    if unseen:
        cache.save(name, pairs)
    return pairs


def _contents(tracker: Tracker, ids: list[str]) -> dict[str, bytes]:
    """Reads the blobs. Asked for what a partial clone lacks, a newer git says so, and an older one fails."""
    try:
        found = dict(zip(ids, tracker.context.repo.blobs(ids), strict=True))
    except Unavailable as error:
        if "promisor" not in error.message:
            raise
        found = {}
    contents = {blob: content for blob, content in found.items() if content is not None}
    if len(contents) < len(ids):
        raise Skip(f"this partial clone lacks older versions of {tracker.path}")
    return contents


def _changed(tracker: Tracker, before: bytes, after: bytes) -> list[_Pair]:
    try:
        old, new = tracker.stamps(before, after)
    except (ParseError, RecursionError):
        return []
    earlier = {stamp.id: stamp for stamp in old}
    pairs = ((earlier[stamp.id], stamp) for stamp in new if stamp.id in earlier)
    return [(was, now) for was, now in pairs if was.status != now.status or now.is_older_than(was)]
