"""Saves what a call is about to wipe, or what a worktree holds at an ending."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.errors import TipstaffError
from tipstaff.git.repo import Repo, repos_in
from tipstaff.git.trunk import Trunk
from tipstaff.guard.reply import Faults, surviving
from tipstaff.guard.save_progress import SaveProgress
from tipstaff.model.saved import SavedWork
from tipstaff.tidy.at_risk import at_risk_at_end, at_risk_of_command
from tipstaff.tidy.episode_marks import only_marks_episodes
from tipstaff.tidy.failed_saves import FailedSave, forget_failure, record_failure
from tipstaff.tidy.outgrown import drop_outgrown
from tipstaff.tidy.saving import ToSave, save
from tipstaff.workspace.paths import store_folder

_RECORDING_SECONDS = 1
_TOO_LATE = "the call went ahead before the save had finished"


class Saver:
    """Does one event's saves. `tell` passes on how far it has got, and says whether the hook still waits."""

    def __init__(
        self, event: HookEvent, attempt: FailedSave, deadline: float, tell: Callable[[SaveProgress], bool]
    ) -> None:
        self._event = event
        self._first = attempt
        self._deadline = deadline
        self._tell = tell
        self._progress = SaveProgress(attempt=attempt)
        self._settled: list[FailedSave] = []
        self._has_failed = False

    def run(self) -> None:
        faults: Faults = {}
        with surviving(faults, "save"):
            if self._event.moment == "before_call":
                self._before_wipe()
            else:
                self._at_ending()
        for cause in faults.values():
            self._fail(cause)
        self._progress.attempt = None
        if not self._tell(self._progress) and self._event.moment == "end":
            # The hook has taken the save for failed, but no agent wipes a worktree just after this event.
            time.sleep(_RECORDING_SECONDS)
            for attempt in self._settled if self._has_failed else (self._first, *self._settled):
                forget_failure(attempt)

    def _before_wipe(self) -> None:
        event = self._event
        if event.removes_worktree:
            for repo in repos_in(event.folder):
                if repo.git_dir != repo.common_dir:
                    self._save_worktree(repo)
            return
        risks = at_risk_of_command(event.command or "", self._first.folder, _trunk_of, self._deadline)
        if risks.problems:
            for repo in repos_in(self._first.folder):
                self._begin(repo, self._first.reason)
            self._fail("; ".join(risks.problems))
        for repo, wanted in risks.saves:
            self._save(repo, wanted)

    def _at_ending(self) -> None:
        event = self._event
        # A subagent's end leaves its parent's worktree where it is.
        for repo in repos_in(event.folder or ".", "" if event.subagent else event.home_folder):
            if event.moment == "end" or repo.git_dir != repo.common_dir:
                self._save_worktree(repo)

    def _save_worktree(self, repo: Repo) -> None:
        attempt = self._begin(repo, self._first.reason)
        wanted = at_risk_at_end(repo, _trunk_of, attempt.reason)
        work = self._save(repo, wanted) if wanted else None
        if self._event.moment != "before_call":
            if work:
                drop_outgrown(repo, work, self._event.session)
            if work or not wanted:
                forget_failure(attempt)
                self._settled.append(attempt)

    def _save(self, repo: Repo, wanted: ToSave) -> SavedWork | None:
        self._begin(repo, wanted.reason)
        # The next session writes these anew, and they would then be in the way of a restore.
        ignored = [it for it in wanted.ignored if not only_marks_episodes(repo.root, it)]
        try:
            work = save(
                repo, replace(wanted, session=self._event.session, ignored=ignored), deadline=self._deadline
            )
        except TipstaffError as error:
            self._fail(error.message)
            return None
        if work.missed:
            self._progress.add_partial(work)
        if not self._tell(self._progress) and self._event.moment == "before_call":
            self._fail(_TOO_LATE)
        return work

    def _begin(self, repo: Repo, reason: str) -> FailedSave:
        attempt = replace(self._first, reason=reason, folder=repo.root, store=store_folder(repo))
        self._progress.attempt = attempt
        self._tell(self._progress)
        return attempt

    def _fail(self, cause: str) -> None:
        failure = replace(self._progress.attempt or self._first, cause=cause)
        self._has_failed = True
        record_failure(failure)
        self._progress.add_failure(failure)


def _trunk_of(repo: Repo) -> Trunk:
    # A call that discards nothing, such as a plain switch, never gets here.
    from tipstaff.engine.opening import new_context
    from tipstaff.workspace.trunk import find_trunk

    return find_trunk(new_context(repo, "local"))
