"""What the ledger says about one worktree. It is kept, and brought up to date from the new events alone."""

import os
import re
import time
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.formats.digests import quick_digest
from tipstaff.git.repo import Repo
from tipstaff.model.budgets import SpendTotal, latest_totals
from tipstaff.model.work import Task
from tipstaff.store import guard_records
from tipstaff.store.database import StoreFailure
from tipstaff.store.guard_records import START, Position
from tipstaff.store.opening import open_store, run_store, skip_if_offline, store_exists, store_url
from tipstaff.store.rows import INTENT, LAPSED, REDATED, RESULT, REVERSED
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.stamps import Stamps, cache_name

if TYPE_CHECKING:
    from tipstaff.store.store import Store

_MOST_NEW_EVENTS = 20_000
"""With more than these, starting afresh is quicker."""
_AUDIT = [
    f"{origin}/{name}" for origin in ("event", "imported") for name in (INTENT, RESULT, REVERSED, LAPSED)
]
_CHANGES_OF_STATE = ('"task.state"', '"task.created"', f'"{REDATED}"')
_LONGEST_COMMIT_NS = 2 * 10**9
"""A writer changes the files a moment before readers see its events."""
_WAIT_MILLISECONDS = 500
_LEFT_ALONE_SECONDS = 15


class Stop(Struct):
    id: str
    at: datetime
    source: str
    kind: str
    reason: str
    checkout: str
    unseen: bool
    """Whether its source does not show it."""
    is_here: bool
    """Whether it changed one of this clone's own checkouts."""
    names_branch: bool
    """Whether it lists the worktree's branch as one of the task's."""


class LedgerView(Struct):
    key: str = ""
    """The branch, the names and the store that it was made for."""
    namespace: str = ""
    position: Position = START
    tasks: dict[str, Task] = {}
    """Those that the worktree's names might declare."""
    stops: dict[str, Stop] = {}
    """Of those, the ones that `act` has stopped."""
    last_actions: dict[str, str] = {}
    """By task: a text that changes whenever `act` does something to it."""
    holds: dict[str, str] = {}
    """Why each agent is held, where the ledger itself holds it."""
    held_in: dict[str, str] = {}
    """The source in which `act` holds each agent."""
    held_singly: set[str] = set()
    """Those of them that it holds for one task's fault, and not in a pause."""
    spend: dict[str, tuple[str, Position, list[SpendTotal]]] = {}
    """By a budget's scope: its subject, the last event that was looked at, and the totals until then."""
    stamps: Stamps | None = None


@Record
def guard_store(context: Context) -> "Store":
    return open_with_short_timeout(context, write=False)


@Record
def local_context(context: Context) -> Context:
    """Gives a context for reading records while an agent waits: it asks no hub or forge."""
    return context.variant(
        policy=context.policy,
        only_sources=lambda spec: spec.reach != "network",
        provided={run_store: guard_store(context)} if store_exists(context) else {},
    )


