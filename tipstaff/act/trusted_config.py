"""The configuration that `act` runs under: the trunk's, less whatever is not trusted."""

import copy
import os
from datetime import datetime
from typing import Any, Unpack

from msgspec.structs import replace

from tipstaff.act.action import REMARKS
from tipstaff.act.trunk import TrunkCopies, fetch_trunk, trunk_configuration, trunk_copies
from tipstaff.engine.opening import new_context
from tipstaff.engine.rule_set import rules_that_widen_act
from tipstaff.errors import BadInput, Invalid, Refused, TipstaffError, Unavailable
from tipstaff.git.references import LOCAL, REMOTE, GitRef, list_references
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CompleteCommitTree, Folder, Tree
from tipstaff.model.policy import Policy
from tipstaff.workspace.context import Context, Overrides, Record
from tipstaff.workspace.misplaced_files import misplaced_files, misspelt_variables
from tipstaff.workspace.paths import WAIVERS
from tipstaff.workspace.policy import (
    policy_path,
    read_policy_file,
    require_no_misplaced_limits,
    salvage_policy,
    shipped_policy_text,
)
from tipstaff.workspace.trunk import find_trunk, given_trunk
from tipstaff.workspace.trust import ACT_KEYS

Provided = dict[Record[Any], Any]
"""Values for records that are not to be loaded."""

_RUNNER_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "CODEBUILD_BUILD_ID")


