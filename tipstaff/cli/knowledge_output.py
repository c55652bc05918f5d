"""Prints the review queue, what was written, and the `git add` that is due."""

import os

from tipstaff.cli.terminal import print_json, print_table, say, warn
from tipstaff.git.repo import Repo
from tipstaff.knowledge.clone import pathspec, read_outbox
from tipstaff.knowledge.outcome import Outcome
from tipstaff.model.knowledge import CANDIDATES, CURATED, SESSIONS, ReviewQueue, id_in_name
from tipstaff.model.wording import counted, shell_words
from tipstaff.records.knowledge import read_knowledge
from tipstaff.records.review_queue import load_review_queue
from tipstaff.views.queue import describe, outbox_remark, waited
from tipstaff.workspace.context import Context

_FOLDERS = (CANDIDATES, CURATED, SESSIONS)
_WOULD = {"written": "write", "updated": "update", "carried": "carry", "dropped": "drop"}


def print_outcome(repo: Repo, outcome: Outcome, as_json: bool, dry_run: bool = False) -> None:
    for warning in outcome.warnings:
        warn(warning)
    due = "" if dry_run else git_add_due(repo)
    outbox = read_outbox(repo)
    if as_json:
        counts = {"sessions": len(outbox.sessions), "candidates": len(outbox.candidates)}
        report = {"episode": outcome.episode or None, "dry_run": dry_run, "changes": outcome.changes}
        print_json([report | {"outbox": counts, "git_add": due or None}])
        return
    if outcome.episode:
        say(f"episode {outcome.episode}: {outcome.episode_was}")
    for change in outcome.changes:
        action = f"would {_WOULD[change.action]}" if dry_run else change.action
        say(f"{action} {change.path}" + (" (it is in a tree already)" if change.action == "dropped" else ""))
    if not outcome.changes and outcome.episode_was in ("", "ended"):
        say("nothing new to derive")
    if outbox.files and not dry_run:
        say(f"outbox: {outbox.counts}; records leave it at the next derive off the trunk")
    if due:
        say(due)


def print_decision(repo: Repo, action: str, path: str, as_json: bool) -> None:
    due = git_add_due(repo)
    if as_json:
        print_json([{"action": action, "path": path, "git_add": due or None}])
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
    for fault in read_knowledge(context).unreadable + queue.damaged_ledger_lines:
        warn(f"left out: {fault.path}:{fault.line}: {fault.cause}")
    return queue


def print_queue(context: Context, as_json: bool) -> None:
    queue = load_queue(context)
    untracked = set(queue.untracked)
    if as_json:
        print_json(describe(c, context.now) | {"tracked": c.path not in untracked} for c in queue.candidates)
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
