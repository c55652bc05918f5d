"""The trunk's policy, for whatever limits or grades work. An agent writes its own branch's."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.git.checkouts import first_line, interrupted_branch
from tipstaff.git.repo import USUAL_TRUNKS, Repo, run_git
from tipstaff.git.trees import CommitTree, Folder, SealedCommitTree, Tree
from tipstaff.git.trunk import Trunk
from tipstaff.model.branches import is_long_lived_name
from tipstaff.model.budgets import Budget
from tipstaff.model.policy import Policy
from tipstaff.model.wording import command
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.policy import POLICY_FILES, VARIABLES, load_policy, policy_path, read_policy_file
from tipstaff.workspace.stamps import Stamps, cache_name
from tipstaff.workspace.trunk import find_trunk, lacks_branches, missing_trunk

_HEADS = "refs/heads/"
_CONFIGURATION_FOLDERS = (".ai/repo", ".claude/teams")


class TrunkPolicy(Struct):
    name: str | None
    commit: str | None
    folder: bytes
    """The worktree that has it checked out, if one has."""
    main_worktree: bytes
    policy: Policy
    fault: str
    """Why the policy in force is not the one that should be."""
    fault_exit_code: int
    stamps: Stamps
    own_budgets: list[str]
    """The keys of those that the trunk's own file sets."""

    def located(self, budget: Budget) -> Budget:
        """Adds that the trunk sets a budget, if it does. A branch's copy of that line does not count."""
        return replace(budget, set_on=self.name or "") if budget.key in self.own_budgets else budget


def branch_of(repo: Repo) -> str | None:
    """Name the branch that is being worked on, even while git has HEAD detached from it."""
    head = first_line(repo.git_dir, "HEAD")
    if head.startswith(f"ref: {_HEADS}") and not head.endswith("/.invalid"):
        return head.removeprefix(f"ref: {_HEADS}")
    # With the reftable format that file says nothing.
    if head.startswith("ref:") and repo.branch:
        return repo.branch
    return interrupted_branch(repo.git_dir)


def trunk_policy(context: Context) -> TrunkPolicy:
    """Find the trunk and its policy, which are kept until a reference or a policy file changes."""
    # Sessions in one checkout may each have been given their own budgets.
    variables = (os.environ.get(it, "") for it in VARIABLES)
    name = cache_name("trunk", context.repo.root, context.policy_file or "", *variables)
    trunk = context.cache.load(name, TrunkPolicy)
    if not (trunk and trunk.stamps.hold):
        trunk = _find(context)
        context.cache.save(name, trunk)
    return trunk


@Record
def on_trunk(context: Context) -> Context:
    """Gives a context whose policy and configuration are the trunk's alone, but for a `--policy` file.

    The guard must go on whatever is wrong, and takes a stand-in. This raises instead.
    """
    trees, main = _deciding_trees(context), Folder(next(iter(context.repo.worktrees)))
    tree = policy_tree = next((it for it in trees if policy_path(it)), trees[0])
    if context.policy_file:
        return context.variant(configuration=tree, policy=context.policy, cache=context.cache)
    if not policy_path(tree) and _has_private_policy(main, tree):
        policy_tree = main
        tree = tree if Repo.discover(main.root).ask("ls-files", "--", *_CONFIGURATION_FOLDERS) else main
    policy = _read(context, policy_tree) or load_policy(context.cache, context.registry)
    return context.variant(configuration=tree, policy=policy, cache=context.cache)


def _deciding_trees(context: Context) -> list[Tree]:
    """Gives the places to read the trunk's files from, best first."""
    repo, found = context.repo, find_trunk(context)
    main, main_branch = next(iter(repo.worktrees.items()))
    is_detached = bool(repo.head) and not branch_of(repo)
    is_doubted = _may_be_the_works_choice(repo, found)
    trees = [
        SealedCommitTree(repo, it.commit, not context.offline) if isinstance(it, CommitTree) else it
        for it in _trunk_files(context, is_doubted).trees
    ]
    if trees and not found.is_missing and (found.default or not is_doubted):
        return trees
    is_partial = lacks_branches(repo) or bool(repo.shallow_commits())
    if is_partial or (is_detached and not (main_branch or found.default)):
        if context.policy_file:
            return trees if found.default else [Folder(os.devnull)]
        if not (found.default and is_doubted):
            raise _lacking_trunk(repo, None if is_doubted else found.name)
    if found.is_missing and repo.head and not (trees or context.policy_file):
        raise missing_trunk(repo, found)
    return trees or [Folder(main)]


