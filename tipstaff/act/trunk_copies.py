"""The trunk here and on the remote: fetching it, and noticing that it has moved since."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from tipstaff.adapters.source import HostsCommits
from tipstaff.adapters.trackers._beads_place import sync_branches
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.git.caught_up import CaughtUp
from tipstaff.git.fetching import variables_for
from tipstaff.git.references import LOCAL
from tipstaff.git.remotes import Fetcher, main_remote
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder, Tree, WholeCommit
from tipstaff.model.wording import command
from tipstaff.records.sources import detect_source
from tipstaff.workspace.context import Context, Record


class TrunkCopies:
    """The trunk's commits as a cycle found them."""

    def __init__(self, repo: Repo, named: str, fetcher: Fetcher | None = None, online: bool = True) -> None:
        self._repo = repo
        self._fetcher = fetcher
        self._online = online
        self.has_remote = main_remote(repo) is not None
        self.name = repo.trunk(named)
        self.local = self._commit(LOCAL)
        self.remote = self._commit(f"refs/remotes/{repo.remote}/")

    def _commit(self, folder: str) -> WholeCommit | None:
        commit = self._repo.commit(folder + self.name) if self.name else None
        return WholeCommit(self._repo, commit, self._online) if commit else None

    @property
    def both(self) -> list[WholeCommit]:
        return [copy for copy in (self.local, self.remote) if copy]

    def newest_files(self) -> Tree:
        """Gives the work tree, with what either copy has changed since this checkout parted from it."""
        repo, copies = self._repo, self.both
        if len(copies) == 2 and repo.is_ancestor(copies[1].commit, copies[0].commit):
            copies = copies[:1]
        ahead = [copy for copy in copies if not (repo.head and repo.is_ancestor(copy.commit, repo.head))]
        return CaughtUp(repo, ahead) if ahead else Folder(repo.root)

    def pushed_since(self) -> set[str]:
        """Fetches again, and lists the files that have changed on the remote since the cycle began."""
        if not (self._fetcher and self.name and self.remote):
            return set()
        tip = self._fetcher.fetch([self.name]).get(self.name, self.remote.commit)
        return self._repo.changed_paths(self.remote.commit, tip) if tip != self.remote.commit else set()


@Record
def trunk_copies(context: Context) -> TrunkCopies:
    """Gives the copies as this clone last saw them. A cycle provides the ones that it fetched."""
    return TrunkCopies(context.repo, context.policy["trunk"], online=not context.offline)


def fetch_trunk(known: Callable[[], Context]) -> Fetcher | None:
    """Fetches the trunk, and gives the way that worked. None if there is no remote.

    `known` gives a context under the newest policy that the clone has.
    """
    context = known()
    if main_remote(context.repo) is None:
        return None
    failures = []
    for fetcher in _ways(context):
        try:
            asked = _branches(context)
            found = fetcher.fetch(asked)
            # The policy that has just come may name another trunk.
            if more := _branches(context := known()) - asked - found.keys():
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


def _branches(context: Context) -> set[str]:
    trunk = context.repo.trunk(context.policy["trunk"])
    return {*filter(None, [trunk]), *sync_branches(context.tree, context.policy["sources.beads.path"])}


def _ways(context: Context) -> Iterator[Fetcher]:
    """Gives the user's own git first. A job's checkout has no credentials, but its forge has a token."""
    repo, seconds = context.repo, context.policy["sources.command_timeout_seconds"]
    yield Fetcher(repo, seconds)
    is_same_remote = context.policy["sources.forge.remote"] == repo.remote
    if is_same_remote and context.policy["sources.forge.enabled"] is not False:
        with suppress(TipstaffError):
            if isinstance(forge := detect_source(context, "forge"), HostsCommits):
                yield Fetcher(repo, seconds, forge.origin().address.url, variables_for(forge.origin()))


def _require_still_there(context: Context, found: dict[str, str]) -> None:
    """A trunk that was renamed would otherwise seem never to change again."""
    repo, trunk = context.repo, context.repo.trunk(context.policy["trunk"])
    if trunk and trunk not in found and repo.commit(f"refs/remotes/{repo.remote}/{trunk}"):
        steps = (command(it, repo.remote) for it in ("git fetch --prune", "git remote set-head --auto"))
        raise Unavailable(
            f"{repo.remote} no longer has the trunk {trunk}, so nothing was done",
            fix=" && ".join(steps),
        )
