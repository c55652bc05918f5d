"""A repository with landed worktrees, and `prune` in it."""

from datetime import UTC, datetime

from support.agent_logs import START
from support.branches import OLD, branch, commit, land, start
from support.sandbox import Sandbox

LONG_AGO = {"GIT_COMMITTER_DATE": OLD}
"""Git dates the entries of its reflogs by this."""


def ago(minutes):
    """Gives a time by the real clock, as the rows of `agent_logs` take it."""
    return (datetime.now(UTC) - START).total_seconds() - minutes * 60


def with_landed_work(repo, how="squash"):
    """The branch `work` has landed, and is checked out in `../work` with an ignored `.env`."""
    start(repo)
    commit(repo, {".gitignore": ".env\n*.db\nnode_modules/\n.worktrees/\n"})
    landed(repo, "work", how=how).write(".env", "KEY=1\n")
    return repo


def landed(repo, name, folder=None, how="squash"):
    branch(repo, name, {f"{name}.py": f"print({name!r})\n"})
    land(repo, name, how)
    return worktree(repo, folder or f"../{name}", name)


def worktree(repo, folder, *arguments, env=None):
    repo.git("worktree", "add", "--quiet", folder, *arguments, env=env)
    return Sandbox((repo.root / folder).resolve())


def tree(repo, name="work"):
    assert (repo.root.parent / name / ".git").exists()
    return Sandbox(repo.root.parent / name)


def prune(repo, *arguments, expect=0, **options):
    """Gives the rows by branch, or else by the last part of the folder."""
    rows = repo.run("prune", "--json", *arguments, expect=expect, **options).rows
    return {row["branch"] or row["worktree"].rpartition("/")[2] + "/": row for row in rows}


def local_branches(repo):
    return set(repo.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split())


def kept(repo, *arguments, name="work", expect=0, **options):
    """Applies, checks that the branch and its folder stay, and gives the reason."""
    row = prune(repo, "--apply", *arguments, expect=expect, **options)[name]
    assert row["status"] == "kept", row
    assert not row["branch"] or row["branch"] in local_branches(repo)
    assert not row["worktree"] or row["worktree"] in repo.git("worktree", "list")
    return row["reason"]
