"""Branches that nobody has touched for a while, and how to tell an agent's from a person's."""

import re

from msgspec import Struct

from tipstaff.model.branches import Branch, Commit, is_long_lived_name, queued_for
from tipstaff.model.prices import Cost
from tipstaff.model.work import PullRequest

_PREFIXES = ("claude/", "codex/", "copilot/", "cursor/", "worktree-")
_WORKTREE_FOLDER = r"/\.(?:claude|codex|cursor)/worktrees/"
_CREDITS = ("co-authored-by", "assisted-by", "generated-by", "generated-with", "made-with")
_SESSION_KEYS = ("claude-session", "amp-thread-id", "agent-logs-url", "entire-agent", "entire-checkpoint")
# Claude is also a person's name, so it counts only with a model, a product or Anthropic's address.
_AGENT = (
    r"noreply@anthropic\.com|\bclaude(?:[ -](?:code|opus|sonnet|haiku|fable)\b|\[bot\]|$)|\bcodex\b"
    r"|\bcopilot\b(?! autofix)|cursoragent|^cursor\b|\bgemini[ -](?:cli|code|\d)|^gemini$|\bopencode\b"
    r"|@ampcode\.com|\baider\b|devin-ai|labs-jules|\bopenhands\b"
)


class IdleBranch(Struct, kw_only=True):
    """The record `idle_branches` lists these: each idle branch that has not landed, or may not have."""

    branch: Branch
    cost: Cost
    """By the agents' logs on this machine."""
    pull_requests: list[PullRequest] | None = None
    """Those from this branch. None if no source of pull requests was read."""
    is_unpushed_work: bool = False
    """Whether the record `unpushed` has it too."""
    command: str = ""
    """What goes on with a rebase or the like that has stopped half way in its worktree."""

    @property
    def agents_sign(self) -> str:
        return agents_sign(self.branch, self.cost)


def agents_sign(branch: Branch, cost: Cost) -> str:
    """Says what shows a branch to be an agent's: `spend`, `name` or `trailer`. Empty if nothing does."""
    if cost.tokens:
        return "spend"
    if has_agents_name(branch.name) or re.search(_WORKTREE_FOLDER, branch.worktree or ""):
        return "name"
    return "trailer" if any(map(_credits_an_agent, branch.commits)) else ""


def has_agents_name(name: str) -> bool:
    return name.startswith(_PREFIXES)


def is_long_lived(branch: Branch) -> bool:
    """Tells whether work lands on this branch, or it is a merge queue's. It is then no piece of work."""
    name = branch.name
    return name == branch.base or is_long_lived_name(name) or queued_for(name) is not None


def _credits_an_agent(commit: Commit) -> bool:
    trailers = [(key.lower(), value) for key, value in commit.trailers]
    credited = [commit.author, *(value for key, value in trailers if key in _CREDITS)]
    return any(key in _SESSION_KEYS for key, _ in trailers) or any(
        re.search(_AGENT, name.strip().lower()) for name in credited
    )
