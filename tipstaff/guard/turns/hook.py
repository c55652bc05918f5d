"""Follows a turn: notes the files before its first change, and tests them at its end."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.git.repo import Repo
from tipstaff.guard.locks import locked
from tipstaff.guard.reply import HEARS_CALLS, session_mark
from tipstaff.guard.turns import words
from tipstaff.guard.turns.snapshots import as_made, forget_copies, snapshot_of, with_copies
from tipstaff.guard.turns.start import (
    actor_of,
    current_state,
    heard_now,
    logged_steps,
    made_roots,
    saved_state,
    unnoted_roots,
)
from tipstaff.guard.turns.state import Snapshot, TurnState, is_repeat, state_name
from tipstaff.guard.turns.unheard import UnheardWork, changed_at, place_in_log, start_of, unheard_work
from tipstaff.guard.words import from_tipstaff
from tipstaff.hooks.agent_time import TURN_END_SECONDS, needed_seconds
from tipstaff.hooks.agent_wiring import longest_turn_end
from tipstaff.model.session import CALL, Step
from tipstaff.model.wording import with_fix
from tipstaff.verify.content import read_content
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name

NOTING_SECONDS = 20
"""How long a call waits for the files to be noted. Its hook has 30 s."""


class TurnEnd(Struct, kw_only=True):
    send_back: str = ""
    notice: str = ""
    is_left_failing: bool = False
    settles_claims: bool = False
    """Whether nothing is left to say of a claim that the tests pass."""


class TurnFollower:
    def __init__(self, context: Context, hooks: AgentHooks, event: HookEvent) -> None:
        self._context, self._hooks, self._event = context, hooks, event
        self._actor = actor_of(hooks, event)
        self._name = state_name(event, self._actor)
        self._state = TurnState()
        self._notices: list[str] = []

    def note_start(self) -> str:
        """Notes the files that the call may change. Gives what the person is to hear."""
        with self._locked_state(NOTING_SECONDS):
            if self._event.moment == "start":
                # Its time is all that is noted: without a log, it tells the session's files from older ones.
                self._state = replace(self._state, ended_at=self._state.ended_at or time.time())
                return ""
            self._state = current_state(self._context, self._event, self._state)
            steps = [] if self._state.starts else self._steps()
            self._note_unheard(unheard_work(steps, self._state, has_ended=False))
            for root in unnoted_roots(self._context, self._event, self._actor, self._state):
                self._note(root, snapshot_of(read_content(os.fsdecode(root))))
            if not self._actor and (limit := self.short_limit()):
                self._tell_once(from_tipstaff(limit[1]))
        return "\n".join(self._notices)

    def short_limit(self) -> tuple[float, str] | None:
        """Gives the time that the agent allows this hook, and the words for it, if it may be too little."""
        limit = longest_turn_end(self._hooks, self._context.repo)
        if limit and limit[0] < needed_seconds(verify_settings(self._context)):
            return limit[0], words.too_little_time(self._hooks.title, *limit)
        return None

    def end(self, arrived_at: float, *, is_halted: bool) -> TurnEnd:
        """Tests what the turn has changed. `arrived_at` is when the hook began."""
        event = self._event
        with self._locked_state(TURN_END_SECONDS):
            if is_repeat(self._state, event, arrived_at):
                return TurnEnd(settles_claims=True)
            self._state = current_state(self._context, event, self._state)
            steps = self._steps()
            self._note_missed(steps)
            if event.awaits_subagents and not (self._actor or is_halted):
                # The files are in mid-change, and the agent is woken when its subagents are done.
                self._state, ending = replace(self._state, awaits_subagents=True), TurnEnd()
            else:
                ending = TurnEnd(settles_claims=True) if is_halted else self._test_worktrees()
                if ending.send_back:
                    self._state = replace(self._state, sends=self._state.sends + 1, was_sent_back=True)
                else:
                    # Another hook may still send this turn back, which must not begin the count again.
                    sends = self._state.sends if event.turn_id and not self._actor else 0
                    self._state = replace(self._state, starts={}, sent_trees={}, sends=sends)
                    self._state = replace(self._state, new_folders=frozenset())
            answered = max([self._state.answered, *(place_in_log(it) for it in steps if it.kind == CALL)])
            self._state = replace(self._state, ended_at=time.time(), ending=event.identity, answered=answered)
        return replace(ending, notice="\n".join(self._notices))

    @contextmanager
    def _locked_state(self, wait_seconds: float) -> Iterator[None]:
        cache = self._context.cache
        with locked(cache, self._name, wait_seconds) as is_locked:
            # Without a memory, a turn could be sent back for ever.
            if not is_locked:
                cause = "cannot be written" if is_locked is None else "is locked"
                raise Unavailable(f"no turn is tested, since {cache.folder} {cause}")
            saved = self._state = saved_state(self._context, self._event, self._actor)
            yield
            cache.save(self._name, heard_now(self._state))
            kept = {it.copies for it in (*self._state.starts.values(), *self._state.baselines.values())}
            for snapshot in (*saved.starts.values(), *saved.baselines.values()):
                if snapshot.copies not in kept:
                    forget_copies(snapshot, cache)

    def _note(self, root: bytes, start: Snapshot) -> None:
        if os.fsdecode(root) in made_roots(self._context, self._state):
            start = as_made(Repo.discover(os.fsdecode(root)))
        name = cache_name("turn-files", self._name, os.fsdecode(root), start.tree)
        start = with_copies(start, os.fsdecode(root), self._context.cache, name)
        earlier = self._state.baselines.get(root, start)
        baseline = earlier if earlier.branch == start.branch or earlier.head == start.head else start
        self._state = replace(
            self._state,
            starts=self._state.starts | {root: start},
            baselines=self._state.baselines | {root: baseline},
        )

    def _steps(self) -> list[Step]:
        harmless = self._hooks.harmless_tools
        return [it for it in logged_steps(self._context, self._event) if it.tool not in harmless]

    def _note_unheard(self, work: UnheardWork | None) -> None:
        """Notes afterwards how the files stood in each worktree where the log shows such work."""
        if work:
            repo = self._context.repo
            others = {it.moved_to for it in work.calls if os.path.isdir(it.moved_to)}
            for root in (repo.root, *sorted(others and (others & repo.worktrees.keys()) - {repo.root})):
                self._note(os.fsencode(root), start_of(work, read_content(root)))

    def _note_missed(self, steps: list[Step]) -> None:
        """Notes what came unannounced, as when a hook timed out or was missing, or the cache is gone."""
        state = self._state
        work = unheard_work(steps, state, has_ended=True)
        if not state.starts:
            if os.path.exists(session_mark(self._event.session, HEARS_CALLS) or ""):
                work = work and replace(work, lag=0)
            elif not (steps or self._actor):
                work = UnheardWork(state.ended_at)
            self._note_unheard(work)
        elif work and (start := state.starts.get(os.fsencode(self._context.repo.root))):
            # An edit that left its file older than the note was made before it.
            noted = {self._context.repo.path(os.fsdecode(it)) for it in start.changes}
            if any(changed_at(it) < start.at for it in work.edited & noted):
                self._state = replace(
                    state, baselines={r: it for r, it in state.baselines.items() if it != start}
                )
                self._note_unheard(work)
        for root in made_roots(self._context, state):
            if os.fsencode(root) not in self._state.starts:
                self._note(os.fsencode(root), Snapshot())

    def _test_worktrees(self) -> TurnEnd:
        # A call that only notes the files has no use for what runs the tests.
        from tipstaff.guard.turns.worktree import judge_worktree, left_branches

        send_backs: list[str] = []
        passes = is_left_failing = False
        starts = {root: it for root, it in self._state.starts.items() if os.path.exists(root + b"/.git")}
        places = [(root, it) for root in starts for it in (None, *left_branches(root, starts[root]))]
        for root, left in places:
            try:
                judged = judge_worktree(self._context, root, self._state, left)
            except TipstaffError as error:
                self._tell_once(words.not_run(with_fix(error.message, error.fix)))
                continue
            self._state = judged.state
            if judged.could_not_run:
                self._tell_once(judged.notice)
            elif judged.notice:
                self._notices.append(judged.notice)
            send_backs += filter(None, [judged.send_back])
            passes |= judged.passes
            is_left_failing |= judged.is_left_failing
        has_spoken = bool(send_backs or self._state.sends)
        return TurnEnd(
            send_back="\n\n".join(send_backs),
            is_left_failing=is_left_failing,
            settles_claims=has_spoken or passes,
        )

    def _tell_once(self, notice: str) -> None:
        if notice not in self._state.told:
            self._state = replace(self._state, told=(*self._state.told, notice))
            self._notices.append(notice)
