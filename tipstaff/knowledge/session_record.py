"""The record of one episode, in majordomus's `session/v1`."""

import re

from tipstaff.git.repo import Repo
from tipstaff.knowledge.compose import document, listing, quoted, scalar
from tipstaff.knowledge.episodes import Episode
from tipstaff.knowledge.evidence import DECISION, NEEDS, QUESTION, task_of
from tipstaff.knowledge.ledger import CLOSED, Line
from tipstaff.model.times import format_time

_COMMIT = re.compile(r"[0-9a-f]{7,64}")


def last_word(episode: Episode) -> Line:
    """The line that the record reaches to: the episode's end, or its latest evidence while it is open."""
    return episode.closed or next(line for line in reversed(episode.lines) if line.event in NEEDS)


def session_text(repo: Repo, episode: Episode, earlier: str = "") -> str:
    """What was written below the front matter of the `earlier` text is kept."""
    first, last = episode.started or episode.lines[0], last_word(episode)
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
    """None are claimed where a rebase or a switch has cut the line between the two."""
    if start == end or not (_COMMIT.fullmatch(start) and _COMMIT.fullmatch(end)):
        return []
    if not repo.is_ancestor(start, end):
        return []
    return (repo.ask("rev-list", "--reverse", "--first-parent", f"{start}..{end}", "--") or "").split()
