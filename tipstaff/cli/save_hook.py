"""The part of an agent's hooks that saves work. It has a process and a time limit of its own."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.formats.files import open_privately
from tipstaff.guard.reply import session_mark
from tipstaff.guard.save_progress import SaveProgress
from tipstaff.hooks.agent_time import saving_seconds
from tipstaff.model.saved import END_OF_SESSION, END_OF_TURN
from tipstaff.system.deadline import answer_within
from tipstaff.tidy.failed_saves import SOME_COMMAND, FailedSave, record_failure

_COPYING_SECONDS = 12
"""No file is copied later. The rest of the wait is for writing the list of what was."""
_TRACE_SECONDS = 0.5
_REASONS = {"turn_end": END_OF_TURN, "end": END_OF_SESSION}

Send = Callable[[bytes, bool], bool]


def save_work(hooks: AgentHooks, event: HookEvent, arrived_at: float) -> str:
    """Waits for the save, and gives what the person must be told. That is nothing if all went well."""
    started = time.monotonic() - (time.time() - arrived_at)
    seconds = saving_seconds(hooks, event.name)
    attempt = FailedSave(
        at=datetime.fromtimestamp(arrived_at, UTC),
        session=event.session,
        reason=_REASONS.get(str(event.moment))
        or ("ExitWorktree" if event.removes_worktree else SOME_COMMAND),
        folder=os.path.abspath(event.command_folder or event.folder),
    )

    def job(send: Send) -> None:
        # Imported after the fork, so that the save outlives a hook that is killed early.
        from tipstaff.guard.saves import Saver

        def tell(progress: SaveProgress) -> bool:
            # The standard library's JSON keeps the bytes of a name that is not UTF-8.
            return send(json.dumps(msgspec.to_builtins(progress)).encode(), progress.attempt is None)

        Saver(event, attempt, started + _COPYING_SECONDS, tell).run()

    with _taking_turns(event, started + seconds) as is_needed:
        if not is_needed:
            return ""
        line, ended = answer_within(started + seconds - time.monotonic(), job)
    progress = msgspec.convert(json.loads(line), SaveProgress) if line else SaveProgress(attempt)
    if progress.attempt:
        cause = "the process that saves died" if ended else f"the save did not finish within {seconds:g} s"
        failure = replace(progress.attempt, cause=cause)
        progress.add_failure(failure)
        # It gets a process of its own, since it may be the disk that hangs.
        answer_within(_TRACE_SECONDS, lambda _: record_failure(failure))
    return "\n".join(progress.notices)


@contextmanager
def _taking_turns(event: HookEvent, deadline: float) -> Iterator[bool]:
    """Waits for another hook that is at work on the same event, and says whether a save is still needed.

    The user's and the repository's hooks run side by side. Only a hook that was already waiting sees the
    other's mark of success, so the same command is saved afresh the next time.
    """
    subject = (event.subagent, event.moment, event.folder, event.command_folder, event.command)
    path = session_mark(event.session, "saving", ascii(subject)) or ""
    try:
        lock = open_privately(path, os.O_RDWR)
    except OSError:
        yield True
        return
    try:
        _wait_for(lock, deadline)
        yield not os.fstat(lock).st_size
        with suppress(OSError):
            os.unlink(path)
            os.write(lock, b"done")
    finally:
        os.close(lock)


def _wait_for(lock: int, deadline: float) -> None:
    """Takes the lock if it can. Unlike `flock`, this kind does not pass to a child that outlives the hook."""
    while time.monotonic() < deadline:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except (BlockingIOError, PermissionError):
            time.sleep(0.005)
        except OSError:
            break  # This file system has no locks.
