"""Finds the commit whose policy, rules and waivers `act` goes by."""

from tipstaff.errors import Invalid
from tipstaff.git.trees import CommitTree, Folder
from tipstaff.git.trunk import BranchCopies, TrunkFinder
from tipstaff.model.wording import command, few
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy import policy_path
from tipstaff.workspace.trunk import CONFIGURATION as CONFIGURATION, TrunkSettings, missing_trunk


def trunk_configuration(context: Context, fetch: bool = True) -> CommitTree | None:
    """Gives the trunk's configuration, or None if it holds none. Invalid if the trunk cannot be told."""
    repo, settings = context.repo, TrunkSettings(context.repo, context.cache, whole=True, may_fetch=fetch)
    finder = TrunkFinder(repo, settings)

    def configuration_of(branch: BranchCopies | None) -> CommitTree | None:
        commit = finder.deciding_commit(branch) if branch else None
        return settings.open(commit) if commit and settings.is_configured(settings.open(commit)) else None

    trunk = finder.find(settings.given(context.policy_file))
    if trunk.is_missing and repo.head:
        raise missing_trunk(repo, trunk)
    tree = configuration_of(trunk.branch)
    if not (tree and policy_path(tree)) and (default := configuration_of(trunk.default)):
        # The policy that named the trunk holds until the trunk has one of its own.
        if tree and (path := policy_path(default)):
            tree.borrow(default, path)
        tree = tree or default
    if context.policy_file or (tree and policy_path(tree)) or policy_path(Folder(repo.root)):
        return tree
    return configuration_of(_claimant(finder, repo.remote, has_trunk=bool(trunk.tips))) or tree


def _claimant(finder: TrunkFinder, remote: str, has_trunk: bool) -> BranchCopies | None:
    """Looks for a policy on other branches, since a limit there must not give way to the shipped value."""
    claimants = finder.claimants()
    if len(claimants) == 1:
        return claimants[0]
    fix = f"name the trunk with: {command('git remote set-head', remote)} BRANCH; or pass --policy FILE"
    if claimants:
        names = few([it.name for it in claimants])
        raise Invalid(f"the policies of {names} each say that their branch is the trunk", fix=fix)
    for branch, name in finder.claims.items():
        # Beside a trunk that is known, a policy on a branch is only a proposal.
        if not has_trunk or (name and not finder.branch(name).tips):
            cause = (
                f"it names the trunk {name}, which is no branch here" if name else "the trunk is not known"
            )
            raise Invalid(f"this branch has no policy; {branch} has one, but {cause}", fix=fix)
    return None
