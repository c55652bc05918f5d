"""The list of saved work, and what a restore did."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from tipstaff.model.saved import COMMITS, KEPT_FOR, SavedWork
from tipstaff.model.times import format_age
from tipstaff.model.wording import counted, few, shell_words
from tipstaff.report.blocks import Block, Prose, table_of
from tipstaff.tidy.restore.outcome import NOT_IGNORED, Restored
from tipstaff.tidy.restore.references import RESTORED_COMMITS
from tipstaff.views.saved import restore_command

_MOST_LISTED = 20
_CAUSES = {
    "rebuilt": "a tool makes it again",
    "too_large": "it was too large",
    "out_of_time": "the hook ran out of time",
    "unreadable": "it could not be read",
    "no_space": "the disk was full",
}


def saved_table(saves: Sequence[SavedWork], now: datetime) -> list[Block]:
    if not saves:
        return [Prose(f"nothing is saved; prune and the guard keep what they save for {KEPT_FOR.days} days")]
    columns: dict[str, list[object]] = {
        "id": [it.id for it in saves],
        "age": [format_age(now - it.at) for it in saves],
        "branch": [it.branch or "-" for it in saves],
        "reason": [it.reason for it in saves],
        "holds": [_holdings(it) for it in saves],
    }
    return [
        table_of(columns),
        "",
        Prose("to bring back the newest:", quiet=True),
        f"  {restore_command(saves[0])}",
    ]


def _holdings(work: SavedWork) -> str:
    has_commits = any(it.kind == "commit" for it in work.objects) and not work.stashes
    parts = [
        few(work.paths),
        "commits" if has_commits else "",
        counted(len(work.stashes), "stash", "stashes") if work.stashes else "",
    ]
    held = "; ".join(filter(None, parts)) or ("the branch" if work.branch else "the worktree")
    return f"{held} (incomplete)" if work.missed else held


def rest_command(done: Restored) -> str | None:
    """Writes the command that brings back what newer work is in the way of."""
    options = [
        *(("--to", done.other_folder) if done.other_folder else ()),
        *(("--branch", done.other_branch) if done.other_branch else ()),
    ]
    return f"{restore_command(done.work)} {shell_words(*options)}" if options else None


def restored_row(done: Restored) -> dict[str, Any]:
    def rows(causes: Mapping[str, str]) -> list[dict[str, str]]:
        return [{"what": what, "why": why} for what, why in causes.items()]

    return {
        "id": done.work.id,
        "status": "failed" if done.has_failed else "partial" if done.has_left_some else "done",
        "branch": done.branch,
        "worktree": done.worktree,
        "paths": _written(done),
        "stashes": done.stashes,
        "other_commits": done.other_commits,
        "left": rows(_parts_left(done) | done.files.left),
        "failed": rows(done.failures | done.files.failed),
        "left_out": [{"path": it.path, "cause": it.cause} for it in done.work.left_out],
        "command": rest_command(done),
    }


def restored_lines(done: Restored, older: Sequence[SavedWork], again: str) -> Iterator[Block]:
    """`older` are the other saves that the given name stands for, and `again` is the command that was run."""
    work = done.work
    changes = list(_changes(done))
    yield from map(Prose, changes)
    if not (changes or done.has_failed or done.has_left_some):
        yield Prose(f"all of {work.id} is already in place")
    if done.tip == "contained":
        yield Prose(f"{_tip_name(done)} has moved on since, and holds the saved commit {work.tip[:12]}")
    for cause, words in _CAUSES.items():
        if paths := [
            "its commits" if it.path == COMMITS else it.path for it in work.left_out if it.cause == cause
        ]:
            yield Prose(f"not in the save, since {words}: {few(paths)}")
    yield from _listed("not restored", _parts_left(done) | done.files.left)
    yield from _listed("failed", done.failures | done.files.failed)
    if done.other_commits:
        yield from _offer("to see the commits that only a reflog held:", f"git reflog {RESTORED_COMMITS}")
    if older:
        others = counted(len(older), "earlier save")
        yield from _offer(
            f"{work.branch} has {others}; to restore the one before:", restore_command(older[0])
        )
    if done.has_failed:
        yield from _offer("the save is kept; once the cause is mended, finish with:", again)
    if rest := rest_command(done):
        yield from _offer("to get the rest in another place:", rest)
    elif NOT_IGNORED in done.files.left.values():
        yield from _offer("make git ignore these again, and then finish with:", again)


def _changes(done: Restored) -> Iterator[str]:
    tip = done.work.tip[:12]
    if done.tip == "made":
        yield f"restored {_tip_name(done)} at {tip}"
    elif done.tip == "moved":
        yield f"moved {_tip_name(done)} back to {tip}, from {done.moved_from[:12]}"
    if done.is_new_worktree:
        yield f"restored the worktree {done.worktree}" + (f", detached at {tip}" if done.is_detached else "")
    if paths := _written(done):
        where = "" if done.is_new_worktree else f" in {done.worktree}"
        yield f"restored {counted(len(paths), 'path')}{where}: {few(paths)}"
    if done.stashes:
        yield f"restored {counted(len(done.stashes), 'stash', 'stashes')}, on top of git stash list"
    if done.other_commits:
        yield f"restored {counted(len(done.other_commits), 'commit')} that only a reflog held"


def _written(done: Restored) -> list[str]:
    """Names a folder only if nothing in it is named."""
    paths = {*done.files.written, *done.files.staged}
    return sorted(paths - {it.rpartition("/")[0] for it in paths})


def _tip_name(done: Restored) -> str:
    return f"the branch {done.branch}" if done.branch else "HEAD"


def _parts_left(done: Restored) -> dict[str, str]:
    tip = f"{_tip_name(done)} at {done.work.tip[:12]}"
    paths = done.work.paths
    worktree = f"the worktree, with {few(paths)}" if paths else "the worktree"
    return {
        what: why for what, why in ((tip, done.why_tip_is_left), (worktree, done.why_worktree_is_left)) if why
    }


def _listed(label: str, causes: Mapping[str, str]) -> Iterator[Block]:
    for what, why in list(causes.items())[:_MOST_LISTED]:
        yield Prose(f"{label}: {what}: {why}")
    if len(causes) > _MOST_LISTED:
        yield Prose(f"{label}: {len(causes) - _MOST_LISTED:,} more, which --json lists")


def _offer(words: str, command: str) -> Iterator[Block]:
    yield Prose(words)
    yield f"  {command}"