def _may_be_the_works_choice(repo: Repo, found: Trunk) -> bool:
    """Tells whether only a work branch's policy may have named the trunk, and by no usual name."""
    if found.named_by not in ("checkout", "itself") or is_long_lived_name(found.name or ""):
        return False
    default = found.default and found.default.newest(repo)
    main = Folder(next(iter(repo.worktrees)))
    return not _has_private_policy(main, CommitTree(repo, default) if default else Folder(os.devnull))


def _lacking_trunk(repo: Repo, name: str | None) -> Unavailable:
    wanted = name or "*"
    fix = command("git fetch", repo.remote, f"+{_HEADS}{wanted}:refs/remotes/{repo.remote}/{wanted}")
    if not repo.main_remote:
        fix = "fetch or check out the trunk, or name a policy with --policy"
    return Unavailable("the trunk's policy decides, and this clone lacks the trunk", fix=fix)


def _has_private_policy(main: Folder, trunk: Tree) -> bool:
    """Tells whether the main worktree has a policy that git ignores, by a rule that no branch brought.

    Such a file is a person's own, and stays whichever branch is checked out.
    """
    if not (path := policy_path(main)):
        return False
    question = ("check-ignore", "--verbose", "-z", "--stdin")
    answer = run_git(main.root, *question, stdin=os.fsencode(path), variables={"GIT_LITERAL_PATHSPECS": "0"})
    if answer.returncode:
        return False
    source, _, pattern, *_ = os.fsdecode(answer.stdout).split("\0")
    is_outside = os.path.isabs(source) or not source.endswith(".gitignore")
    return pattern[0] != "!" and (is_outside or trunk.read_many([source]) == main.read_many([source]))


class _TrunkFiles(NamedTuple):
    name: str | None
    commit: str | None
    folder: str
    trees: list[Tree]
    """The places to read its policy from, best first."""
    folders: set[str]
    """The worktrees in which a policy that is saved would count."""


def _trunk_files(context: Context, ignores_setting: bool = False) -> _TrunkFiles:
    repo, found = context.repo, find_trunk(context)
    # No branch escapes its limits by naming itself the trunk, or by naming one that does not exist.
    names_itself = found.named_by == "itself" or (
        found.named_by == "checkout" and found.name == branch_of(repo)
    )
    trunk = (found.default if names_itself or ignores_setting or found.is_missing else None) or found.branch
    name, commit = (trunk.name, trunk.newest(repo)) if trunk else (None, None)
    folder, trees = _trees_of(repo, name, trunk.local if trunk else None, commit)
    folders = {folder}
    if (default := found.default) and default.name != name and found.named_by in ("default", "caller"):
        # The policy that named the trunk holds until the trunk has one of its own.
        defaults_folder, defaults_trees = _trees_of(repo, default.name, default.local, default.newest(repo))
        trees += defaults_trees
        folders.add(defaults_folder)
    return _TrunkFiles(name, commit, folder, trees, folders)


