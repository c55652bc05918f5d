"""Where in a clone a record is, or has been, so that none is written twice."""

import os
import re
from functools import cached_property

from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import checkouts
from tipstaff.knowledge.ledger import DERIVED, PROMOTED, REJECTED, LedgerLine, read_ledgers
from tipstaff.knowledge.writing import OUTBOX_FOLDERS
from tipstaff.model.knowledge import CANDIDATES, CURATED, SESSIONS, id_in_name

_TRACKED = (CANDIDATES, CURATED, SESSIONS)

RecordLocation = tuple[str, str]
"""A worktree's root, and a path in it."""


class KnownRecords:
    """A view of one moment: make it under the lock."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        ledgers = read_ledgers(repo)
        self.ledger = ledgers[0]
        self.lines = [line for ledger in ledgers for line in ledger.lines]

    @cached_property
    def listed(self) -> dict[str, LedgerLine]:
        """Gives by id the earliest line that says a record was derived."""
        derived = sorted((line for line in self.lines if line.event == DERIVED), key=lambda line: line.at)
        return {id_in_name(path): line for line in reversed(derived) for path in line.paths}

    @cached_property
    def decided(self) -> set[str]:
        return {line.text("id") for line in self.lines if line.event in (PROMOTED, REJECTED)}

    @cached_property
    def _files(self) -> dict[str, list[RecordLocation]]:
        found: dict[str, list[RecordLocation]] = {}
        for root in checkouts(self.repo):
            for folder in (*_TRACKED, *OUTBOX_FOLDERS.values()):
                for path in Folder(root).markdown(folder):
                    found.setdefault(id_of(path), []).append((root, path))
        return found

    def places(self, record_id: str) -> list[RecordLocation]:
        """Lists where a record lies: in this worktree first, and in a tree before its outbox."""
        return self._files.get(record_id, [])

    @cached_property
    def on_branches(self) -> set[str]:
        """Gives the ids that the tip of any branch holds."""
        tips = set(self.repo.output("rev-parse", "--branches", "--remotes").split())
        request = b"".join(b"%b:%b\n" % (tip, folder.encode()) for tip in tips for folder in _TRACKED)
        answers = self.repo.output("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=request)
        trees = {answer.split()[0] for answer in answers.splitlines() if answer.endswith(b" tree")}
        if not trees:
            return set()
        listing = ("rev-list", "--objects", "--missing=allow-any", "--stdin")
        rows = os.fsdecode(self.repo.output(*listing, stdin=b"\n".join(trees) + b"\n")).split("\n")
        return {id_of(row.partition(" ")[2]) for row in rows}

    def was_committed(self, record_id: str) -> bool:
        return record_id in self.on_branches or record_id in self._in_history

    @cached_property
    def _in_history(self) -> set[str]:
        """Gives the ids that any commit, stash or reflog has ever held. It costs a whole walk."""
        walk = ("log", "--all", "--reflog", "--full-history", "--root", "--no-renames", "--no-follow")
        names = self.repo.output(*walk, "--no-notes", "--format=", "--name-only", "-z", "--", *_TRACKED)
        return {id_of(path.strip("\n")) for path in os.fsdecode(names).split("\0") if path}


def id_of(path: str) -> str:
    """Gives the id in a file's name.

    majordomus names a session record `TIME--ID--BRANCH--HEAD--DIGEST.md`.
    """
    name = id_in_name(path)
    return name.split("--")[1] if re.match(r"\d{8}T\d{6}Z--", name) else name
