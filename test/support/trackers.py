"""Small trackers, and `doctor` run in this process."""

import json
from datetime import timedelta

from support.sandbox import NOW
from tipstaff.engine.check import check
from tipstaff.model.times import format_time, parse_time

BEADS = ".beads/issues.jsonl"
TASKMASTER = ".taskmaster/tasks/tasks.json"


def ago(days):
    return format_time(parse_time(NOW) - timedelta(days))


def bead(name, status="open", days=10, links=(), **fields):
    """`links` are `TYPE:TARGET`."""
    typed = [dict(zip(("type", "depends_on_id"), link.split(":", 1), strict=True)) for link in links]
    row = {"id": name, "status": status, "created_at": ago(100), "updated_at": ago(days)}
    return json.dumps(row | {"title": "Search page", "dependencies": typed} | fields) + "\n"


def card(name, status="To Do", *lines, title="Search page"):
    return "\n".join(["---", f"id: {name}", f"title: {title}", f"status: {status}", *lines, "---", ""])


def write_tags(repo, **tags):
    repo.write(TASKMASTER, json.dumps({tag: {"tasks": tasks} for tag, tasks in tags.items()}, indent=1))


def code(repo, subject, days, path="code.txt"):
    """A commit that changes more than the tracker."""
    repo.write(path, f"{subject} {days}")
    return repo.commit(subject, at=ago(days))


def alarms(repo, rule):
    """By subject, what one rule and its sources found wrong."""
    findings = check(repo.context(), [rule]).findings
    return {finding.subject: finding for finding in findings if finding.level in ("ERROR", "FAIL", "WARN")}
