"""Turns the names and numbers that `verify` is given into commits, each with its base."""

import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tipstaff.adapters.forges.site import SOURCE as FORGE
from tipstaff.errors import BadInput, Unavailable, suggestion
from tipstaff.git.ignored_files import overwritten_on_the_way
from tipstaff.git.references import GitRef
from tipstaff.model.branches import Branch
from tipstaff.model.merged_work import BranchAt, Candidate
from tipstaff.model.merges import landed_part_end
from tipstaff.model.wording import counted, few
from tipstaff.model.work import PullRequest
from tipstaff.records.branches import load_branches
from tipstaff.records.forks import listed_pulls, refuse_fork, refuse_forks_commits, refuse_other_remote
from tipstaff.records.history import references
from tipstaff.records.pull_commits import PullLocation, locate_pulls
from tipstaff.records.worktrees import uncommitted_files
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk, missing_trunk

_PULL_NUMBER = re.compile(r"(?:#|(?:.*/)?(?:pull|pr)/)?([0-9]{1,9})(?:/head|/merge)?")


def branch_candidates(context: Context, names: Sequence[str], *, allow_fork: bool) -> list[Candidate]:
    """Finds each branch, by its name or by that of one copy, such as `origin/fix`."""
    found: dict[tuple[str, str], Candidate] = {}
    for name in names:
        candidate = _named(context, name)
        if not allow_fork:
            commits = [candidate.head.commit, candidate.base.commit] if candidate else []
            refuse_forks_commits(context, name, commits or list(filter(None, [context.repo.commit(name)])))
        if not candidate:
            raise _no_branch(context, name)
        if not allow_fork:
            refuse_other_remote(context, name, candidate.head.commit)
        found.setdefault((candidate.name, candidate.head.commit), candidate)
    return list(found.values())


def pull_candidates(context: Context, numbers: Sequence[int], *, allow_fork: bool) -> list[Candidate]:
    """Finds each pull request's present head and base. What the clone lacks is fetched from the forge."""
    trunk = load_trunk(context).name or ""
    pulls = [_listed_pull(context, number) for number in dict.fromkeys(numbers)]
    if not allow_fork:
        for pull in pulls:
            refuse_fork(context, pull)
    pulls = [replace(pull, base=pull.base or trunk) for pull in pulls]
    locations = locate_pulls(context, pulls)
    return [_of_pull(context, pull, locations[pull.number]) for pull in pulls]


def _named(context: Context, name: str) -> Candidate | None:
    known, branches = references(context), {it.name: it for it in load_branches(context)}
    if name in ("HEAD", "@"):
        name = context.repo.branch or context.repo.root
    if name in known:
        return _of_branch(context, branches.get(name), known[name])
    copies = (it for own in known.values() for it in own)
    if copy := next((it for it in copies if name in (it.short_name, it.full_name)), None):
        return _of_branch(context, branches.get(copy.branch), [copy])
    detached = branches.get(os.path.realpath(name)) if name else None
    return _of_branch(context, detached, []) if detached and detached.detached else None


def _of_branch(context: Context, branch: Branch | None, copies: list[GitRef]) -> Candidate:
    """Takes the copy that `branches` speaks of. The trunk is no `Branch`."""
    repo, trunk = context.repo, load_trunk(context)
    leading = branch.tip if branch else trunk.newest(repo) or ""
    # Anyone's remote may have a branch of the same name.
    ours = [it.commit for it in copies if it.remote in ("", repo.remote)] or [it.commit for it in copies]
    commit = ours[0] if ours and leading not in ours else leading
    if branch and branch.detached:
        head = BranchAt(branch.name, commit, commit[:12], branch.worktree)
    else:
        head = branch_at(context, copies[0].branch, commit)
    caveats = tuple(_caveats(context, head, copies))
    if not branch or branch.base == branch.name:
        return Candidate(head=head, base=head, git_dir=repo.common_dir, caveats=caveats)
    if not branch.base_tip:
        if trunk.is_missing:
            raise missing_trunk(repo, trunk)
        raise Unavailable(f"{branch.name} has no base to be merged with: {branch.reason}")
    is_same = commit == branch.tip
    if branch.reverted_by:
        caveats += (f"its work has landed once, and {branch.reverted_by[:8]} reverted it",)
    if branch.stacked_on:
        caveats += (f"it is stacked on {branch.stacked_on}, whose commits are tested with it",)
    base = branch_at(context, branch.base, branch.base_tip)
    return Candidate(
        head=head,
        base=base,
        risks_ignored_files=_risks_ignored_files(context, head, base),
        git_dir=repo.common_dir,
        has_landed=is_same and bool(branch.landed_as) and not (branch.remainder or branch.reverted_by),
        landed_up_to=landed_part_end(branch) if is_same else "",
        caveats=caveats,
    )


