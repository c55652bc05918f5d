"""The configuration that `act` runs under: the trunk's, less whatever is not trusted."""

import copy
import os
from datetime import datetime

from msgspec.structs import replace

from tipstaff.engine.plugins import new_context
from tipstaff.engine.rule_set import act_rules
from tipstaff.errors import Refused
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Commit, Folder, Tree
from tipstaff.workspace.context import Context
from tipstaff.workspace.pack import OWN_RULES, WAIVERS
from tipstaff.workspace.policy import policy_path
from tipstaff.workspace.trust import ACT_KEYS

_RUNNER_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "CODEBUILD_BUILD_ID")


class Authority:
    """Settled once a cycle, so that a commit in mid-cycle changes nothing."""

    def __init__(self, policy_file: str | None = None, offline: bool = False) -> None:
        self._repo = Repo.discover()
        self._policy_file = policy_file and os.path.abspath(policy_file)
        self._offline = offline
        self._configuration = trunk_configuration(self._repo, self._policy_file)
        self.untrusted: list[str] = []
        """The policy keys that fall back to their shipped values."""
        context = self._context(None)
        values, origins = copy.deepcopy(context.policy.values), dict(context.policy.origins)
        for key in (*ACT_KEYS, "agents.fleet"):
            try:
                context.trusted(key)
            except Refused:
                self.untrusted.append(key)
                section, name = key.split(".")
                values[section][name] = context.shipped_policy[key]
                origins.pop(key, None)
        self.policy = replace(context.policy, values=values, origins=origins)

    def _context(self, now: datetime | None) -> Context:
        return new_context(
            self._repo,
            "local" if self._offline else "network",
            now=now,
            configuration=self._configuration,
            policy_file=self._policy_file,
        )

    def context(self, now: datetime | None = None) -> Context:
        """A fresh view of the sources."""
        context = self._context(now)
        context.policy = self.policy
        return context

    def ignored_edits(self) -> list[str]:
        """The files whose copy in the work tree says something that `act` does not go by."""
        trunk, here = self._configuration, Folder(self._repo.root)
        if trunk is None:
            return []
        paths = [WAIVERS] + ([path] if not self._policy_file and (path := policy_path(trunk)) else [])
        return [path for path in paths if here.exists(path) and _content(here, path) != _content(trunk, path)]


def _content(tree: Tree, path: str) -> bytes | None:
    return tree.read(path).replace(b"\r\n", b"\n") if tree.exists(path) else None


def trunk_configuration(repo: Repo, policy_file: str | None) -> Tree | None:
    """None if the trunk holds no configuration. A branch's policy cannot name itself the trunk."""
    named = new_context(repo, policy_file=policy_file).policy["trunk"] if policy_file else ""
    trunk = _configured(repo, named)
    if trunk is None:
        return _configured(repo, new_context(repo, policy_file=policy_file).policy["trunk"])
    named = new_context(repo, configuration=trunk, policy_file=policy_file).policy["trunk"]
    return (_configured(repo, named) if named else None) or trunk


def _configured(repo: Repo, named: str) -> Tree | None:
    if (commit := repo.trunk_commit(named)) is None:
        return None
    trunk = Commit(repo, commit)
    return trunk if policy_path(trunk) or trunk.exists(WAIVERS) or trunk.files(OWN_RULES) else None


def untrusted_rules(context: Context) -> set[str]:
    """The references of the rules that would license more than the shipped ones, without approval."""
    rules = act_rules(context)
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
