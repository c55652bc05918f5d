"""What agents did on each branch that bears on its tests, from sessions of any age."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import msgspec

from tipstaff.adapters.agents.turns import TurnBatch, TurnOrigin
from tipstaff.formats.digests import quick_digest
from tipstaff.model.branches import Branch
from tipstaff.model.session import Session, Step
from tipstaff.model.times import SECOND, microseconds, moment_of
from tipstaff.records.attribution import attribution_of
from tipstaff.records.expense import Expense
from tipstaff.records.late_logs import SetUp, set_up_for
from tipstaff.records.lineage import Lineage, last_move, lineage_of
from tipstaff.records.logs import our_logs
from tipstaff.records.sessions import with_steps
from tipstaff.records.spend import expenses_in_logs
from tipstaff.sessions import marks
from tipstaff.sessions.trails import Trail, changes_files, trail_of
from tipstaff.workspace.context import Context

_SESSIONS_A_BRANCH = 20
"""A trunk may have thousands, and reading the steps of each would take minutes."""
_AFTERWARDS = 15 * 60 * SECOND

SessionKey = tuple[str, str]
"""Its agent and its id."""


class Deed(NamedTuple):
    """A step of a trail, with whose it is."""

    step: Step
    session: SessionKey
    root: str
    """The checkout that it was in. Empty if that is gone."""
    set_up: SetUp
    """The times in git and on the files that say nothing of what came after it."""


class BranchTrails:
    def __init__(self, context: Context, branches: Sequence[Branch]) -> None:
        self._context = context
        self._attribution = attribution_of(context)
        self._expenses: dict[SessionKey, list[Expense]] = {}
        self._last_seen: dict[str | None, dict[SessionKey, int]] = {}
        for expense in expenses_in_logs(context):
            key = expense.agent, expense.session
            if expense.session in our_logs(context)[expense.agent].sessions:
                self._expenses.setdefault(key, []).append(expense)
                seen = self._last_seen.setdefault(expense.detached or expense.branch, {})
                seen[key] = max(seen.get(key, 0), expense.batch.last_at)
        self.trails = _read_trails(context, self._wanted(branches)) if self._expenses else {}
        self._deeds: dict[str | None, list[Deed]] = {}
        for key, trail in self.trails.items():
            self._add_deeds(key, trail)

    def last_at(self, session: SessionKey) -> datetime:
        return moment_of(max(it.batch.last_at for it in self._expenses[session]))

    def started_at(self, session: SessionKey) -> datetime:
        return moment_of(min(it.batch.first_at for it in self._expenses[session]))

    def sessions_on(self, branch: Branch) -> list[SessionKey]:
        """Lists the latest sessions that took a turn on the branch, the last one first."""
        return list(self.last_turns_on(branch))

    def last_turns_on(self, branch: Branch) -> dict[SessionKey, datetime]:
        """Gives those sessions, each with the time of its last turn on the branch."""
        if not self._last_seen:
            return {}
        lineage = lineage_of(self._context, branch)
        seen = [
            (at, key)
            for name in (branch.name, *lineage.former_names)
            for key, at in self._last_seen.get(name, {}).items()
            if self._was_on(lineage, name, key, moment_of(at))
        ]
        latest: dict[SessionKey, datetime] = {}
        for at, key in sorted(seen, reverse=True):
            if len(latest) < _SESSIONS_A_BRANCH:
                latest.setdefault(key, moment_of(at))
        return latest

    def first_folder(self, session: SessionKey) -> str:
        """Gives the folder in which the session began. Some agents log only a digest of it."""
        first = min(self._expenses[session], key=lambda it: (it.batch.origin.in_subagent, it.batch.first_at))
        return first.batch.origin.folder

    def is_mid_turn(self, session: SessionKey) -> bool:
        trail = self.trails.get(session)
        return trail is not None and (trail.ending == "unfinished" or trail.is_prompted)

    def deeds_on(self, branch: Branch) -> list[Deed]:
        """Lists them in the order of time, whatever name the branch had."""
        if not self._deeds:
            return []
        lineage = lineage_of(self._context, branch)
        deeds = self._carried_to(branch, lineage.made_at)
        for name in dict.fromkeys((branch.name, *lineage.former_names)):
            named = self._deeds.get(name, [])
            is_all_its_own = name == branch.name and (
                not named or lineage.was_named(name, min([it.step.at for it in named]))
            )
            deeds += [
                it
                for it in named
                if is_all_its_own or self._was_on(lineage, name, it.session, ended(it.step))
            ]
        return sorted(deeds, key=lambda deed: deed.step.at)

    def _set_up(self, session: SessionKey) -> SetUp:
        logs = our_logs(self._context)[session[0]].sessions[session[1]]
        return set_up_for(self._context, logs, microseconds(self.last_at(session)))

    def _was_on(self, lineage: Lineage, name: str, session: SessionKey, at: datetime) -> bool:
        """Tells a branch from an earlier one of its name. One that came with the repository had none."""
        if lineage.was_named(name, at):
            return True
        return name not in lineage.former_names and self._set_up(session).holds(lineage.made_at or 0)

    def _carried_to(self, branch: Branch, made_at: int | None) -> list[Deed]:
        """Gives what was done to the uncommitted work that `git switch --create` took along to the branch."""
        if made_at is None:
            return []
        for root, since, before in self._arrivals.get(branch.name, ()):
            if 0 <= since - made_at <= 1:
                earlier = [
                    it
                    for it in self._deeds.get(before, ())
                    if it.root == root and it.step.at.timestamp() < since + 1
                ]
                earlier.sort(key=lambda deed: deed.step.at)
                settled = last_move(self._context, before, since)
                pending = (
                    position
                    for position, it in enumerate(earlier)
                    if changes_files(it.step) and it.step.at.timestamp() > settled
                )
                return earlier[next(pending, len(earlier)) :]
        return []

    @cached_property
    def _arrivals(self) -> dict[str, list[tuple[str, int, str]]]:
        """Gives, by branch, each checkout that switched to it, when, and from which branch."""
        checkouts, found = self._attribution.checkouts, dict[str, list[tuple[str, int, str]]]()
        for root in checkouts.branches:
            history = checkouts.history(root)
            for (_, before), (since, name) in pairwise(history):
                found.setdefault(name, []).append((root, since, before))
        return found

    def _wanted(self, branches: Sequence[Branch]) -> set[SessionKey]:
        """Picks each branch's own sessions, and those that may have reached its worktree by `cd`."""
        context = self._context
        wanted = {key for branch in branches for key in self.sessions_on(branch)}
        recent = microseconds(context.now - context.policy.minutes("judgement.recent_session_minutes"))
        worked_at = sorted(microseconds(it.last_at) for it in branches if it.worktree)
        for key, expenses in self._expenses.items():
            first, last = min(it.batch.first_at for it in expenses), max(it.batch.last_at for it in expenses)
            was_there = bisect_left(worked_at, first) < bisect_right(worked_at, last + _AFTERWARDS)
            if last >= recent or was_there:
                wanted.add(key)
        return wanted

    def _add_deeds(self, session: SessionKey, trail: Trail) -> None:
        """Files each step that was taken in this repository under its branch."""
        if not trail.steps:
            return
        logs_every_branch = our_logs(self._context)[session[0]].agent.logs_every_branch
        first, last = trail.steps[0].at.timestamp() - 1, ended(trail.steps[-1]).timestamp() + 1
        # Unless a checkout switched meanwhile, steps that the log places alike are on one branch.
        is_settled = bisect_left(self._switches, first) == bisect_right(self._switches, last)
        known: dict[object, tuple[str | None, str] | None] = {}
        has_switched, set_up = False, self._set_up(session)
        for step in trail.steps:
            has_switched = marks.SWITCHES in step.marks or (has_switched and not logs_every_branch)
            key = step.folder, step.branch, step.moved_to, has_switched, is_settled or step.at
            if key not in known:
                known[key] = self._place(session, step, has_switched)
            if place := known[key]:
                self._deeds.setdefault(place[0], []).append(Deed(step, session, place[1], set_up))

    @cached_property
    def _switches(self) -> list[int]:
        return sorted(since for arrivals in self._arrivals.values() for _, since, _ in arrivals)

    def _place(self, session: SessionKey, step: Step, has_switched: bool) -> tuple[str | None, str] | None:
        """Gives a step's branch and checkout. None if it was not taken in this repository."""
        folder, at = step.moved_to or step.folder, microseconds(step.at)
        location = self._attribution.checkouts.locate(folder)
        if location is None or location.removed_worktree:
            there = [it for it in self._expenses[session] if it.batch.origin.folder == folder]
            nearest = min(
                there, key=lambda it: max(it.batch.first_at - at, at - it.batch.last_at), default=None
            )
            return (nearest.branch, "") if nearest else None
        logs = our_logs(self._context)[session[0]]
        started_at = logs.sessions[session[1]].started_at
        # Git dates a switch to the second. One in the step's second came first only if the log says so.
        at = microseconds(ended(step)) if has_switched else max(at - at % SECOND - 1, started_at)
        logged = "" if step.moved_to or has_switched else step.branch
        history, set_up = self._attribution.checkouts.history(location.root), self._set_up(session)
        if not logged and set_up.precedes(since for since, _ in history):
            at = int(set_up.until * SECOND)
        origin = TurnOrigin(session[1], folder=folder, branch=logged, in_subagent=bool(step.actor))
        batch = TurnBatch.of_counts(origin, [(at, 0, 0, 0, 0)])
        _, owner = next(
            self._attribution.owners(batch, (), None if logs.agent.logs_every_branch else started_at)
        )
        return owner.detached or owner.branch, location.root


def ended(step: Step) -> datetime:
    return step.ended_at or step.at


def _read_trails(context: Context, wanted: set[SessionKey]) -> dict[SessionKey, Trail]:
    """Keeps each trail until one of its session's logs changes, so that a warm run opens none."""
    logs = {key: our_logs(context)[key[0]].sessions[key[1]] for key in sorted(wanted)}
    stamps = {
        key: quick_digest(msgspec.msgpack.encode((it.logs, it.replayed_until))) for key, it in logs.items()
    }
    stored = context.cache.load("trails", dict[str, msgspec.Raw]) or {}
    unread = [Session(agent=key[0], id=key[1]) for key, stamp in stamps.items() if stamp not in stored]
    if unread:
        notes = len(context.source_notes)
        for session in with_steps(context, unread):
            packed = msgspec.msgpack.encode(trail_of(session.steps))
            stored[stamps[session.agent, session.id]] = msgspec.Raw(packed)
        # A log that could not be read must be tried, and named, again.
        if len(context.source_notes) == notes:
            context.cache.save("trails", {stamp: stored[stamp] for stamp in stamps.values()})
    decode = msgspec.msgpack.Decoder(Trail).decode
    return {key: decode(stored[stamp]) for key, stamp in stamps.items()}
