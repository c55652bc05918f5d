"""Turns the ledger's evidence into session records and candidates.

Files are written first and logged after. A file that is there but not logged is logged by the next run.
"""

import os

from tipstaff.errors import ParseError
from tipstaff.formats.files import write_atomically
from tipstaff.formats.text import decode, encode_like
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import shown
from tipstaff.knowledge.compose import Draft, candidate_text
from tipstaff.knowledge.episodes import Episode, episodes_of
from tipstaff.knowledge.evidence import NEEDS, draft_of
from tipstaff.knowledge.known_records import KnownRecords
from tipstaff.knowledge.ledger import log_derived
from tipstaff.knowledge.queue_update import Change, QueueUpdate
from tipstaff.knowledge.session_record import last_word, session_text
from tipstaff.knowledge.writing import is_plain, new_path, place_for, require_plain
from tipstaff.model.knowledge import CANDIDATES, LEDGER, OUTBOX, SESSIONS, id_in_name
from tipstaff.workspace.context import Context


class Deriver:
    def __init__(self, context: Context, outcome: QueueUpdate, waits: bool, dry_run: bool) -> None:
        """With `waits`, new records go to the outbox."""
        self.repo, self.now = context.repo, context.now
        self.outcome, self.waits, self.dry_run = outcome, waits, dry_run
        self.known = KnownRecords(context.repo)

    def derive(self) -> None:
        ledger = self.known.ledger
        self.outcome.warnings += [f"left out: {bad.path}:{bad.line}: {bad.cause}" for bad in ledger.damaged]
        episodes = episodes_of(ledger.lines)
        for episode in episodes:
            if drafts := self._drafts(episode):
                self._derive(episode, drafts, recent=episode.is_open or episode is episodes[-1])

    def _drafts(self, episode: Episode) -> list[Draft]:
        drafts: dict[str, Draft] = {}
        for line in episode.lines:
            if line.event in NEEDS and line.number > episode.derived_elsewhere_to:
                if draft := draft_of(line, episode.id):
                    drafts.setdefault(draft.id, draft)
                elif not line.text(NEEDS[line.event]):
                    cause = f"{line.event} has no {NEEDS[line.event]}"
                    self.outcome.warnings.append(f"left out: {LEDGER}:{line.number}: {cause}")
        return list(drafts.values())

    def _derive(self, episode: Episode, drafts: list[Draft], recent: bool) -> None:
        paths = []
        # First, since the candidates cite it.
        if self._is_due(episode.id, recent):
            paths.append(self._create(SESSIONS, episode.id, session_text(self.repo, episode)))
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
        path = new_path(folder, record_id, self.waits)
        require_plain(self.repo, path)
        if not self.dry_run:
            write_atomically(place_for(self.repo, path), text.encode())
        self.outcome.changes.append(Change("written", path))
        return path

    def _update_session(self, episode: Episode) -> str | None:
        """Bring it up to date where it lies. A second copy on another branch would only conflict."""
        if last_word(episode).number < episode.derived_to:
            return None
        for root, path in self.known.places(episode.id):
            at_hand = path.startswith(OUTBOX) or (root == self.repo.root and not self.waits)
            if at_hand and id_in_name(path) == episode.id and is_plain(root, path):
                try:
                    original = Folder(root).read(path)
                    earlier = decode(original)
                except ParseError:
                    continue
                text = session_text(self.repo, episode, earlier)
                if text != earlier:
                    if not self.dry_run:
                        write_atomically(os.path.join(root, path), encode_like(original, text))
                    self.outcome.changes.append(Change("updated", shown(self.repo, root, path)))
                return path
        return None