def _find(context: Context) -> TrunkPolicy:
    repo, began = context.repo, time.time_ns()
    main, found = next(iter(repo.worktrees)), find_trunk(context)
    name, commit, folder, trees, folders = _trunk_files(context)
    folders |= {repo.root, main}
    stand_ins: list[Tree] = [Folder(it) for it in dict.fromkeys((main, repo.root)) if it != folder]
    if found.named_by == "itself" and not found.default:
        trees, stand_ins = [], [*trees, *stand_ins]
    policy, fault = _policy(context, trees, stand_ins)
    if found.is_missing and not fault[0] and repo.head and not lacks_branches(repo):
        error = missing_trunk(repo, found)
        fault = error.message, error.exit_code
    own_budgets = _budgets_in_file(policy) if any(map(policy_path, trees)) else []
    _add_own_settings(context, policy)
    names = {it.name for it in (found.branch, found.default) if it} or USUAL_TRUNKS
    watched = _files_of_references(repo, names)
    watched += [f"{root}/{it}" for root in folders if root for it in POLICY_FILES]
    stamps = Stamps.of([*watched, *filter(None, [context.policy_file])], began)
    return TrunkPolicy(
        name, commit, os.fsencode(folder), os.fsencode(main), policy, *fault, stamps, own_budgets
    )


def _trees_of(repo: Repo, name: str | None, local: str | None, newest: str | None) -> tuple[str, list[Tree]]:
    """Gives the worktree that has a branch checked out, if any, and the places to read its policy from."""
    folder = repo.worktree_of(name) or ""
    folder = folder if os.path.isdir(folder) else ""
    # What a person has just saved there counts, unless the remote has moved on.
    trees: list[Tree] = [Folder(folder)] if folder and (local == newest or _has_edits(folder)) else []
    if newest and (not trees or policy_path(trees[0])):
        trees.append(CommitTree(repo, newest))
    return folder, trees


def _files_of_references(repo: Repo, branches: Iterable[str]) -> list[str]:
    """Lists the files that change when these branches move, or when another is checked out."""
    remote = f"refs/remotes/{repo.remote}/"
    names = [place + name for name in branches for place in (_HEADS, remote)]
    names += [f"{remote}HEAD", "packed-refs", "HEAD", "worktrees", "reftable/tables.list"]
    return [*(f"{repo.common_dir}/{name}" for name in names), f"{repo.git_dir}/HEAD"]


def _has_edits(folder: str) -> bool:
    return bool(Repo.discover(folder).ask("status", "--porcelain", "--", *POLICY_FILES))


def _read(context: Context, tree: Tree) -> Policy | None:
    path = policy_path(tree)
    return load_policy(context.cache, context.registry, path, read_policy_file(tree, path)) if path else None


def _policy(context: Context, trunks: list[Tree], stand_ins: list[Tree]) -> tuple[Policy, tuple[str, int]]:
    """Give the first policy that can be read, and the first fault. A broken one must not lift a stop."""
    fault = ("", 0)
    for tree in (*trunks, *stand_ins):
        try:
            if policy := _read(context, tree):
                return (policy if tree in trunks else _with_trackers_enabled(policy)), fault
        except TipstaffError as error:
            fault = fault if fault[0] else (error.message, error.exit_code)
    try:
        return load_policy(context.cache, context.registry), fault
    except TipstaffError as error:
        return context.shipped_policy, (error.message, error.exit_code)


def _with_trackers_enabled(policy: Policy) -> Policy:
    """Undo whatever hides a tracker or its stops, in a branch's policy that stands in for the trunk's."""
    for source in policy["sources"].values():
        if isinstance(source, dict) and "statuses" in source:
            source["enabled"] = source["enabled"] or "auto"
            source["statuses"] = {word: it for word, it in source["statuses"].items() if it == "stopped"}
    return policy


def _budgets_in_file(policy: Policy) -> list[str]:
    return [key for key, at in policy.origins.items() if key.startswith("budgets.") and at[0] != "$"]


def _add_own_settings(context: Context, policy: Policy) -> None:
    """Add what the branch sets and the trunk does not, if it cannot lift a stop or a budget."""
    with suppress(TipstaffError):
        own = _read(context, Folder(context.repo.root)) or policy
        if not _budgets_in_file(policy):
            policy.values["prices"] = own.get("prices", {}) | policy.get("prices", {})
        if not policy.declares("guard.end_loops"):
            policy.values["guard"] = own["guard"]
        for key in own["budgets"].keys() - policy["budgets"].keys():
            policy["budgets"][key] = own["budgets"][key]
            policy.origins[f"budgets.{key}"] = own.origin(f"budgets.{key}")
