"""Prints the briefing."""

from typing import Any

from tipstaff.cli.terminal import print_json, say
from tipstaff.model.finding import Finding
from tipstaff.model.knowledge import id_in_name
from tipstaff.model.wording import counted, shortened, with_fix
from tipstaff.report.json import as_object
from tipstaff.views.briefing import Briefing
from tipstaff.views.queue import describe, waited
from tipstaff.workspace.context import Context

_SHOWN = 5


_LONGEST_TITLE = 120


def print_briefing(context: Context, briefing: Briefing, as_json: bool = False) -> None:
    if as_json:
        print_json([_as_data(context, briefing)])
        return
    episode = f", episode {briefing.episode}" if briefing.episode else ""
    say(f"branch: {context.repo.branch or 'none (detached HEAD)'}{episode}")
    say(f"task: {_task_line(briefing)}")
    if briefing.answer.blocked:
        say(f"  do not work on it: {briefing.answer.reason}")
    elsewhere = (
        f"; {briefing.other_findings:,} elsewhere (tipstaff doctor)" if briefing.other_findings else ""
    )
    say(f"findings: {len(briefing.findings):,} on this branch's work{elsewhere}")
    _list([_finding_line(finding) for finding in briefing.findings])
    if briefing.errors:
        say(f"not checked: {counted(len(briefing.errors), 'error')}, so this briefing may be incomplete")
        _list([_finding_line(error) for error in briefing.errors])
    queued = len(briefing.queue.candidates)
    say(f"candidates: {len(briefing.candidates):,} on this branch, {queued:,} in the queue")
    _list(
        [
            f"{id_in_name(c.path)} ({waited(c, context.now)}): {shortened(c.record.title, _LONGEST_TITLE)}"
            for c in briefing.candidates
        ]
    )
    say(f"outbox: {briefing.queue.outbox.counts}")


def _task_line(briefing: Briefing) -> str:
    if not (task := briefing.task):
        return briefing.answer.task or "none; this branch's name declares no known task"
    name = task.id + (f' "{shortened(task.title, _LONGEST_TITLE)}"' if task.title else "")
    return f"{name} is {'stopped' if briefing.answer.stopped else task.state}"


def _finding_line(finding: Finding) -> str:
    return with_fix(f"{finding.level} {finding.kind} {finding.subject}: {finding.message}", finding.fix)


def _list(lines: list[str]) -> None:
    for line in lines[:_SHOWN]:
        say(f"  {line}")
    if len(lines) > _SHOWN:
        say(f"  and {len(lines) - _SHOWN:,} more")


def _as_data(context: Context, briefing: Briefing) -> dict[str, Any]:
    task, outbox = briefing.task, briefing.queue.outbox
    return {
        "branch": context.repo.branch,
        "episode": briefing.episode,
        "task": task and {"id": task.id, "title": task.title, "state": task.state, "source": task.source},
        "stopped": briefing.answer.stopped,
        "held": briefing.answer.held,
        "reason": briefing.answer.reason or None,
        "findings": list(map(as_object, briefing.findings)),
        "other_findings": briefing.other_findings,
        "errors": list(map(as_object, briefing.errors)),
        "candidates": [describe(candidate, context.now) for candidate in briefing.candidates],
        "queue": len(briefing.queue.candidates),
        "outbox": {"sessions": len(outbox.sessions), "candidates": len(outbox.candidates)},
    }
