"""What a piece of work sets for its own judge. That has no effect, since the trunk decides."""

from typing import Any

from tipstaff.errors import Skip, TipstaffError
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree, Folder, Tree
from tipstaff.judge.locations import OWN_RUBRICS, OWN_TEAMS, PAIR_PROGRAMMER_TEAMS, team_files
from tipstaff.model.wording import few
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy import load_policy, policy_path, read_policy_file
from tipstaff.workspace.trunk_policy import trunk_policy


def ignored_settings(trunk: Context, repo: Repo, commit: str | None = None) -> list[str]:
    """Names the keys and files that a commit, or else the checkout, has changed and the trunk has not.

    What merely lags behind the trunk is left out.
    """
    own = _settings_in(trunk, CommitTree(repo, commit) if commit else Folder(repo.root))
    in_force = _keys(trunk.policy["judge"]) | _files(trunk.configuration)
    names = [it for it in own | in_force if own.get(it) != in_force.get(it)]
    if trunk.policy_file or not own:
        names = [it for it in names if own and not it.startswith("judge.")]
    tip = trunk_policy(trunk).commit if names else None
    fork = repo.ask("merge-base", tip, commit or "HEAD") if tip else None
    inherited = _settings_in(trunk, CommitTree(repo, fork)) if fork else _keys(trunk.shipped_policy["judge"])
    return [it for it in names if own.get(it) != inherited.get(it)]


def ignored_note(names: list[str]) -> str:
    return (
        f"the trunk's judge settings apply, so this branch's own were ignored: {few(names)};"
        " they count once they are on the trunk"
    )


def _settings_in(context: Context, tree: Tree) -> dict[str, Any]:
    """Gives nothing if they cannot be read. `doctor` reports that, and it need not stop a judge."""
    try:
        policy = context.shipped_policy
        if path := policy_path(tree):
            policy = load_policy(context.cache, context.registry, path, read_policy_file(tree, path))
        return _keys(policy["judge"]) | _files(tree)
    except (Skip, TipstaffError):
        return {}


def _keys(section: dict[str, Any]) -> dict[str, Any]:
    return {f"judge.{key}": value for key, value in section.items()}


def _files(tree: Tree) -> dict[str, Any]:
    teams = (path for folder in (OWN_TEAMS, PAIR_PROGRAMMER_TEAMS) for path in team_files(tree, folder))
    contents = tree.read_many([*tree.markdown(OWN_RUBRICS), *teams])
    # A checkout may have other line ends than its commit.
    return {path: it.splitlines() for path, it in contents.items() if isinstance(it, bytes)}
