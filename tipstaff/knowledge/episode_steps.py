"""Notes, and an episode's start, compaction and end. Each of those three derives, and then carries."""

from collections.abc import Callable
from contextlib import nullcontext

from tipstaff.errors import BadInput, suggestion
from tipstaff.knowledge.carry import Carrier
from tipstaff.knowledge.compose import printable_lines
from tipstaff.knowledge.derive import Deriver
from tipstaff.knowledge.episodes import Episode, current_episode, episodes_of, open_episode
from tipstaff.knowledge.evidence import DECISION, OBSERVATION, draft_of
from tipstaff.knowledge.ledger import CLOSED, append, read_ledger
from tipstaff.knowledge.queue_update import QueueUpdate
from tipstaff.knowledge.writing import locked, new_path, on_protected_trunk
from tipstaff.model.knowledge import CLASSES, SESSIONS
from tipstaff.workspace.context import Context

_DECIDED = ("convention", "constraint")


def note(
    context: Context, agent_session: str, text: str, record_class: str, evidence: list[str]
) -> QueueUpdate:
    """Logs a note. It opens an episode if none is open, so that no note is lost."""
    record_class = record_class.lower()
    if record_class not in CLASSES:
        hint = suggestion(record_class, CLASSES)
        raise BadInput(f"--class must be one of {', '.join(CLASSES)}, not {record_class!r}{hint}")
    if not (text := printable_lines(text)):
        raise BadInput("the note is empty", fix='tipstaff knowledge note "what was decided or seen"')
    decided = record_class in _DECIDED
    fields: dict[str, object] = (
        {"decision": text} if decided else {"kind": "note", "subject": ".", "statement": text}
    )
    fields |= {"class": record_class, "evidence": list(filter(None, map(printable_lines, evidence)))}
    with locked(context.repo):
        update = _join_or_open(context, agent_session, _current(context, agent_session))
        append(context.repo, DECISION if decided else OBSERVATION, context.now, update.episode, **fields)
    return update


def start(context: Context, agent_session: str, provider: str = "") -> QueueUpdate:
    with locked(context.repo):
        episode = _current(context, agent_session)
        own = episode if episode and episode.agent_session == agent_session else None
        return _derive_and_carry(context, _join_or_open(context, agent_session, own, provider))


def end(context: Context, agent_session: str) -> QueueUpdate:
    update = QueueUpdate()
    with locked(context.repo):
        if episode := _current(context, agent_session):
            has_record = any(draft_of(line, episode.id) for line in episode.lines)
            path = new_path(SESSIONS, episode.id, on_protected_trunk(context)) if has_record else ""
            append(context.repo, CLOSED, context.now, episode.session, outcome="closed", session_path=path)
            update.episode, update.episode_was = episode.session, "ended"
        return _derive_and_carry(context, update)


def derive(context: Context, dry_run: bool = False) -> QueueUpdate:
    with nullcontext() if dry_run else locked(context.repo):
        return _derive_and_carry(context, QueueUpdate(), dry_run)


STEPS: dict[str, Callable[[Context, str], QueueUpdate]] = {
    "start": start,
    "end": end,
    "compact": lambda context, _: derive(context),
}


def _current(context: Context, agent_session: str) -> Episode | None:
    return current_episode(episodes_of(read_ledger(context.repo.root).lines), agent_session)


def _join_or_open(
    context: Context, agent_session: str, episode: Episode | None, provider: str = ""
) -> QueueUpdate:
    if episode:
        return QueueUpdate(episode=episode.session, episode_was="already open")
    return QueueUpdate(
        episode=open_episode(context.repo, context.now, agent_session, provider), episode_was="started"
    )


def _derive_and_carry(context: Context, update: QueueUpdate, dry_run: bool = False) -> QueueUpdate:
    to_outbox = on_protected_trunk(context)
    Deriver(context, update, to_outbox, dry_run).derive()
    Carrier(context, update, to_outbox, dry_run).carry()
    return update
