"""The review queue, what waits in the outbox, and the `git add` that is due."""

import os
from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.errors import ParseError
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import pathspec, read_outbox
from tipstaff.knowledge.record_file import parse_record
from tipstaff.model.knowledge import (
    CANDIDATES,
    CURATED,
    SESSIONS,
    Candidate,
    KnowledgeRecord,
    ReviewQueue,
    Unreadable,
)
from tipstaff.model.wording import shell_words
from tipstaff.records.review_queue import load_review_queue
from tipstaff.workspace.context import Context

_FOLDERS = (CANDIDATES, CURATED, SESSIONS)


class QueueStatus(Struct):
    """The queue, held against the policy's limits."""

    queue: ReviewQueue
    now: datetime
    cap: int
    longest_wait: timedelta

    @property
    def is_over_cap(self) -> bool:
        return len(self.queue.candidates) > self.cap

    @property
    def too_old(self) -> int:
        return sum(map(self.is_too_old, self.queue.candidates))

    def is_too_old(self, candidate: Candidate) -> bool:
        return candidate.has_waited_over(self.longest_wait, self.now)


def queue_status(context: Context) -> QueueStatus:
    return QueueStatus(
        load_review_queue(context),
        context.now,
        context.policy["knowledge.candidates_max_files"],
        context.policy.minutes("knowledge.candidate_max_age_minutes"),
    )


def outbox_candidates(context: Context) -> tuple[dict[str, KnowledgeRecord], list[Unreadable]]:
    """Reads those of every worktree. Returns them by path, and the files that cannot be read."""
    waiting, unreadable = {}, []
    for path in read_outbox(context.repo).candidates:
        try:
            record = parse_record(Folder(context.repo.root).read(path))
        except ParseError as error:
            unreadable.append(Unreadable(path, error.line, error.cause))
            continue
        if record and record.status == "candidate":
            waiting[path] = record
    return waiting, unreadable


def git_add_due(repo: Repo) -> str:
    """Gives the command that stages every record that is new, changed or moved, if there is any."""
    pending = _records(repo, "--others", "--modified")
    if not pending:
        return ""
    if _records(repo, "--others", "--ignored", "--exclude-standard"):
        program, operands = "git add --force", pending
    else:
        program = "git add"
        operands = [folder for folder in _FOLDERS if any(path.startswith(f"{folder}/") for path in pending)]
    return f"{program} {shell_words(*(pathspec(repo, operand) for operand in operands))}"


def _records(repo: Repo, *options: str) -> list[str]:
    paths = os.fsdecode(repo.output("ls-files", "-z", *options, "--", *_FOLDERS)).split("\0")
    return sorted({path for path in paths if path.lower().endswith(".md")})