def _risks_ignored_files(context: Context, head: BranchAt, base: BranchAt) -> bool:
    here = context.repo.root
    return bool(
        overwritten_on_the_way(head.worktree or here, head.commit, base.commit)
        or overwritten_on_the_way(base.worktree or here, base.commit)
    )


def branch_at(context: Context, name: str, commit: str) -> BranchAt:
    """Finds what to call a branch's commit in a command, and the worktree that has the branch."""
    copy = next((it for it in references(context).get(name, ()) if it.commit == commit), None)
    ref = copy.full_name if copy else commit[:12]
    # A tag of the same name would be taken first, and a dash would start an option.
    if copy and not copy.short_name.startswith("-") and context.repo.commit(copy.short_name) == commit:
        ref = copy.short_name
    folders = (folder for folder, branch in context.repo.worktrees.items() if name and branch == name)
    return BranchAt(name, commit, ref, next(filter(os.path.isdir, folders), None))


def _caveats(context: Context, head: BranchAt, copies: list[GitRef]) -> Iterator[str]:
    if any(not it.remote and it.commit != head.commit for it in copies):
        yield f"the local branch differs from {head.ref}, which is what was tested"
    if head.worktree and (files := uncommitted_files(context, head.worktree)):
        yield f"not tested: {counted(len(files), 'uncommitted file')} in its worktree ({few(files)})"


def _no_branch(context: Context, name: str) -> BadInput:
    if number := _PULL_NUMBER.fullmatch(name):
        return BadInput(f"{name} is no branch", fix=f"for a pull request: tipstaff verify --pr {number[1]}")
    if context.repo.commit(name):
        return BadInput(f"{name} is no branch", fix="check it out, then: tipstaff verify")
    known = [
        spelt for own in references(context).values() for it in own for spelt in (it.branch, it.short_name)
    ]
    return BadInput(f"there is no branch {name!r}{suggestion(name, known)}", fix="tipstaff branches")


def _listed_pull(context: Context, number: int) -> PullRequest:
    pull = listed_pulls(context).get(number)
    # The ledger's word on a fork must not stand in for that of a forge that could not be read.
    failures = [it for it in context.notes if it.level == "ERROR" and (not pull or it.subject == FORGE)]
    if failures and (not pull or pull.source != FORGE):
        cause = f"pull request #{number} could not be read: {failures[0].message}"
        raise Unavailable(cause, fix=failures[0].fix)
    if not pull:
        raise BadInput(
            f"no source lists #{number} as an open or merged pull request",
            fix="to see whether the forge was read: tipstaff sources",
        )
    return pull


def _of_pull(context: Context, pull: PullRequest, location: PullLocation) -> Candidate:
    if not location.head or not location.base:
        raise location.failure(pull)
    head = branch_at(context, "" if pull.fork else pull.branch, location.head.commit)
    caveats = list(_caveats(context, head, references(context).get(head.name, [])))
    if location.stale:
        caveats.append(f"{pull.base} has moved on since it was last fetched, and {location.stale}")
    base = branch_at(context, pull.base, location.base)
    return Candidate(
        head=head,
        base=base,
        risks_ignored_files=_risks_ignored_files(context, head, base),
        git_dir=location.git_dir,
        pr=pull.number,
        has_landed=pull.state == "merged",
        caveats=tuple(caveats),
    )
