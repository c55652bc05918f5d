"""Episodes and the briefing, at an agent's start, end and compaction."""

import os
from datetime import UTC, datetime

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.cli.context import open_context
from tipstaff.cli.folder import change_folder
from tipstaff.cli.terminal import explain, warn
from tipstaff.git.repo import Repo
from tipstaff.knowledge import episode_steps
from tipstaff.knowledge.clone import read_outbox
from tipstaff.knowledge.episodes import calling_session
from tipstaff.model.wording import printable
from tipstaff.report.briefing import briefing_lines
from tipstaff.report.knowledge import update_lines
from tipstaff.system.deadline import answer_within
from tipstaff.tidy.failed_saves import expire_failures
from tipstaff.tidy.store import SavedStore
from tipstaff.views.briefing import briefing_of
from tipstaff.views.review_queue import git_add_due
from tipstaff.workspace.stamps import forget_old

_EXPIRING_SECONDS = 0.5
"""What takes longer goes on in the background."""
_HOW_TO_NOTE = 'To keep a decision for review: tipstaff knowledge note "TEXT" (--class lesson for a lesson)'


def mark_episode(event: HookEvent, instruction: str, policy: str | None) -> str:
    """Returns what to tell the agent. `instruction` is the guard's, and is told even if the rest fails."""
    lines: list[str] = []
    try:
        if os.path.isdir(event.folder):
            change_folder(event.folder)
        if event.moment != "compact":
            answer_within(_EXPIRING_SECONDS, lambda _: _expire_saves())
        # Even a nameless agent must not end the episode of one that has a name.
        session = event.session or calling_session() or "unknown"
        context = open_context(policy=policy, offline=True)
        if event.moment == "start":
            update = episode_steps.start(context, session, event.agent)
        else:
            update = episode_steps.STEPS[str(event.moment)](context, session)
        for warning in update.warnings:
            warn(warning)
        lines += update_lines(update, read_outbox(context.repo), git_add_due(context.repo))
        if event.moment == "start":
            forget_old(f"{context.cache.folder}/guard")
            briefing = briefing_of(context, session)
            lines += [*briefing_lines(briefing), _HOW_TO_NOTE]
            instruction = "" if briefing.answer.blocked else instruction
    except Exception as error:
        explain(error)
    return "\n".join(map(printable, [f"tipstaff: {instruction}", *lines] if instruction else lines))


def _expire_saves() -> None:
    """Deletes old saves, so that they go even if nobody runs `prune` or `restore`."""
    repo = Repo.discover()
    SavedStore(repo).expire()
    expire_failures(repo, datetime.now(UTC))
