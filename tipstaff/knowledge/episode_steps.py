"""Notes, and the boundaries of an episode. Every boundary derives, then carries."""

from collections.abc import Callable
from contextlib import nullcontext

from tipstaff.errors import BadInput, suggestion
from tipstaff.knowledge.carry import Carrier
from tipstaff.knowledge.compose import harmless
from tipstaff.knowledge.derive import Deriver
from tipstaff.knowledge.episodes import Episode, current_episode, episodes_of, open_episode
from tipstaff.knowledge.evidence import DECISION, OBSERVATION, draft_of
from tipstaff.knowledge.ledger import CLOSED, append, read_ledger
from tipstaff.knowledge.queue_update import QueueUpdate
from tipstaff.knowledge.writing import locked, new_path, on_protected_trunk
from tipstaff.model.knowledge import CLASSES, SESSIONS
from tipstaff.workspace.context import Context

_ALIASES = {"decision": "convention", "observation": "lesson"}
_DECIDED = ("convention", "constraint")


def note(context: Context, agent: str, text: str, record_class: str, evidence: list[str]) -> QueueUpdate:
    """Opens an episode if none is open, so that no note is lost for want of one."""
    record_class = _ALIASES.get(record_class.lower(), record_class.lower())
    if record_class not in CLASSES:
        hint = suggestion(record_class, CLASSES)
        raise BadInput(f"--class must be one of {', '.join(CLASSES)}, not {record_class!r}{hint}")
    if not (text := harmless(text)):
        raise BadInput("the note is empty", fix='tipstaff knowledge note "what was decided or seen"')
    decided = record_class in _DECIDED
    fields: dict[str, object] = (
        {"decision": text} if decided else {"kind": "note", "subject": ".", "statement": text}
    )
    fields |= {"class": record_class, "evidence": list(filter(None, map(harmless, evidence)))}
    with locked(context.repo):
        outcome = _join(context, agent, _current(context, agent))
        append(context.repo, DECISION if decided else OBSERVATION, context.now, outcome.episode, **fields)
    return outcome


def start(context: Context, agent: str, provider: str = "") -> QueueUpdate:
    with locked(context.repo):
        episode = _current(context, agent)
        own = episode if episode and episode.agent_session == agent else None
        return _settle(context, _join(context, agent, own, provider))


def end(context: Context, agent: str) -> QueueUpdate:
    outcome = QueueUpdate()
    with locked(context.repo):
        if episode := _current(context, agent):
            has_record = any(draft_of(line, episode.id) for line in episode.lines)
            path = new_path(SESSIONS, episode.id, on_protected_trunk(context)) if has_record else ""
            append(context.repo, CLOSED, context.now, episode.session, outcome="closed", session_path=path)
            outcome.episode, outcome.episode_was = episode.session, "ended"
        return _settle(context, outcome)


def derive(context: Context, dry_run: bool = False) -> QueueUpdate:
    with nullcontext() if dry_run else locked(context.repo):
        return _settle(context, QueueUpdate(), dry_run)


STEPS: dict[str, Callable[[Context, str], QueueUpdate]] = {
    "start": start,
    "end": end,
    "compact": lambda context, _: derive(context),
}


def _current(context: Context, agent: str) -> Episode | None:
    return current_episode(episodes_of(read_ledger(context.repo.root).lines), agent)


def _join(context: Context, agent: str, episode: Episode | None, provider: str = "") -> QueueUpdate:
    if episode:
        return QueueUpdate(episode=episode.session, episode_was="already open")
    return QueueUpdate(
        episode=open_episode(context.repo, context.now, agent, provider), episode_was="started"
    )


def _settle(context: Context, outcome: QueueUpdate, dry_run: bool = False) -> QueueUpdate:
    waits = on_protected_trunk(context)
    Deriver(context, outcome, waits, dry_run).derive()
    Carrier(context, outcome, waits, dry_run).carry()
    return outcome
