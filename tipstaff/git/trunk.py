"""The one finder of the trunk: which branch it is, and where its copies stand.

The default branch's policy may name another branch. Any other policy has a say only where that has none.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, Protocol

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.references import LOCAL, REMOTE, list_references
from tipstaff.git.repo import USUAL_TRUNKS, Repo
from tipstaff.git.trees import Folder, Tree


class BranchCopies(Struct, frozen=True):
    """A branch's commit here and on the main remote. Either may be missing."""

    name: str
    local: str | None = None
    remote: str | None = None

    @property
    def tips(self) -> list[str]:
        """Lists the distinct commits, the local one first."""
        return list(dict.fromkeys(filter(None, (self.local, self.remote))))

    def newest(self, repo: Repo) -> str | None:
        """Gives the local commit, or the remote's where that is ahead of it."""
        tips = self.tips
        return tips[1] if len(tips) == 2 and repo.is_ancestor(*tips) else next(iter(tips), None)


class Trunk(Struct, frozen=True):
    branch: BranchCopies | None
    """It has no tips if a setting names a branch that does not exist."""
    default: BranchCopies | None
    """What the trunk would be if no policy named one."""
    named_by: Literal["", "caller", "default", "checkout", "itself"] = ""
    """Whose setting it is. The last two can be written by whoever works on a branch."""

    @property
    def name(self) -> str | None:
        return self.branch.name if self.branch else None

    @property
    def tips(self) -> list[str]:
        return self.branch.tips if self.branch else []

    @property
    def is_missing(self) -> bool:
        return self.branch is not None and not self.tips

    def newest(self, repo: Repo) -> str | None:
        return self.branch.newest(repo) if self.branch else None


class Policies(Protocol):
    """What the finder needs to know of tipstaff's files, which a higher layer reads."""

    policy_files: Sequence[str]
    configuration: Sequence[str]
    """The policy, the waivers, the rules and the validators."""
    may_fetch: bool
    """Whether a partial clone may get the files that it lacks."""

    def open(self, commit: str) -> Tree: ...

    def is_configured(self, tree: Tree) -> bool: ...

    def trunk_in(self, tree: Tree) -> str | None:
        """Gives the setting, which may be empty. None if there is no policy."""


class TrunkFinder:
    """Sees each branch as it was when it first looked."""

    def __init__(self, repo: Repo, policies: Policies) -> None:
        self._repo = repo
        self._policies = policies
        self._seen: dict[str, BranchCopies] = {}

    def find(self, given: str = "") -> Trunk:
        """Finds the trunk. `given` is the caller's word, which outranks all that the repository says."""
        default = self._default()
        if given:
            return Trunk(self.branch(given), default, "caller")
        if default and (named := self._setting_of(default)) is not None:
            return Trunk(self.branch(named), default, "default") if named else Trunk(default, default)
        if default and default.name == self._remotes_head and default.remote:
            return Trunk(default, default)
        if (named := next(self._settings_saved_in(self._checkouts()), None)) is not None:
            return Trunk(self.branch(named), default, "checkout") if named else Trunk(default, default)
        if len(claimants := self.claimants()) == 1:
            return Trunk(claimants[0], default, "itself")
        return Trunk(default, default)

    def branch(self, name: str) -> BranchCopies:
        self._look_up([name])
        return self._seen[name]

    def deciding_commit(self, branch: BranchCopies) -> str | None:
        """Picks the remote's copy of a branch, unless only the local one has changed the configuration."""
        if len(branch.tips) < 2:
            return next(iter(branch.tips), None)
        local, remote = branch.tips
        if (fork := self._repo.ask("merge-base", local, remote)) is None:
            return remote if self._policies.is_configured(self._policies.open(remote)) else local
        if fork == local or self._repo.changed_paths(fork, remote, under=self._policies.configuration):
            return remote
        return local

    @cached_property
    def claims(self) -> dict[str, str]:
        """Gives one branch for each version of the policy, with the trunk that it names, or nothing."""
        repo = self._repo
        tips = {it.commit: it.short_name for it in reversed(list_references(repo.common_dir, LOCAL, REMOTE))}
        wanted = [(commit, path) for commit in tips for path in self._policies.policy_files]
        ids = repo.object_ids([f"{commit}:{path}" for commit, path in wanted], self._policies.may_fetch)
        commits = {blob: commit for (commit, _), blob in zip(wanted, ids, strict=True) if blob}.values()
        named = {tips[commit]: self._setting_at(commit) for commit in commits}
        return {branch: name for branch, name in named.items() if name is not None}

    def claimants(self) -> list[BranchCopies]:
        """Lists the branches whose committed policy says that they are the trunk."""
        named = map(self.branch, sorted(set(filter(None, self.claims.values()))))
        return [it for it in named if (at := self.deciding_commit(it)) and self._setting_at(at) == it.name]

    @cached_property
    def _remotes_head(self) -> str:
        return self._repo.remotes_head()

    def _default(self) -> BranchCopies | None:
        """Gives the remote's default branch, else the first of the usual names that exists."""
        head = self._remotes_head
        self._look_up([*filter(None, [head]), *USUAL_TRUNKS])
        if head and self._seen[head].remote:
            return self._seen[head]
        usual = [self._seen[name] for name in USUAL_TRUNKS]
        if head:
            # It dangles after a rename, so a branch that is only here may have been left behind by that.
            usual = [*(it for it in usual if it.remote), self._seen[head], *usual]
        return next((it for it in usual if it.tips), None)

    def _setting_of(self, default: BranchCopies) -> str | None:
        """Reads what is committed there, or else what is saved in that branch's own checkout."""
        settings = {commit: self._setting_at(commit) for commit in default.tips}
        deciding = default.tips[-1]
        if len(set(settings.values())) > 1:
            # A partial clone may be unable to compare the two, and then the remote's counts.
            with suppress(Unavailable):
                deciding = self.deciding_commit(default) or deciding
        if (named := settings[deciding]) is not None:
            return named
        folders = [folder for folder, branch in self._repo.worktrees.items() if branch == default.name]
        return next(self._settings_saved_in(folders), None)

    def _checkouts(self) -> list[str]:
        return list(dict.fromkeys((next(iter(self._repo.worktrees)), self._repo.root)))

    def _setting_at(self, commit: str) -> str | None:
        return self._policies.trunk_in(self._policies.open(commit))

    def _settings_saved_in(self, folders: list[str]) -> Iterator[str]:
        settings = (self._policies.trunk_in(Folder(it)) for it in folders)
        return (named for named in settings if named is not None)

    def _look_up(self, names: Collection[str]) -> None:
        places = (LOCAL, f"{REMOTE}{self._repo.remote}/")
        unseen = [name for name in dict.fromkeys(names) if name not in self._seen]
        wanted = [place + name for name in unseen for place in places]
        # Git takes each name as a pattern, which may match more.
        found = list_references(self._repo.common_dir, *wanted) if wanted else []
        commits = {it.full_name: it.commit for it in found}
        for name in unseen:
            self._seen[name] = BranchCopies(name, *(commits.get(place + name) for place in places))