def open_with_short_timeout(context: Context, *, write: bool) -> "Store":
    """Open the store while an agent waits. A server that was slow to fail is left alone for a while."""
    if not (url := store_url()):
        store = open_store(context, write=write)
        store.database.rows(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
        return store
    name = cache_name("outage", url)
    since, cause = context.cache.load(name, tuple[float, str]) or (0.0, "")
    if 0 <= time.time() - since < _LEFT_ALONE_SECONDS:
        raise StoreFailure(cause)
    os.environ.setdefault("PGCONNECT_TIMEOUT", "2")
    began = time.monotonic()
    try:
        store = open_store(context, write=write)
    except StoreFailure as failure:
        if time.monotonic() - began > 2:
            context.cache.save(name, (time.time(), failure.message))
        raise
    store.database.rows("SELECT set_config('lock_timeout', ?, false)", (str(_WAIT_MILLISECONDS),))
    return store


def saved_view(context: Context) -> LedgerView:
    """Give the view that the last call in this worktree left, however old it is."""
    return context.cache.load(cache_name("ledger", context.repo.root), LedgerView) or LedgerView()


def _save(context: Context, view: LedgerView) -> None:
    context.cache.save(cache_name("ledger", context.repo.root), view)


def current_view(context: Context, saved: LedgerView, branch: str, names: list[str]) -> LedgerView:
    """Bring the saved view up to date. `names` are the worktree's, and the id of its task in a tracker."""
    if not store_exists(context):
        if saved.key:
            _save(context, LedgerView())
        return LedgerView()
    skip_if_offline(context)
    # The URL may hold a password.
    key = quick_digest(ascii((branch, names, store_url())).encode())
    if saved.key == key and saved.stamps and saved.stamps.hold:
        return saved
    began, store = time.time_ns(), guard_store(context)
    position = guard_records.position(store)
    view = saved if (saved.key, saved.namespace) == (key, store.database.namespace) else None
    is_current = view is not None and view.position == position
    if not (view and is_current):
        view = _caught_up(context.repo, store, view, position, _NameSieve(branch, names))
    # While the embedded store's files stay as they are, it need not even be opened.
    files = [store.database.location + ending for ending in ("", "-wal")]
    view.key, view.stamps = key, None if store_url() else Stamps.of(files, began - _LONGEST_COMMIT_NS)
    if not is_current or (view.stamps and view.stamps.lasts):
        _save(context, view)
    return view


def recorded_totals(context: Context, view: LedgerView, scope: str, subject: str) -> list[SpendTotal]:
    """Give what the ledger holds of a task's or a day's spend. Only new events are read.

    It looks past the view, since another call may have recorded while this one waited for its lock.
    """
    if not store_exists(context):
        return []
    store = guard_store(context)
    position = guard_records.position(store)
    known_subject, after, totals = view.spend.get(scope, ("", START, []))
    if (known_subject, after) == (subject, position):
        return totals
    if known_subject != subject or not guard_records.has_passed(store, after):
        after, totals = START, []
    totals = list(latest_totals([*totals, *guard_records.recorded_spend(store, subject, after[0])]).values())
    view.spend[scope] = subject, position, totals
    _save(context, view)
    return totals


def _caught_up(
    repo: Repo, store: "Store", view: LedgerView | None, position: Position, names: "_NameSieve"
) -> LedgerView:
    """Give a view that includes every event until `position`. The one that is passed stays as it is."""
    is_ours = names.may_declare
    if (
        view
        and position[0] - view.position[0] < _MOST_NEW_EVENTS
        and guard_records.has_passed(store, view.position)
    ):
        view = replace(view, tasks=dict(view.tasks))
        streams = {
            stream
            for stream, body in guard_records.events_after(store, view.position[0])
            if not stream.startswith("task/") or any(name in body for name in _CHANGES_OF_STATE)
        }
    else:
        view = LedgerView(namespace=store.database.namespace)
        streams = {"agent", *_AUDIT, *(f"task/{it}" for it in guard_records.task_ids(store) if is_ours(it))}
    view.position = position
    if not streams.isdisjoint(_AUDIT):
        _read_actions(repo, store, view, names)
        streams |= {f"task/{task_id}" for task_id in view.stops}
    for task_id in (stream[5:] for stream in streams if stream.startswith("task/")):
        if (is_ours(task_id) or task_id in view.stops) and (task := store.task(task_id)):
            task.attempts = task.reviews = task.spend = ()
            view.tasks[task_id] = task
    if "agent" in streams:
        view.holds = {it.id: it.hold for it in store.agents().values() if it.hold is not None}
    return view


def _read_actions(repo: Repo, store: "Store", view: LedgerView, names: "_NameSieve") -> None:
    from tipstaff.store.audit import read_audit, was_done_here  # Only after `act` has done something.

    view.stops, view.held_in, view.held_singly, view.last_actions = {}, {}, set(), {}
    for entry in read_audit(store):
        own = [[entry.target, entry.source]]
        is_about_task = entry.action in ("stop_task", "start_task")
        names_branch = names.branch in entry.details.get("branches", ())
        for task_id, source, *_ in own if is_about_task else entry.members("tasks"):
            if not (names_branch or names.may_declare(task_id)):
                continue
            view.last_actions[task_id] = f"{entry.id} {entry.status} {entry.in_force}"
            if entry.in_force and entry.action != "start_task":
                facts, is_here = entry.facts, was_done_here(entry, repo.worktrees)
                view.stops[task_id] = Stop(
                    entry.id,
                    entry.at,
                    source,
                    entry.kind,
                    entry.reason,
                    facts.checkout,
                    facts.unseen,
                    is_here,
                    names_branch,
                )
        if entry.in_force:
            held = own if entry.action == "hold_agent" else entry.members("agents")
            view.held_in |= {agent: source for agent, source, *_ in held}
            if entry.action == "hold_agent" and not entry.part_of:
                view.held_singly.add(entry.target)


class _NameSieve:
    """A quick sieve, which passes every id that `TaskIndex` could find in the names."""

    def __init__(self, branch: str, names: list[str]) -> None:
        self.branch = branch
        self.text = "\n".join(names).lower()
        self.prefixes = re.findall("[0-9a-f]{8,}", self.text)

    def may_declare(self, task_id: str) -> bool:
        name = task_id.lower()
        return name in self.text or any(digits in name for digits in self.prefixes)