class TrustedConfig:
    """It is settled once a cycle, so that a commit in mid-cycle changes nothing."""

    def __init__(
        self, policy_file: str | None = None, offline: bool = False, to_undo: bool = False, fetch: bool = True
    ) -> None:
        """With `to_undo`, a mistake in the configuration or a remote that is down is only a warning."""
        self._repo = Repo.discover()
        self._policy_file = policy_file and os.path.abspath(policy_file)
        self._offline = offline
        self._configuration: Tree | None = None
        self._files: Tree | None = None
        self.untrusted: list[str] = []
        """The policy keys that fall back to their shipped values."""
        self._mistake: TipstaffError | None = None
        self._unfetched: TipstaffError | None = None
        self._last_read: tuple[list[GitRef], Context] | None = None
        fetcher = None
        if fetch and not offline:
            try:
                fetcher = fetch_trunk(self._configured)
            except Unavailable as failure:
                self._unfetched = failure
        context = self._configured()
        if to_undo and self._mistake:
            REMARKS.warning(f"{self._mistake.message}; going by the rest of the policy")
        if to_undo and self._unfetched:
            REMARKS.warning(f"{self._repo.remote} could not be fetched; going by the policy that is here")
        self.policy = self._without_the_untrusted(context)
        self.copies = TrunkCopies(self._repo, find_trunk(context), fetcher, not offline)
        self._files = None if to_undo else self.copies.newest_files()

    def _configured(self) -> Context:
        """Gives a context under the configuration, which is read again only if a branch has moved."""
        branches = list_references(self._repo.common_dir, LOCAL, REMOTE)
        if self._last_read is None or self._last_read[0] != branches:
            self._last_read = branches, self._read()
        return self._last_read[1]

    def _read(self) -> Context:
        """Reads the configuration. If it has a mistake, the valid part of the policy applies."""
        self._mistake = None
        try:
            self._configuration = trunk_configuration(self._context(), not self._offline)
            context = self._context()
            if context.policy.path:
                require_no_misplaced_limits(shipped_policy_text(), context.registry, *self._own_policy())
        except (Invalid, BadInput) as error:
            self._mistake = error
            context = self._context(policy=self._salvaged(self._context()))
        return context

    def _without_the_untrusted(self, context: Context) -> Policy:
        policy = context.policy
        values, origins = copy.deepcopy(policy.values), dict(policy.origins)
        for key in (*ACT_KEYS, "agents.fleet"):
            try:
                context.trusted(key)
            except Refused:
                self.untrusted.append(key)
                section, name = key.split(".")
                shipped = context.shipped_policy[key]
                # What the list leaves out stays left out.
                values[section][name] = (
                    [v for v in policy[key] if v in shipped] if name == "allow" else shipped
                )
                origins.pop(key, None)
        return replace(policy, values=values, origins=origins)

    @property
    def is_out_of_touch(self) -> bool:
        return self._offline and self.copies.has_remote

    def require_sound(self) -> None:
        """Raises what keeps the newest configuration from being known."""
        if failure := self._unfetched or self._mistake:
            raise failure

    def switched_off(self) -> Refused | None:
        """Gives the refusal that an off switch calls for. One holds in either copy of the trunk."""
        if not self.policy["act.enabled"] and not self._mistake:
            return Refused(f"act.enabled is false ({self.policy.origin('act.enabled')})")
        if self._policy_file:
            return None
        branch = self.copies.trunk.branch
        if not any(map(policy_path, self.copies.both)) and self.copies.trunk.named_by == "default":
            branch = self.copies.trunk.default
        for is_local, trunk in zip((True, False), self.copies.of(branch), strict=True):
            if branch and trunk and policy_path(trunk) and (off := self._switched_off_in(trunk)):
                place = ("this clone's " if is_local else f"{self._repo.remote}/") + branch.name
                return Refused(
                    f"{off} on {place}, and an off switch holds in either copy of the trunk",
                    fix=f"if it was lifted in the other: git {'pull' if is_local else 'push'}",
                )
        return None

    def lack_of_trust(self) -> list[str]:
        """Says of each setting that is not trusted what applies in its place."""
        return [
            f"{key} in {self.policy.path} is not trusted, so "
            + ("the verbs that it adds are not used" if key == "act.allow" else "the shipped value applies")
            + "  fix: read it, then: tipstaff trust"
            for key in self.untrusted
        ]

    def _switched_off_in(self, trunk: Tree) -> str:
        try:
            policy = new_context(self._repo, "local", configuration=trunk).policy
        except (Invalid, BadInput):
            return ""
        if not policy["act.enabled"]:
            return f"act.enabled is false ({policy.origin('act.enabled')})"
        limit = "act.max_actions_per_hour"
        return f"{limit} is 0 ({policy.origin(limit)})" if self.policy[limit] and not policy[limit] else ""

    def _own_policy(self) -> tuple[str, bytes]:
        here = Folder(self._repo.root)
        files = [(tree, path) for tree in (*self._trunk(), here) if (path := policy_path(tree))]
        if self._policy_file:
            files = [(here, self._repo.relative(self._policy_file) or self._policy_file)]
        return (files[0][1], read_policy_file(*files[0])) if files else ("", b"")

    def _salvaged(self, context: Context) -> Policy:
        policy = salvage_policy(shipped_policy_text(), context.registry, *self._own_policy())
        # The mistake may have been meant to turn act off, so nothing that was cut off is finished.
        policy.values["act"]["enabled"] = False
        return policy

    def _trunk(self) -> list[Tree]:
        """Gives the trunk's commit, if there is one, even if it holds no configuration that we read."""
        if self._configuration:
            return [self._configuration]
        trunk = find_trunk(self._context())
        branch = trunk.default if trunk.is_missing else trunk.branch
        commit = branch.newest(self._repo) if branch else None
        return [CompleteCommitTree(self._repo, commit, not self._offline)] if commit else []

    def require_no_misplaced_settings(self) -> None:
        """Raises if a limit is in the wrong place, since it must not give way to the shipped value."""
        misplaced = list(misspelt_variables())
        if not self._policy_file:
            for tree in (Folder(self._repo.root), *self._trunk()):
                misplaced += misplaced_files(tree, self.policy)
        if misplaced:
            raise Invalid(f"{misplaced[0].message}; nothing was done", fix=misplaced[0].fix)

    def _context(self, now: datetime | None = None, **overrides: Unpack[Overrides]) -> Context:
        return new_context(
            self._repo,
            "local" if self._offline else "network",
            now=now,
            tree=self._files,
            configuration=self._configuration,
            policy_file=self._policy_file,
            **overrides,
        )

    def context(self, now: datetime | None = None, provided: Provided | None = None) -> Context:
        """Gives a fresh view of the sources."""
        settled: Provided = {trunk_copies: self.copies, given_trunk: self.copies.name or ""}
        return self._context(now, policy=self.policy, provided=settled | (provided or {}))

    def ignored_edits(self) -> list[str]:
        """Lists the files whose copy in the work tree says something that `act` does not go by."""
        trunk, here = self._configuration, Folder(self._repo.root)
        if trunk is None:
            return []
        paths = [WAIVERS]
        if not self._policy_file and (path := policy_path(trunk)):
            paths.append(policy_path(here) or path)
        return [path for path in paths if here.exists(path) and _content(here, path) != _content(trunk, path)]


def _content(tree: Tree, path: str) -> bytes | None:
    return tree.read(path).replace(b"\r\n", b"\n") if tree.exists(path) else None


def untrusted_rules(context: Context) -> set[str]:
    """Names the rules that would license more than the shipped ones, without approval."""
    rules = rules_that_widen_act(context)
    return set() if not rules or context.trust.covers("act-rules", rules) else {rule for rule, _ in rules}


def refuse_throwaway_disk() -> None:
    runner = next(
        (name for name in _RUNNER_VARIABLES if os.environ.get(name, "").lower() not in ("", "0", "false")),
        None,
    )
    if runner and os.environ.get("TIPSTAFF_DURABLE_DISK") != "1":
        raise Refused(
            f"{runner} is set, and a runner's disk would forget the budget; --apply needs a durable store",
            fix="set TIPSTAFF_STORE=postgresql://..., or TIPSTAFF_DURABLE_DISK=1 if .git outlives the job",
        )
