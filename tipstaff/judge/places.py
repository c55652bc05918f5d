"""Which work a verdict is about, where its event does not say so in full.

`judge verdict` and other tools give only an attempt. That may be a `judge run`'s, or may name a commit.
"""

import re

from tipstaff.git.repo import Repo
from tipstaff.model.events import Event

_NAMES_A_COMMIT = re.compile(r"(?:(?P<branch>.*)@)?(?P<commit>[0-9a-f]{7,64})")
_WHOLE_ID = 40
_ABOUT_THE_WORK = (
    "commit",
    "base",
    "branch",
    "pull_request",
    "task",
    "checks_passed",
    "passed_by",
    "despite",
)


def with_places(repo: Repo, verdicts: list[Event]) -> list[Event]:
    """Gives the verdicts in the same order, each with the whole id of its commit where that can be told."""
    names = [_short_name(it) for it in verdicts]
    commits = _commits_by_prefix(repo, sorted({it["commit"] for it in names if it}))
    latest: dict[str, Event] = {}
    placed = []
    for name, verdict in zip(names, verdicts, strict=True):
        if not verdict.get("commit") and (earlier := latest.get(verdict["attempt"])):
            verdict = _on_same_work(verdict, earlier)
        elif name and (commit := commits.get(name["commit"])):
            verdict = verdict | {"commit": commit, "branch": verdict.get("branch") or name["branch"] or ""}
        if verdict.get("commit"):
            latest[verdict["attempt"]] = verdict
        placed.append(verdict)
    return placed


def _short_name(verdict: Event) -> re.Match[str] | None:
    """Finds what may name its commit, unless it has the whole id."""
    commit = str(verdict.get("commit") or "")
    return _NAMES_A_COMMIT.fullmatch(commit or verdict["attempt"]) if len(commit) < _WHOLE_ID else None


def _commits_by_prefix(repo: Repo, prefixes: list[str]) -> dict[str, str]:
    ids = repo.object_ids([f"{it}^{{commit}}" for it in prefixes])
    # Git would also take a branch or a tag of that name.
    return {prefix: it for prefix, it in zip(prefixes, ids, strict=True) if it and it.startswith(prefix)}


def _on_same_work(verdict: Event, earlier: Event) -> Event:
    is_same_gate = earlier["gate_type"] == verdict["gate_type"]
    names = (*_ABOUT_THE_WORK, "raised") if is_same_gate else _ABOUT_THE_WORK
    return verdict | {name: earlier[name] for name in names if name in earlier and not verdict.get(name)}
