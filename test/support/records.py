"""Short ways to build the records that a rule reads, and to compare what it says. Times are minutes ago."""

from datetime import timedelta

import pytest

from support.sandbox import NOW
from tipstaff.model.audit import AuditEntry
from tipstaff.model.times import parse_time
from tipstaff.model.work import Agent, Attempt, PullRequest, Review, Spend, Task, Work
from tipstaff.testing import run_rule

SECOND = 1 / 60
AGENTS = (Agent("w1", "ledger"), Agent("w2", "ledger"), Agent("bot", "ledger", virtual=True))
"""Two workers and a reviewing service. Any other name is a person's."""


def table(cases):
    """Runs a test once for each `name: (given, expected)`."""
    return pytest.mark.parametrize(("given", "expected"), cases.values(), ids=cases)


def findings(rule, **records):
    return run_rule(rule, now=NOW, **records)


def said(rule, **records):
    """`LEVEL subject verb:target...` for each finding."""
    return [
        " ".join([found.level, found.subject, *(f"{step.verb}:{step.target}" for step in found.licenses)])
        for found in findings(rule, **records)
    ]


def kinds(rule, **records):
    """`LEVEL kind` for each finding."""
    return [f"{found.level} {found.kind}" for found in findings(rule, **records)]


def ago(minutes):
    return parse_time(NOW) - timedelta(minutes=minutes)


def task(id="t", state="running", since=9000, source="ledger", **fields):
    return Task(id, source, state, state_since=None if since is None else ago(since), **fields)


def attempt(number, at, passed=True, pushed=True):
    return Attempt(number, ago(at), passed, pushed)


def review(attempt, at, outcome=None, reviewer="bot", gate="", **fields):
    decided_at = ago(at) if outcome else None
    return Review(
        f"r{attempt}-{reviewer}-{gate}", reviewer, gate, attempt, ago(at), outcome, decided_at, **fields
    )


def spend(tokens, at=50, **fields):
    return Spend(ago(at), tokens, **fields)


def pull(number=1, task="t", opened=9000, **fields):
    fields = {"source": "ledger", "title": "Work", "branch": f"b{number}", "base": "main"} | fields
    return PullRequest(number=number, opened_at=ago(opened), task=task, **fields)


def action(verb, target, at=60, **fields):
    return AuditEntry(id="a1", at=ago(at), cycle="c1", action=verb, target=target, kind="some_kind", **fields)


def reversed_by_a_person(verb, target, at):
    return {(verb, target): ago(at)}


def work(*items, **fields):
    """Of these tasks and pull requests, from sources that have every kind of evidence."""
    tasks = [item for item in items if isinstance(item, Task)]
    defaults = {
        "tasks": {task.id: task for task in tasks},
        "live": [task for task in tasks if task.live],
        "pull_requests": [item for item in items if isinstance(item, PullRequest)],
        "agents": {agent.id: agent for agent in AGENTS},
        "trackers": {"beads"},
        "has_pull_request_source": True,
        "has_review_source": True,
        "has_spend_source": True,
    }
    return Work(**defaults | fields)
