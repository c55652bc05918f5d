"""Tests a checkout where it stands."""

from tipstaff.git.references import LOCAL, REMOTE, list_references
from tipstaff.model.branches import is_long_lived_name
from tipstaff.model.verification import TestedWork, VerifyResult, VerifySettings
from tipstaff.verify.redirection import redirected_variables
from tipstaff.verify.run import Listener, verify_folder
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import find_trunk
from tipstaff.workspace.trunk_policy import branch_of


def verify_checkout(
    context: Context, settings: VerifySettings, listener: Listener | None = None, *, again: bool = False
) -> VerifyResult:
    repo = context.repo
    work = TestedWork(branch=branch_of(repo), commit=repo.head)
    variables = redirected_variables(repo, repo.root, settings.command)
    return verify_folder(
        context, settings, repo.root, work, listener, again=again, variables=variables, fork=_fork(context)
    )


def _fork(context: Context) -> str | None:
    """Finds the last commit that HEAD shares with the trunk, or with another long-lived branch."""
    repo = context.repo
    branches = list_references(repo.common_dir, LOCAL, REMOTE)
    others = {it.commit for it in branches if is_long_lived_name(it.branch) and it.branch != repo.branch}
    bases = others.union(find_trunk(context).tips)
    return repo.ask("merge-base", "HEAD", *sorted(bases)) if bases else repo.head
