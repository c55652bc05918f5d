"""Each branch's next step, in the order in which to take them."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.git.commits import git_output
from tipstaff.model.branch_facts import BranchFacts
from tipstaff.model.branches import Branch
from tipstaff.model.merges import remainder_start
from tipstaff.model.next_steps import NextStep, land_command, next_step
from tipstaff.model.step_order import Size, in_order, left_to_redo
from tipstaff.model.tested import Tested
from tipstaff.model.wording import few
from tipstaff.records.branch_conflicts import colliding_pairs
from tipstaff.records.step_facts import step_facts
from tipstaff.records.tested import branches_about, load_tested
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_MOST_COMPARED = 40
"""Each pair that shares a file costs a trial merge, and hundreds of branches may share a change log."""


@Record
def load_next_steps(context: Context) -> dict[str, NextStep]:
    """Answers for each branch that has not landed or still has a worktree."""
    branches = [it for it in branches_about(context) if it.name != load_trunk(context).name]
    return next_steps(context, branches, load_tested(context))


def command_to_land(context: Context, branch: Branch) -> str:
    """Gives the command that lands a branch with no pull request, whatever is known of its tests."""
    return land_command(step_facts(context, [branch], load_tested(context))[branch.name])


def next_steps(
    context: Context, branches: Sequence[Branch], tests: Mapping[str, Tested]
) -> dict[str, NextStep]:
    """Gives the steps by the branch's name, the first to take first."""
    facts = step_facts(context, branches, tests)
    steps = {name: next_step(it) for name, it in facts.items()}
    collides_with, not_compared = _collisions(context, branches, steps)
    redo = left_to_redo(collides_with, _sizes(context, branches, collides_with))
    # These come last. If two of them do collide, the larger is still the one to land.
    redo |= {it.name: (sys.maxsize, -len(it.remainder)) for it in not_compared}
    # A failure goes stale with each landing, and would otherwise be tested again ahead of all the others.
    redo |= {
        it: (sys.maxsize, 0) for it in steps if steps[it].next == "verify" and tests[it].result == "failed"
    }
    ordered: dict[str, NextStep] = {}
    moved_bases = set()
    for branch in in_order(branches, {name: it.next for name, it in steps.items()}, redo):
        step = steps[branch.name]
        if step.next == "land":
            step = _after_another(facts[branch.name]) if branch.base in moved_bases else step
            moved_bases.add(branch.base)
        ordered[branch.name] = _with_collisions(step, collides_with.get(branch.name, []), ordered)
    return ordered


def _after_another(facts: BranchFacts) -> NextStep:
    """Decides again for a base that will have moved by then, so that the command tests that merge."""
    step = next_step(replace(facts, is_merge_tested=False))
    return step if step.next == "land" else next_step(facts)


def _with_collisions(step: NextStep, others: list[str], earlier: Mapping[str, NextStep]) -> NextStep:
    if first := [it for it in others if it in earlier]:
        return replace(step, reason=f"{step.reason}; it collides with {few(first)}, above")
    if others:
        return replace(step, reason=f"{step.reason}; {few(others)} will then need a rebase")
    return step


def _collisions(
    context: Context, branches: Sequence[Branch], steps: Mapping[str, NextStep]
) -> tuple[dict[str, list[str]], list[Branch]]:
    """Compares only the branches whose order depends on it: those with one base that may land next.

    Gives those that each collides with, and the branches that were too many to compare.
    """
    groups: dict[tuple[str, str], list[Branch]] = {}
    for branch in branches:
        if (step := steps[branch.name].next) in ("land", "verify") and branch.remainder:
            groups.setdefault((step, branch.base), []).append(branch)
    found: dict[str, list[str]] = {}
    not_compared: list[Branch] = []
    for (kind, _), group in groups.items():
        changers = Counter(path for branch in group for path in branch.files)
        sharing = [it for it in group if any(changers[path] > 1 for path in it.files)]
        not_compared += sharing[_MOST_COMPARED:]
        for one, other in colliding_pairs(context, sharing[:_MOST_COMPARED], kind):
            found.setdefault(one, []).append(other)
            found.setdefault(other, []).append(one)
    return found, not_compared


def _sizes(context: Context, branches: Sequence[Branch], names: Mapping[str, object]) -> dict[str, Size]:
    """Measures each one's remainder. Its commits include those of the branches that are stacked on it."""
    if not (wanted := [it for it in branches if it.name in names]):
        return {}
    spans = [f"{it.tip} {remainder_start(it)}" for it in wanted]
    key = quick_digest(" ".join(spans).encode())
    lines = context.cache.memo("changed-lines", key, dict[str, int], lambda: _lines(context, spans))
    sizes = {}
    for branch in wanted:
        above = (it for it in branches if it.stacked_on)
        stack = [branch, *(it for it in above if any(commit.id == branch.tip for commit in it.remainder))]
        sizes[branch.name] = (
            len({commit.id for it in stack for commit in it.remainder}),
            lines.get(branch.tip, 0),
        )
    return sizes


def _lines(context: Context, spans: list[str]) -> dict[str, int]:
    """Counts the lines that each commit changes against the one that follows it in its row."""
    try:
        listing = git_output(context.repo.common_dir, "diff-tree", "--stdin", "-r", "--numstat", lines=spans)
    except Unavailable:
        return {}  # A partial clone lacks the files, and the commits alone decide.
    found, commit = {}, ""
    for row in listing.decode(errors="replace").split("\n"):
        if "\t" not in row:
            found[commit := row] = 0
        else:
            found[commit] += sum(int(it) for it in row.split("\t")[:2] if it.isdigit())
    return found
