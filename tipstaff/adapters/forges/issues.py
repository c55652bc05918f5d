"""Issues as tasks, and the ways in which a pull request declares one."""

import re
from collections.abc import Container, Iterator

from tipstaff.adapters.forges.shapes import Issue
from tipstaff.adapters.forges.site import Site
from tipstaff.adapters.source import Spelling, TextKind
from tipstaff.errors import Invalid, Skip, TipstaffError
from tipstaff.model.work import Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import resolve

_CLOSING = r"(?<![\w-])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[*_]{0,2}:?[*_]{0,2}[ \t]+\[?"


def has_file_tracker(context: Context) -> bool:
    """Tells whether the repository keeps a tracker of its own, even one that cannot be read just now."""
    try:
        return any(
            resolve(spec.detect)(context)
            for spec in context.sources
            if spec.reach == "tree" and context.policy[f"sources.{spec.name}.enabled"] is not False
        )
    except (Skip, TipstaffError):
        return True


def task_of(issue: Issue, source: str, assigned: list[str], agents: Container[str]) -> Task:
    owner = min(assigned, key=lambda login: login not in agents, default=None)
    if issue.state == "open":
        # People leave issues assigned for months; only an agent's assignment is a claim.
        state = "claimed" if owner and owner in agents else "open"
    else:
        state = "cancelled" if issue.state_reason in ("not_planned", "duplicate") else "completed"
    return Task(
        f"#{issue.number}",
        source,
        state,
        issue.title,
        updated_at=issue.updated_at,
        state_since=issue.created_at if issue.state == "open" else issue.closed_at,
        owner=owner,
        status=issue.state,
        created_at=issue.created_at,
    )


def issue_spelling(site: Site, branch_pattern: str) -> Spelling:
    repository, web = re.escape(site.repository), re.escape(site.web.url)
    closing = re.compile(
        rf"{_CLOSING}(?:(?:{repository})?#|{web}/{repository}/issues/)([0-9]{{1,18}})(?![^\W_])",
        re.IGNORECASE,
    )
    in_branch = re.compile(branch_pattern) if branch_pattern else None
    if in_branch and not in_branch.groups:
        raise Invalid(
            "sources.forge.branch_pattern has no group for the issue's number",
            fix=r"put the number in brackets, as in ^issue-(\d+)",
        )

    def declared(text: str, place: TextKind) -> Iterator[str]:
        pattern = in_branch if place == "branch" else closing
        if pattern is None:
            return
        for found in pattern.finditer(text):
            if number := (found[1] or "").lstrip("#0"):
                yield f"#{number}"

    return declared
