"""Episodes and the briefing, at an agent's start, end and compaction."""

import os

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.cli.briefing_output import briefing_lines
from tipstaff.cli.context import open_context
from tipstaff.cli.folder import change_folder
from tipstaff.cli.knowledge_output import outcome_lines
from tipstaff.cli.terminal import explain, warn
from tipstaff.knowledge import episode_steps
from tipstaff.knowledge.episodes import calling_session
from tipstaff.model.wording import printable
from tipstaff.views.briefing import briefing_of
from tipstaff.workspace.stamps import forget_old

_HOW_TO_NOTE = 'To keep a decision for review: tipstaff knowledge note "TEXT" (--class lesson for a lesson)'


def mark_episode(event: HookEvent, instruction: str, policy: str | None) -> str:
    """What the agent is to be told. `instruction` is the guard's, and is told even if the rest fails."""
    lines: list[str] = []
    try:
        if os.path.isdir(event.folder):
            change_folder(event.folder)
        # Even a nameless agent must not end the episode of one that has a name.
        session = event.session or calling_session() or "unknown"
        context = open_context(policy=policy, offline=True)
        if event.moment == "start":
            outcome = episode_steps.start(context, session, event.agent)
        else:
            outcome = episode_steps.STEPS[str(event.moment)](context, session)
        for warning in outcome.warnings:
            warn(warning)
        lines += outcome_lines(context.repo, outcome)
        if event.moment == "start":
            forget_old(f"{context.cache.folder}/guard")
            briefing = briefing_of(context, session)
            lines += [*briefing_lines(context, briefing), _HOW_TO_NOTE]
            instruction = "" if briefing.answer.blocked else instruction
    except Exception as error:
        explain(error)
    return "\n".join(map(printable, [f"tipstaff: {instruction}", *lines] if instruction else lines))
