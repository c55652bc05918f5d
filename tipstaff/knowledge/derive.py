"""Turns the ledger's evidence into session records and candidates.

Files are written first and logged after. A file that is there but not logged is logged by the next run.
"""

import os
import re

from tipstaff.errors import ParseError
from tipstaff.formats.files import write_atomically
from tipstaff.formats.text import decode, encode_like
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import display_path
from tipstaff.knowledge.compose import Draft, candidate_text, document, listing, quoted, scalar
from tipstaff.knowledge.episodes import Episode, episodes_of
from tipstaff.knowledge.evidence import DECISION, QUESTION, REQUIRED_FIELD, draft_of, task_of
from tipstaff.knowledge.known_records import KnownRecords
from tipstaff.knowledge.ledger import CLOSED, LedgerLine, log_derived
from tipstaff.knowledge.queue_update import FileAction, QueueUpdate
from tipstaff.knowledge.writing import is_link_free, new_path, prepare_path, require_link_free
from tipstaff.model.knowledge import CANDIDATES, LEDGER_FILE, OUTBOX, SESSIONS, id_in_name
from tipstaff.model.times import format_time
from tipstaff.workspace.context import Context

_COMMIT = re.compile(r"[0-9a-f]{7,64}")


class Deriver:
    def __init__(self, context: Context, update: QueueUpdate, to_outbox: bool, dry_run: bool) -> None:
        """With `to_outbox`, new records go to the outbox."""
        self.repo, self.now = context.repo, context.now
        self.update, self.to_outbox, self.dry_run = update, to_outbox, dry_run
        self.known = KnownRecords(context.repo)

    def derive(self) -> None:
        ledger = self.known.ledger
        self.update.warnings += [f"left out: {bad.path}:{bad.line}: {bad.cause}" for bad in ledger.damaged]
        episodes = episodes_of(ledger.lines)
        for episode in episodes:
            if drafts := self._drafts(episode):
                self._derive(episode, drafts, recent=episode.is_open or episode is episodes[-1])

    def _drafts(self, episode: Episode) -> list[Draft]:
        drafts: dict[str, Draft] = {}
        for line in episode.lines:
            if line.event in REQUIRED_FIELD and line.number > episode.derived_elsewhere_to:
                if draft := draft_of(line, episode.id):
                    drafts.setdefault(draft.id, draft)
                elif not line.text(REQUIRED_FIELD[line.event]):
                    cause = f"{line.event} has no {REQUIRED_FIELD[line.event]}"
                    self.update.warnings.append(f"left out: {LEDGER_FILE}:{line.number}: {cause}")
        return list(drafts.values())

    def _derive(self, episode: Episode, drafts: list[Draft], recent: bool) -> None:
        paths = []
        # First, since the candidates cite it.
        if self._is_due(episode.id, recent):
            paths.append(self._create(SESSIONS, episode.id, _session_text(self.repo, episode)))
        elif path := self._update_session(episode) or self._unlogged(episode.id):
            paths.append(path)
        for draft in drafts:
            if self._is_due(draft.id, recent):
                paths.append(self._create(CANDIDATES, draft.id, candidate_text(draft)))
            elif path := self._unlogged(draft.id):
                paths.append(path)
        if paths and not self.dry_run:
            others = {draft.id for draft in drafts} - set(map(id_in_name, paths))
            decided = len(others & self.known.decided)
            log_derived(
                self.repo, self.now, episode.session, paths, unchanged=len(others) - decided, skipped=decided
            )

    def _is_due(self, record_id: str, recent: bool) -> bool:
        known = self.known
        if known.places(record_id) or record_id in known.decided:
            return False
        if record_id not in known.listed:
            return record_id not in known.on_branches
        # Derived once and now nowhere: on another branch, or lost to something like `git clean`.
        return recent and not known.was_committed(record_id)

    def _unlogged(self, record_id: str) -> str | None:
        if record_id in self.known.listed or record_id in self.known.decided:
            return None
        return next((path for _, path in self.known.places(record_id)), None)

    def _create(self, folder: str, record_id: str, text: str) -> str:
        path = new_path(folder, record_id, self.to_outbox)
        require_link_free(self.repo, path)
        if not self.dry_run:
            write_atomically(prepare_path(self.repo, path), text.encode())
        self.update.changes.append(FileAction("written", path))
        return path

    def _update_session(self, episode: Episode) -> str | None:
        """Updates a session record where it lies. A second copy on another branch would only conflict."""
        if _last_line(episode).number < episode.derived_to:
            return None
        for root, path in self.known.places(episode.id):
            at_hand = path.startswith(OUTBOX) or (root == self.repo.root and not self.to_outbox)
            if at_hand and id_in_name(path) == episode.id and is_link_free(root, path):
                try:
                    original = Folder(root).read(path)
                    earlier = decode(original)
                except ParseError:
                    continue
                text = _session_text(self.repo, episode, earlier)
                if text != earlier:
                    if not self.dry_run:
                        write_atomically(os.path.join(root, path), encode_like(original, text))
                    self.update.changes.append(FileAction("updated", display_path(self.repo, root, path)))
                return path
        return None


def _last_line(episode: Episode) -> LedgerLine:
    """Gives the episode's end, or its latest evidence while it is open."""
    return episode.closed or next(line for line in reversed(episode.lines) if line.event in REQUIRED_FIELD)


def _session_text(repo: Repo, episode: Episode, earlier: str = "") -> str:
    """Writes an episode's record in majordomus's `session/v1`, keeping the body of the `earlier` text."""
    first, last = episode.started or episode.lines[0], _last_line(episode)
    ended = last.event == CLOSED and last.text("outcome") != "interrupted"
    branch = last.text("branch")
    heads = {"start_head": first.text("head"), "head": last.text("head")}
    header = [
        "schema: session/v1",
        "kind: session",
        f"session_id: {episode.id}",
        f"title: {quoted(f'Episode {episode.id}' + (f' on {branch}' if branch else ''))}",
        f"created_at: {format_time(last.at)}",
        f"started_at: {format_time(first.at)}",
        f"closed_at: {format_time(last.at)}",
        f"outcome: {'closed' if ended else 'interrupted'}",
        *([f"branch: {_branch(branch)}"] if branch else []),
        *(f"{key}: {commit}" for key, commit in heads.items() if _COMMIT.fullmatch(commit)),
        *listing("commits", _commits(repo, *heads.values())),
        *listing("tasks", filter(None, map(task_of, episode.lines))),
        *listing("decisions", _values(episode, DECISION, "decision")),
        *listing("questions", _values(episode, QUESTION, "question")),
    ]
    _, boundary, body = earlier.partition("\n---\n")
    return document(header, body if boundary else f"\n# Episode {episode.id}\n")


def _branch(name: str) -> str:
    return name if name in ("main", "master") else scalar(name)


def _values(episode: Episode, event: str, key: str) -> list[str]:
    return [line.text(key) for line in episode.lines if line.event == event and line.text(key)]


def _commits(repo: Repo, start: str, end: str) -> list[str]:
    """Lists the commits between the two, or none if a rebase or a switch has cut that line."""
    if start == end or not (_COMMIT.fullmatch(start) and _COMMIT.fullmatch(end)):
        return []
    if not repo.is_ancestor(start, end):
        return []
    return (repo.ask("rev-list", "--reverse", "--first-parent", f"{start}..{end}", "--") or "").split()
