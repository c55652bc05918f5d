"""The trunk as `act` sees it: whose configuration counts, how it is fetched, and whether it has moved."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from tipstaff.adapters.source import HostsCommits
from tipstaff.adapters.trackers.beads.files import sync_branches
from tipstaff.errors import Invalid, TipstaffError, Unavailable
from tipstaff.git.fetching import fetch_variables
from tipstaff.git.pulled_tree import PulledTree
from tipstaff.git.remotes import Fetcher
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree, CompleteCommitTree, Folder, Tree
from tipstaff.git.trunk import BranchCopies, Trunk, TrunkFinder
from tipstaff.model.wording import command, few
from tipstaff.records.sources import detect_source
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.policy import policy_path
from tipstaff.workspace.trunk import TrunkSettings, find_trunk, missing_trunk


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
    return configuration_of(_self_declared_trunk(finder, repo.remote, has_trunk=bool(trunk.tips))) or tree


def _self_declared_trunk(finder: TrunkFinder, remote: str, has_trunk: bool) -> BranchCopies | None:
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


class TrunkCopies:
    """The trunk's commits as a cycle found them."""

    def __init__(self, repo: Repo, trunk: Trunk, fetcher: Fetcher | None = None, online: bool = True) -> None:
        self._repo = repo
        self._fetcher = fetcher
        self._online = online
        self.has_remote = repo.main_remote is not None
        self.trunk = trunk
        self.name = trunk.name
        self.local, self.remote = self.of(trunk.branch)

    def of(self, branch: BranchCopies | None) -> list[CompleteCommitTree | None]:
        """Opens a branch's copy here and the one on the remote."""
        commits = (branch.local, branch.remote) if branch else (None, None)
        return [
            CompleteCommitTree(self._repo, commit, self._online) if commit else None for commit in commits
        ]

    @property
    def both(self) -> list[CompleteCommitTree]:
        return [copy for copy in (self.local, self.remote) if copy]

    def newest_files(self) -> Tree:
        """Gives the work tree, with what either copy has changed since this checkout parted from it."""
        repo, copies = self._repo, self.both
        if len(copies) == 2 and repo.is_ancestor(copies[1].commit, copies[0].commit):
            copies = copies[:1]
        ahead = [copy for copy in copies if not (repo.head and repo.is_ancestor(copy.commit, repo.head))]
        return PulledTree(repo, ahead) if ahead else Folder(repo.root)

    def fetch(self, branches: Collection[str]) -> None:
        """Fetches other branches in the way that worked for the trunk, if that was fetched."""
        if self._fetcher and branches:
            self._fetcher.fetch(branches)

    def pushed_since(self) -> set[str]:
        """Fetches again, and lists the files that have changed on the remote since the cycle began."""
        if not (self._fetcher and self.name and self.remote):
            return set()
        tip = self._fetcher.fetch([self.name]).get(self.name, self.remote.commit)
        return self._repo.changed_paths(self.remote.commit, tip) if tip != self.remote.commit else set()


@Record
def trunk_copies(context: Context) -> TrunkCopies:
    """Gives the copies as this clone last saw them. A cycle provides the ones that it fetched."""
    return TrunkCopies(context.repo, find_trunk(context), online=not context.offline)


def fetch_trunk(known: Callable[[], Context]) -> Fetcher | None:
    """Fetches the trunk, and gives the way that worked. None if there is no remote.

    `known` gives a context under the newest policy that the clone has.
    """
    context = known()
    if context.repo.main_remote is None:
        return None
    failures = []
    for fetcher in _fetchers(context):
        try:
            asked = _branches_to_fetch(context)
            found = fetcher.fetch(asked)
            # The policy that has just come may name another trunk.
            if more := _branches_to_fetch(context := known()) - asked - found.keys():
                found |= fetcher.fetch(more)
        except Unavailable as failure:
            failures.append(failure)
        else:
            _require_still_there(context, found)
            return fetcher
    remote = context.repo.remote
    raise Unavailable(
        f"the newest policy and tasks are not known, so nothing was done: {remote} could not be fetched"
        f" ({failures[-1].message})",
        fix=f"make this work without a prompt: {command('git fetch', remote)}",
    )


def _branches_to_fetch(context: Context) -> set[str]:
    return {*_deciding_branches(context), *sync_branches(context.tree, context.policy["sources.beads.path"])}


def _deciding_branches(context: Context) -> list[str]:
    """Names the trunk, and the branch whose policy has made it that."""
    trunk = find_trunk(context)
    return [it.name for it in (trunk.branch, trunk.default if trunk.named_by == "default" else None) if it]


def _fetchers(context: Context) -> Iterator[Fetcher]:
    """Yields the user's own git, then the forge's token, since a job's checkout has no credentials."""
    repo, seconds = context.repo, context.policy["sources.command_timeout_seconds"]
    yield Fetcher(repo, seconds)
    is_same_remote = context.policy["sources.forge.remote"] == repo.remote
    if is_same_remote and context.policy["sources.forge.enabled"] is not False:
        with suppress(TipstaffError):
            if isinstance(forge := detect_source(context, "forge"), HostsCommits):
                yield Fetcher(repo, seconds, forge.origin().address.url, fetch_variables(forge.origin()))


def _require_still_there(context: Context, found: dict[str, str]) -> None:
    """Raises if the remote has lost the trunk. One that was renamed would seem never to change again."""
    repo = context.repo
    for name in _deciding_branches(context):
        if name not in found and repo.commit(f"refs/remotes/{repo.remote}/{name}"):
            steps = (command(it, repo.remote) for it in ("git fetch --prune", "git remote set-head --auto"))
            role = "trunk" if name == find_trunk(context).name else "default branch"
            raise Unavailable(
                f"{repo.remote} no longer has the {role} {name}, so nothing was done", fix=" && ".join(steps)
            )
