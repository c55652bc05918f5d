"""The local branches and worktrees that `prune` considers, in the order in which it can remove them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from tipstaff.errors import BadInput, suggestion
from tipstaff.git.commits import git_output
from tipstaff.git.references import LOCAL
from tipstaff.git.worktree_entries import WorktreeEntries, WorktreeEntry, ask_entry
from tipstaff.model.branches import is_long_lived_name
from tipstaff.model.pruning import Candidate
from tipstaff.records.branches import every_landing, load_branches
from tipstaff.records.history import references
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk


def prune_candidates(
    context: Context, names: Sequence[str] = (), *, must_land: bool = False
) -> list[Candidate]:
    """Lists them all, or those that are named, by branch or by folder. An unknown name is an error."""
    found = _everything(context)
    if names:
        found = _named(context, found, names, must_land)
    else:
        found = [it for it in found if not it.branch or it.branch != load_trunk(context).name]
    protected, needs = _protected(context), _needs(context, any(it.is_named for it in found))
    bases = {name for (name, _), it in every_landing(context).items() if it.base == name}
    for number, it in enumerate(found):
        if it.branch:
            is_long_lived = not it.is_named and (it.branch in bases or is_long_lived_name(it.branch))
            reason = protected.get(it.branch, "it is long-lived: work lands on it" if is_long_lived else "")
            found[number] = replace(it, protected=reason, needed_by=tuple(sorted(needs[it.branch])))
    return _in_order(context, found)


def _everything(context: Context) -> list[Candidate]:
    tips = {name: it[0].commit for name, it in references(context).items() if not it[0].remote}
    worktrees: dict[str, WorktreeEntry] = {}
    alone = []
    for entry in WorktreeEntries(context.repo).read():
        is_missing = not (entry.is_main or entry.is_there)
        if entry.branch in tips and not (is_missing and entry.lock is None):
            worktrees.setdefault(entry.branch or "", entry)
        elif not entry.is_main:
            tip = tips.get(entry.branch or "") or ask_entry(
                entry.git_dir, "rev-parse", "-q", "--verify", "HEAD"
            )
            odd = f"it is on {entry.branch}, which has no commit or is a symbolic reference"
            candidate = Candidate(
                worktree=entry.folder,
                tip=tip or "",
                git_dir=entry.git_dir,
                is_deleted=is_missing,
                protected=odd if entry.branch and not is_missing else "",
                missing_from=entry.branch if is_missing else None,
            )
            alone.append(candidate)
    return alone + [
        Candidate(
            branch=name,
            tip=tip,
            worktree=entry.folder if entry else None,
            git_dir=entry.git_dir if entry else "",
        )
        for name, tip in sorted(tips.items())
        for entry in [worktrees.get(name)]
    ]


def _named(
    context: Context, found: list[Candidate], names: Sequence[str], must_land: bool
) -> list[Candidate]:
    branches = {it.branch: it for it in found if it.branch}
    folders = {it.worktree: it for it in found if it.worktree}
    picked: dict[Candidate, Candidate] = {}
    for name in names:
        if it := branches.get(name) or branches.get(name.removeprefix(LOCAL)):
            picked.setdefault(it, replace(it, is_named=not must_land))
        elif name and (it := folders.get(os.path.realpath(name))):
            picked[it] = replace(it, is_named=not must_land, is_named_by_folder=True)
        elif name in references(context):
            raise BadInput(f"{name} is only on a remote, and prune removes nothing there")
        else:
            near = suggestion(name, branches)
            raise BadInput(f"{name} is no local branch or worktree{near}", fix="tipstaff branches --all")
    wanted = {it.branch for it in picked if it.branch}
    return [*picked.values(), *(it for it in found if it.missing_from in wanted and it not in picked)]


def _protected(context: Context) -> dict[str, str]:
    """Gives, by branch, why it is never removed."""
    repo, trunk = context.repo, load_trunk(context)
    listing = git_output(repo.common_dir, "for-each-ref", "--format=%(symref) %(refname)")
    aliases = re.findall(rf"(?m)^{LOCAL}(\S+) (\S+)$", os.fsdecode(listing))
    found = {branch: f"the symbolic reference {alias} leads to it" for branch, alias in aliases}
    bare_head = ask_entry(repo.common_dir, "symbolic-ref", "-q", "HEAD") if repo.is_bare else None
    own_default = (bare_head or "").removeprefix(LOCAL)
    for default in (repo.remotes_head(), own_default, trunk.default.name if trunk.default else ""):
        found[default] = "it is the default branch"
    return found | {trunk.name or "": "it is the trunk"}


def _needs(context: Context, with_stacks: bool) -> defaultdict[str, set[str]]:
    """Gives, by branch, the local branches that follow it or, `with_stacks`, are built on it."""
    needs: defaultdict[str, set[str]] = defaultdict(set)
    listing = git_output(context.repo.common_dir, "for-each-ref", "--format=%(refname) %(upstream)", LOCAL)
    for branch, upstream in re.findall(rf"(?m)^{LOCAL}(\S+) {LOCAL}(\S+)$", os.fsdecode(listing)):
        needs[upstream].add(branch)
    if with_stacks:
        for it in load_branches(context):
            for below in filter(None, (it.stacked_on, it.base) if it.local else ()):
                needs[below].add(it.name)
    for name, others in needs.items():
        others.discard(name)
    return needs


def _in_order(context: Context, found: list[Candidate]) -> list[Candidate]:
    """Puts each after what would keep it: worktrees inside it, its old entries, branches that need it."""
    by_name = {it.name: it for it in found}
    first: defaultdict[str | None, list[Candidate]] = defaultdict(list)
    for it in found:
        first[it.missing_from].append(it)
        above = it.worktree or "/"
        while above != os.path.dirname(above):
            first[above := os.path.dirname(above)].append(it)
    first.pop(None, None)
    # One that landed only inside another is known by that one, so it must not be left for a later run.
    sizes = {name: len(it.landing.commits) for (name, _), it in every_landing(context).items()}
    pending = [
        (it, False) for it in sorted(found, key=lambda it: (sizes.get(it.name, 0), it.name), reverse=True)
    ]
    seen, ordered = set(), []
    while pending:
        it, is_ready = pending.pop()
        if is_ready:
            ordered.append(it)
        elif it not in seen:
            seen.add(it)
            before = [*first[it.branch], *first[it.worktree], *filter(None, map(by_name.get, it.needed_by))]
            pending += [(it, True), *((other, False) for other in before)]
    return ordered
