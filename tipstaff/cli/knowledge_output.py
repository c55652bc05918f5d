"""Prints the reviewed records, the review queue, what was written, and the `git add` that is due."""

import os

from tipstaff.cli.terminal import print_json, print_table, say, warn
from tipstaff.git.repo import Repo
from tipstaff.knowledge.clone import pathspec, read_outbox
from tipstaff.knowledge.decisions import who_decides
from tipstaff.knowledge.queue_update import QueueUpdate
from tipstaff.model.knowledge import CANDIDATES, CURATED, SESSIONS, ReviewQueue, Unreadable, id_in_name
from tipstaff.model.wording import counted, printable, shell_words
from tipstaff.records.knowledge import read_knowledge
from tipstaff.records.review_queue import load_review_queue
from tipstaff.views.curated import search_curated
from tipstaff.views.queue import (
    describe,
    describe_record,
    outbox_candidates,
    outbox_remark,
    queue_warnings,
    waited,
)
from tipstaff.workspace.context import Context

_FOLDERS = (CANDIDATES, CURATED, SESSIONS)
_WOULD = {"written": "write", "updated": "update", "carried": "carry", "dropped": "drop"}


def print_outcome(repo: Repo, outcome: QueueUpdate, as_json: bool, dry_run: bool = False) -> None:
    for warning in outcome.warnings:
        warn(warning)
    if as_json:
        due = "" if dry_run else git_add_due(repo)
        outbox = read_outbox(repo)
        counts = {"sessions": len(outbox.sessions), "candidates": len(outbox.candidates)}
        report = {"episode": outcome.episode or None, "dry_run": dry_run, "changes": outcome.changes}
        print_json([report | {"outbox": counts, "git_add": due or None}])
        return
    for line in outcome_lines(repo, outcome, dry_run):
        say(line)


def outcome_lines(repo: Repo, outcome: QueueUpdate, dry_run: bool = False) -> list[str]:
    lines = [f"episode {outcome.episode}: {outcome.episode_was}"] if outcome.episode else []
    for change in outcome.changes:
        action = f"would {_WOULD[change.action]}" if dry_run else change.action
        remark = " (it is in a tree already)" if change.action == "dropped" else ""
        lines.append(f"{action} {change.path}{remark}")
    if not outcome.changes and outcome.episode_was in ("", "ended"):
        lines.append("nothing new to derive")
    if not dry_run and (outbox := read_outbox(repo)).files:
        lines.append(f"outbox: {outbox.counts}; records leave it at the next derive off the trunk")
    if not dry_run and (due := git_add_due(repo)):
        lines.append(due)
    return list(map(printable, lines))


def print_decision(context: Context, action: str, path: str, as_json: bool) -> None:
    due = git_add_due(context.repo)
    if as_json:
        print_json(
            [{"action": action, "path": path, "decided_by": who_decides(context), "git_add": due or None}]
        )
        return
    say(f"{action} {path}")
    if due:
        say(due)


def git_add_due(repo: Repo) -> str:
    """The command that stages every record that is new, changed or moved; empty if there is none."""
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


def load_queue(context: Context) -> ReviewQueue:
    """With a warning for whatever could not be read."""
    queue = load_review_queue(context)
    _warn_of(read_knowledge(context).unreadable + queue.damaged_ledger_lines)
    return queue


def print_queue(context: Context, as_json: bool) -> None:
    queue = load_queue(context)
    untracked = set(queue.untracked)
    if as_json:
        print_json(describe(context, c) | {"tracked": c.path not in untracked} for c in queue.candidates)
        return
    rows = [
        (
            id_in_name(c.path),
            waited(c, context.now),
            c.age_source or "",
            c.record.record_class,
            c.record.title,
        )
        for c in queue.candidates
    ]
    if rows:
        print_table(("ID", "WAITING", "AGE FROM", "CLASS", "TITLE"), rows)
    say(f"{counted(len(rows), 'candidate')} to review{outbox_remark(queue)}")
    for warning in queue_warnings(context, queue):
        say(warning)
    if queue.outbox.candidates:
        print_outbox(context, as_json=False)


def print_outbox(context: Context, as_json: bool) -> None:
    waiting, unreadable = outbox_candidates(context)
    _warn_of(unreadable)
    if as_json:
        print_json(describe_record(path, record) for path, record in waiting.items())
    elif waiting:
        say("waiting in the outbox, until `tipstaff derive` runs off the trunk:")
        for path, record in waiting.items():
            say(f"  {record.record_class}: {record.title} ({id_in_name(path)})")
    else:
        say("no candidate waits in the outbox")


def print_curated(context: Context, words: list[str], as_json: bool) -> None:
    _warn_of([fault for fault in read_knowledge(context).unreadable if fault.path.startswith(CURATED)])
    found, total = search_curated(context, words)
    if as_json:
        print_json(describe_record(path, record) for path, record in found.items())
        return
    if found:
        rows = [(id_in_name(path), record.record_class, record.title) for path, record in found.items()]
        print_table(("ID", "CLASS", "TITLE"), rows)
    if total:
        say(f"{f'{len(found):,} of ' if words else ''}{counted(total, 'reviewed record')} in {CURATED}")
    else:
        say("no reviewed records yet; `tipstaff knowledge review` goes through the candidates")


def _warn_of(faults: list[Unreadable]) -> None:
    for fault in faults:
        warn(f"left out: {fault.path}:{fault.line}: {fault.cause}")
