"""The record `review_queue`: the candidates that wait for review, and what waits in the outbox."""

import os
from datetime import timedelta

from tipstaff.git.repo import Repo
from tipstaff.knowledge.clone import pathspec, read_outbox
from tipstaff.knowledge.commit_times import adding_times
from tipstaff.knowledge.ledger import CheckoutLedger, first_listings, read_ledgers
from tipstaff.model.knowledge import CANDIDATES, Candidate, KnowledgeRecord, ReviewQueue
from tipstaff.model.times import EPOCH
from tipstaff.records.knowledge import read_knowledge
from tipstaff.workspace.context import Context, Record


@Record
def load_review_queue(context: Context) -> ReviewQueue:
    repo = context.repo
    records = read_knowledge(context).records
    waiting = {path: record for path, record in records.items() if record.status == "candidate"}
    ledger = _every_ledger(repo) if waiting else CheckoutLedger()
    in_folder = [path for path in records if path.startswith(f"{CANDIDATES}/")]
    tracked = _listed(repo, "--cached") if in_folder else set()
    untracked = [path for path in in_folder if path not in tracked]
    ignored = _listed(repo, "--others", "--ignored", "--exclude-standard") if untracked else set()
    return ReviewQueue(
        has_folder=context.tree.exists(CANDIDATES),
        candidates=_oldest_first(context, waiting, ledger),
        untracked=untracked,
        ignored=not ignored.isdisjoint(untracked),
        pathspec=pathspec(repo, CANDIDATES),
        outbox=read_outbox(repo),
        damaged_ledger_lines=ledger.damaged,
    )


def _every_ledger(repo: Repo) -> CheckoutLedger:
    """Joins every worktree's ledger, so that a candidate has one age, whichever derived it."""
    ledgers = read_ledgers(repo)
    return CheckoutLedger([line for ledger in ledgers for line in ledger.lines], ledgers[0].damaged)


def _listed(repo: Repo, *options: str) -> set[str]:
    return set(os.fsdecode(repo.output("ls-files", "-z", *options, "--", CANDIDATES)).split("\0"))


def _oldest_first(
    context: Context, waiting: dict[str, KnowledgeRecord], ledger: CheckoutLedger
) -> list[Candidate]:
    listings = first_listings(ledger.lines)
    names = {path: path.rpartition("/")[2] for path in waiting}
    committed = {} if all(name in listings for name in names.values()) else adding_times(context)
    queue = []
    for path, record in waiting.items():
        if line := listings.get(names[path]):
            queue.append(Candidate(path, record, line.at, "ledger"))
        elif path in committed:
            queue.append(Candidate(path, record, EPOCH + timedelta(seconds=committed[path]), "commit"))
        else:
            queue.append(Candidate(path, record, record.date, "date" if record.date else None))
    return sorted(queue, key=lambda candidate: (candidate.queued_at or EPOCH, candidate.path))
