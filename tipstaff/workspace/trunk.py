"""Finds the trunk and its policy. An agent writes its own branch, so its limits are not read there."""

import os
import time
from contextlib import suppress

from msgspec import Struct

from tipstaff.errors import TipstaffError
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Commit, Folder, Tree
from tipstaff.model.policy import Policy
from tipstaff.workspace.context import Context
from tipstaff.workspace.pack import OWN_POLICY
from tipstaff.workspace.policy import load_policy, policy_path, read_policy_file
from tipstaff.workspace.policy_variables import VARIABLES
from tipstaff.workspace.stamps import Stamps, cache_name

POLICY_FILES = (OWN_POLICY, "policy.yaml")
_HEADS = "refs/heads/"
# In the middle of a rebase or a bisection HEAD is detached, and one of these names the branch.
_INTERRUPTED = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class Trunk(Struct):
    name: str | None
    commit: str | None
    folder: bytes
    """The worktree that has it checked out, if one has."""
    policy: Policy
    fault: str
    """Why the policy in force is not the one that should be."""
    fault_exit_code: int
    stamps: Stamps


def branch_of(repo: Repo) -> str | None:
    """The branch that is being worked on, even while git has HEAD detached from it."""
    head = _first_line(repo.git_dir, "HEAD")
    if head.startswith(f"ref: {_HEADS}") and not head.endswith("/.invalid"):
        return head.removeprefix(f"ref: {_HEADS}")
    # With the reftable format that file says nothing.
    if head.startswith("ref:") and repo.branch:
        return repo.branch
    named = next(filter(None, (_first_line(repo.git_dir, name) for name in _INTERRUPTED)), "")
    return named.removeprefix(_HEADS) if named not in ("", "detached HEAD") else None


def _first_line(folder: str, name: str) -> str:
    with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
        return os.fsdecode(file.readline()).strip()
    return ""


def trunk_of(context: Context) -> Trunk:
    # Sessions in one checkout may each have been given their own budgets.
    name = cache_name("trunk", context.repo.root, *(os.environ.get(it, "") for it in VARIABLES))
    trunk = context.cache.load(name, Trunk)
    if not (trunk and trunk.stamps.hold):
        trunk = _find(context)
        context.cache.save(name, trunk)
    return trunk


def _find(context: Context) -> Trunk:
    repo, began = context.repo, time.time_ns()
    main = next(iter(repo.worktrees))
    name, tips = repo.trunk_with_tips()
    commit = repo.newest_of(tips)
    if (named := _named(context, main, commit)) not in ("", name):
        name, tips = repo.trunk_with_tips(named)
        commit = repo.newest_of(tips)
    folder = next((it for it, branch in repo.worktrees.items() if name and branch == name), "")
    folder = folder if os.path.isdir(folder) else ""
    # What a person has just saved there counts, unless `origin` has moved on.
    is_newest = bool(folder and name) and repo.commit(f"{_HEADS}{name}") == commit
    trees: list[Tree] = [Folder(folder)] if is_newest or (folder and _has_edits(folder)) else []
    trees += [Commit(repo, commit)] if commit and (not trees or policy_path(trees[0])) else []
    stand_ins: list[Tree] = [Folder(it) for it in dict.fromkeys((main, repo.root)) if it != folder]
    policy, fault = _policy(context, trees, stand_ins)
    _add_own_settings(context, policy)
    refs = [f"{_HEADS}{name}", f"refs/remotes/origin/{name}", "refs/remotes/origin/HEAD", "packed-refs"]
    watched = [f"{repo.common_dir}/{it}" for it in (*refs, "HEAD", "worktrees", "reftable/tables.list")]
    watched += [f"{root}/{it}" for root in {repo.root, main, folder or main} for it in POLICY_FILES]
    stamps = Stamps.of([*watched, f"{repo.git_dir}/HEAD"], began)
    return Trunk(name, commit, os.fsencode(folder), policy, *fault, stamps)


def _named(context: Context, main: str, usual: str | None) -> str:
    """Without `origin/HEAD` a policy names the trunk. No branch can depose `main` by naming itself."""
    repo = context.repo
    for tree in (*([Commit(repo, usual)] if usual else ()), Folder(main), Folder(repo.root)):
        with suppress(TipstaffError):
            if policy := _read(context, tree):
                names_itself = usual and isinstance(tree, Folder) and policy["trunk"] == branch_of(repo)
                return "" if names_itself else policy["trunk"]
    return ""


def _has_edits(folder: str) -> bool:
    return bool(Repo.discover(folder).ask("status", "--porcelain", "--", *POLICY_FILES))


def _read(context: Context, tree: Tree) -> Policy | None:
    path = policy_path(tree)
    return load_policy(context.cache, context.registry, path, read_policy_file(tree, path)) if path else None


def _policy(context: Context, trunks: list[Tree], stand_ins: list[Tree]) -> tuple[Policy, tuple[str, int]]:
    """The first that can be read, and what was wrong before it. A broken policy must not lift a stop."""
    fault = ("", 0)
    for tree in (*trunks, *stand_ins):
        try:
            if policy := _read(context, tree):
                return (policy if tree in trunks else _unblinded(policy)), fault
        except TipstaffError as error:
            fault = fault if fault[0] else (error.message, error.exit_code)
    try:
        return load_policy(context.cache, context.registry), fault
    except TipstaffError as error:
        return context.shipped_policy, (error.message, error.exit_code)


def _unblinded(policy: Policy) -> Policy:
    """A branch's policy stands in for a trunk that has none, but it may not hide a tracker or its stops."""
    for source in policy["sources"].values():
        if isinstance(source, dict) and "statuses" in source:
            source["enabled"] = source["enabled"] or "auto"
            source["statuses"] = {word: it for word, it in source["statuses"].items() if it == "stopped"}
    return policy


def _add_own_settings(context: Context, policy: Policy) -> None:
    """Where the trunk is silent, a branch may set what cannot lift a stop or a budget of the trunk's."""
    with suppress(TipstaffError):
        own = _read(context, Folder(context.repo.root)) or policy
        if not any(key.startswith("budgets.") and at[0] != "$" for key, at in policy.origins.items()):
            policy.values["prices"] = own.get("prices", {}) | policy.get("prices", {})
        if not policy.declares("guard.end_loops"):
            policy.values["guard"] = own["guard"]
        for key in own["budgets"].keys() - policy["budgets"].keys():
            policy["budgets"][key] = own["budgets"][key]
            policy.origins[f"budgets.{key}"] = own.origin(f"budgets.{key}")
