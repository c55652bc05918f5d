"""What the guard saved, or failed to save, for `status` and `sessions show`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS
from tipstaff.adapters.agents.hooks import AgentHooks
from tipstaff.errors import BadInput, TipstaffError
from tipstaff.formats.digests import sha256_of_file
from tipstaff.git.repo import Repo
from tipstaff.hooks.agents import checkouts_of, mentions_us
from tipstaff.model.saved import COMMITS, ENDINGS, SavedFile, SavedWork
from tipstaff.tidy.failed_saves import FailedSave, failed_saves
from tipstaff.tidy.holdings import read_holdings
from tipstaff.tidy.store import SavedStore

GuardSave = SavedWork | FailedSave

_RECENT = timedelta(days=3)
"""It spans a weekend."""


def saves_by_session(repo: Repo, now: datetime) -> dict[str, list[GuardSave]]:
    """Lists all of each session's, the oldest first."""
    saves: list[GuardSave] = [*SavedStore(repo).listing(now).saves, *failed_saves(repo, now)]
    found: dict[str, list[GuardSave]] = {}
    for save in sorted(saves, key=lambda it: it.at):
        for session in save.sessions if isinstance(save, SavedWork) else filter(None, [save.session]):
            found.setdefault(session, []).append(save)
    return found


def wiped_hooks(repo: Repo, saves: list[GuardSave]) -> Iterator[AgentHooks]:
    """Yields each agent that has no hooks here, since one of these wipes took the settings that held them."""
    wipes = [it for it in saves if isinstance(it, SavedWork) and it.reason not in ENDINGS]
    digests = [(f"{work.worktree}/{it.path}", it.digest) for work in wipes for it in work.files if it.digest]
    if not digests:
        return
    store, checkouts = SavedStore(repo), checkouts_of(repo)
    for agent in HOOKED_AGENTS.values():
        own = {
            f"{repo.root}/{agent.shared_name}",
            agent.shared_file(checkouts),
            agent.private_file(checkouts),
        }
        with suppress(BadInput):  # `restore` tells of a damaged list.
            had = any(path in own and mentions_us(agent, store.file_path(it)) for path, it in digests)
            if had and not any(mentions_us(agent, it) for it in agent.files_read_in(repo.root, checkouts)):
                yield agent


def saves_of_use(repo: Repo, now: datetime) -> tuple[list[GuardSave], list[TipstaffError]]:
    """Lists the recent ones that a person may want, the newest first, and what could not be read."""
    failures = [it for it in failed_saves(repo, now) if now - it.at < _RECENT]
    # Each session leaves one if the cause lasts, and the latest says it all.
    latest = {(it.folder, it.reason in ENDINGS or it.at): it for it in reversed(failures)}
    try:
        saves, problems = SavedStore(repo).listing(now, since=now - _RECENT)
    except TipstaffError as error:
        return [*latest.values()], [error]
    found: list[GuardSave] = [*_of_use(repo, saves), *latest.values()]
    return sorted(found, key=lambda it: it.at, reverse=True), [*problems]


def _of_use(repo: Repo, saves: list[SavedWork]) -> Iterator[SavedWork]:
    """Yields each wipe's save, and a worktree's last ending if something of it has gone since."""
    ended: set[str | None] = set()
    saved_later: dict[str | None, set[str]] = {}
    for work in saves:
        later = saved_later.setdefault(work.worktree, set())
        if work.reason in ENDINGS:
            if work.worktree not in ended and _has_gone(repo, work, later):
                yield work
            ended.add(work.worktree)
        elif work.reason != "prune":
            yield work
        if not os.path.isdir(work.worktree or "") and work.reason not in ENDINGS:
            ended.add(work.worktree)  # It was saved again as it was removed.
        later.update(work.paths)


def _has_gone(repo: Repo, work: SavedWork, saved_later: set[str]) -> bool:
    """Says whether a file has been deleted or reverted without being committed, or the commits have gone."""
    root = work.worktree or ""
    if any(not os.path.lexists(os.path.join(root, it.path)) for it in work.missed if it.path != COMMITS):
        return True
    files = (it for it in work.files if it.kind in ("file", "link") and it.path not in saved_later)
    changed = [it for it in files if not _is_untouched(os.path.join(root, it.path), work.at)]
    try:
        # An agent may copy such files as `.env` from the main checkout into each worktree that it makes.
        main = next(iter(repo.worktrees), root)
        touched = {it.path for it in changed if not _is_copy(it, main)}
        gone = {path for path in touched if not os.path.lexists(os.path.join(root, path))}
        if touched - gone:
            gone |= _reverted(root, touched - gone)
        return bool(gone and gone - _committed_since(repo, work)) or _has_lost_commits(repo, work)
    except TipstaffError:
        return True


def _is_untouched(path: str, since: datetime) -> bool:
    with suppress(OSError):
        return os.lstat(path).st_mtime < since.timestamp()
    return False


def _is_copy(saved: SavedFile, checkout: str) -> bool:
    path = os.path.join(checkout, saved.path)
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) == saved.size:
            return sha256_of_file(path) == saved.digest
    return False


def _reverted(root: str, paths: set[str]) -> set[str]:
    holdings = read_holdings(root)
    tracked = os.fsdecode(holdings.repo.output("ls-files", "-z")).split("\0")
    return paths.intersection(tracked).difference(holdings.changed)


def _committed_since(repo: Repo, work: SavedWork) -> set[str]:
    listing = ("--name-only", "-z", "--format=", "--no-renames", "--no-show-signature", "-m")
    # Git's times are whole seconds, so the commit that the work began from may be as new as the save.
    own = [f"^{work.tip}"] if work.tip and repo.commit(work.tip) else []
    names = repo.output("log", "--all", *own, f"--since=@{int(work.at.timestamp())}", *listing, "--")
    return set(os.fsdecode(names).split("\0"))


def _has_lost_commits(repo: Repo, work: SavedWork) -> bool:
    """A branch that is still there may have been rebased, which loses nothing."""
    if not any(it.kind == "commit" for it in work.objects):
        return False
    if repo.commit(f"refs/heads/{work.branch}") if work.branch else os.path.isdir(work.worktree or ""):
        return False
    return not repo.ask("for-each-ref", "--count=1", "--contains", work.tip)
