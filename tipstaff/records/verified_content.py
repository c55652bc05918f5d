"""Which result of `tipstaff verify` speaks for each branch as it stands."""

from collections.abc import Sequence

from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.git.commits import commit_fields
from tipstaff.model.branches import Branch
from tipstaff.model.tested import Tested
from tipstaff.model.verification import VerifyResult, VerifySettings, result_for
from tipstaff.model.wording import shell_words
from tipstaff.records.lineage import lineage_of
from tipstaff.records.stored_results import stored_results
from tipstaff.records.worktrees import is_present
from tipstaff.verify.content import read_content
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context


def verified(context: Context, branches: Sequence[Branch]) -> dict[str, Tested]:
    """Gives, by name, the branches that have a result: one for their present content, or else a stale one."""
    if not (results := stored_results(context)):
        return {}
    settings = verify_settings(context)
    by_tree: dict[str | None, list[VerifyResult]] = {}
    for result in results:
        for tree in {result.tree, result.tree_with_outputs, result.branch_tree}:
            by_tree.setdefault(tree, []).append(result)
    latest = {it.branch: it for it in results if not it.merged_with}
    tips = {branch.tip for branch in branches} - {""}
    trees = {row[0]: row[1] for row in commit_fields(context.repo.common_dir, tips, "%H", "%T")}
    found = {}
    for branch in branches:
        tree = _present_tree(context, branch, trees.get(branch.tip))
        fresh = result_for(by_tree.get(tree, ()), settings, tree, branch.base_tip) if tree else None
        if fresh:
            found[branch.name] = _tested(branch, fresh, None)
        elif last := _last_result(context, branch, latest.get(branch.name), by_tree.get(tree or "", [])):
            found[branch.name] = _tested(branch, last, _why_stale(branch, last, settings, tree))
    return found


def _present_tree(context: Context, branch: Branch, tree_of_tip: str | None) -> str | None:
    """Gives the tree of the worktree as it stands, or else the tip's. None if the worktree cannot be read."""
    if not branch.worktree:
        return tree_of_tip
    if not is_present(branch.worktree):
        return None
    try:
        return read_content(branch.worktree).tree
    except TipstaffError as error:
        context.note_failure("git", Unavailable(error.message, fix="git worktree repair"))
        return None


def _last_result(
    context: Context, branch: Branch, by_name: VerifyResult | None, by_content: list[VerifyResult]
) -> VerifyResult | None:
    """Picks the latest result that was this branch's, under this name or an earlier one."""
    lineage = lineage_of(context, branch)
    own = [it for it in by_content if not it.merged_with]
    if by_name and lineage.was_named(branch.name, by_name.at):
        own.append(by_name)
    elif branch.detached:
        commits = {branch.tip, *(commit.id for commit in branch.commits)}
        own += [it for it in stored_results(context) if it.branch is None and it.commit in commits]
    if lineage.former_names:
        own += [
            it for it in stored_results(context) if lineage.was_named(it.branch, it.at) and not it.merged_with
        ]
    return max(own, key=lambda it: it.at, default=None)


def _why_stale(
    branch: Branch, last: VerifyResult, settings: VerifySettings, tree: str | None
) -> tuple[str, ...]:
    """Gives the cause as a note, unless it is the usual one: that the files have changed."""
    if not last.ran(settings):
        return ("the trunk's verify command has changed",)
    if tree and tree == last.branch_tree:
        return (f"{branch.base} has moved since the two were tested together",)
    return ()


def _tested(branch: Branch, result: VerifyResult, why_stale: tuple[str, ...] | None) -> Tested:
    is_stale = why_stale is not None
    return Tested(
        branch=branch.name,
        state="stale" if is_stale else "passed" if result.passes else "failed",
        by="verify",
        at=result.at,
        result="flaky" if result.result == "flaky" else "passed" if result.passes else "failed",
        command=shell_words(*result.command),
        summary="" if result.passes else result.reason,
        notes=result.notes if why_stale is None else why_stale,
        worktree=branch.worktree,
    )
