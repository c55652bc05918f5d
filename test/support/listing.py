"""What tipstaff lists of a repository's branches."""

from support.sandbox import Sandbox
from tipstaff.records.branches import load_branches

LATER = "2099-01-01T00:00:00Z"
"""By then every branch is idle, even one that git has dated by the real clock."""


def listed(repo, **options):
    return {branch.name: branch for branch in load_branches(repo.context(**options))}


def states(repo, **options):
    return {name: branch.state for name, branch in listed(repo, **options).items()}


def left(branch):
    """The ids of its remainder, and the files that those change."""
    return [commit.id for commit in branch.remainder], branch.files


def clone(repo, *options):
    folder = repo.root.with_name("clone")
    repo.git("clone", "--quiet", *options, f"file://{repo.root}", folder)
    return Sandbox(folder)
