"""What `tipstaff verify` says of branches and pull requests that were merged with their bases."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tipstaff.model.merged_work import BranchAt, Candidate, MergedResult
from tipstaff.model.merges import catch_up_command
from tipstaff.model.wording import command, few, shell_words
from tipstaff.report.blocks import Block, Prose
from tipstaff.report.verify import result_row

if TYPE_CHECKING:
    from tipstaff.model.next_steps import NextStep


def merged_row(found: MergedResult) -> dict[str, Any]:
    return result_row(found.result) | {
        "base": found.candidate.base.name,
        "conflicts": found.conflicts,
        "alone": found.alone and found.alone.result,
        "breaks_with": found.breaks_with,
        "base_result": found.base_result,
        "caveats": found.candidate.caveats,
    }


def merged_lines(
    results: Sequence[MergedResult], landing: "NextStep | None", here: str, options: Sequence[str] = ()
) -> Iterator[Block]:
    """Ends in the step for what has passed, or else in a command for the checkout `here`.

    `options` are those that a second call would need again.
    """
    for found in results:
        yield Prose(f"{found.result.result.replace('_', ' ')}  {found.candidate.name}: {_finding(found)}")
        for note in (*found.result.notes, *found.candidate.caveats):
            yield Prose(f"  note: {note}")
    for base in dict.fromkeys(it.candidate.base.name for it in results):
        yield from map(Prose, _summary(base, [it for it in results if it.candidate.base.name == base]))
    if landing:
        if landing.reason:
            yield Prose(landing.reason)
        yield landing.command
        return
    step = _next_command(results, here, options)
    if step == _repeating([it.candidate for it in results], options):
        yield Prose("first mend that, and commit or push what you change; then:")
    yield step


def _finding(found: MergedResult) -> str:
    result, base = found.result, found.candidate.base.ref
    took = f"{shell_words(*result.command)} " + (
        "had passed on these files" if result.reused else f"took {result.seconds:,.1f} s"
    )
    how = result.reason or took
    if found.adds_nothing:
        is_base = found.candidate.head == found.candidate.base
        return how if is_base else f"it has nothing that {base} lacks, so that was tested; {how}"
    if found.conflicts:
        others = _listed(found.breaks_with) or base
        return f"it conflicts with {others} in {few(found.conflicts)}" + _alone(found)
    if found.breaks_with:
        return f"it passes alone, but fails together with {_listed(found.breaks_with)}; {how}"
    return f"merged with {_listed([base, *result.merged_with])}, {how}" + _alone(found)


def _alone(found: MergedResult) -> str:
    if not (found.result.merged_with and found.alone) or (found.conflicts and not found.breaks_with):
        return ""
    if found.alone.passes:
        return "; alone, it passes"
    if found.alone.result != "failed":
        return f"; alone, {found.alone.reason}"
    return "; it fails alone too" + f", as {found.candidate.base.name} does" * (found.base_result == "failed")


def _summary(base: str, results: list[MergedResult]) -> Iterator[str]:
    work = [it for it in results if not it.adds_nothing]
    landing = [it.candidate.name for it in work if it.result.passes]
    if not landing and any(it.base_result == "failed" and it.result.result == "failed" for it in work):
        advice = "mend it first"
        if not results[0].result.setup:
            advice += ", or set verify.setup if the tests need files that git ignores"
        yield f"{base} itself fails in a fresh checkout, so no branch is to blame: {advice}"
    if len(work) < 2:
        return
    if landing:
        yield f"{_listed(landing)} can land {'together ' * (len(landing) > 1)}on {base}"
    else:
        yield f"none has been shown to pass on {base}"
    if breaking := [it.candidate.name for it in work if _is_to_blame(it) and landing]:
        yield f"{_listed(breaking)} {'break' if len(breaking) > 1 else 'breaks'} the rest"
    if clashing := [it.candidate.name for it in work if it.conflicts]:
        yield f"{_listed(clashing)} cannot be merged without a conflict"


def _is_to_blame(found: MergedResult) -> bool:
    has_sound_footing = bool(found.result.merged_with) or found.base_result in ("passed", "flaky")
    return found.result.result == "failed" and has_sound_footing


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def _next_command(results: Sequence[MergedResult], here: str, options: Sequence[str]) -> str:
    """Goes to where the first that has not passed can be mended."""
    found = next((it for it in results if not it.result.passes), None)
    if not found:
        return "tipstaff status"
    candidate = found.candidate
    if found.result.result == "not_run" or (candidate.pr and not _is_up_to_date(candidate)):
        return _repeating([it.candidate for it in results], options)
    if candidate.risks_ignored_files:
        return "tipstaff branches"
    if found.adds_nothing or (found.base_result == "failed" and not found.result.merged_with):
        return " && ".join([*_going_to(candidate.base, here)[1], _verifying(candidate.base, options)])
    if found.breaks_with and candidate.pr:
        return _repeating([candidate], options)
    git, steps = _going_to(candidate.head, here)
    # A merge would bring a part that was squashed a second time.
    landed = candidate.landed_up_to
    steps.append(catch_up_command(git, candidate.base.ref, landed, by_merge=not landed))
    return " && ".join([*steps, _verifying(candidate.head, options)])


def _is_up_to_date(pull: Candidate) -> bool:
    """Tells whether this clone has branches at both of a pull request's commits."""
    return all(it.name and it.ref.endswith(it.name) for it in (pull.head, pull.base))


def _going_to(branch: BranchAt, here: str) -> tuple[str, list[str]]:
    """Gives the way to run git on a branch, and the steps that bring it to the tested commit."""
    git = "git" if branch.worktree in (None, here) else f"git -C {shell_words(branch.worktree or '')}"
    steps = [] if branch.worktree else [command("git switch", branch.name)]
    # A detached worktree is named by its folder.
    if branch.ref not in (branch.name, f"refs/heads/{branch.name}") and branch.name != branch.worktree:
        steps.append(command(f"{git} merge --no-edit", branch.ref))
    return git, steps


def _verifying(branch: BranchAt, options: Sequence[str]) -> str:
    """Names the branch, since a run in its checkout may pass on files that git ignores."""
    return command(shell_words("tipstaff", "verify", *options), branch.name)


def _repeating(candidates: Sequence[Candidate], options: Sequence[str]) -> str:
    call = shell_words("tipstaff", "verify", *options)
    if candidates[0].pr:
        return " ".join([call, *(f"--pr {it.pr}" for it in candidates)])
    return command(call, *(it.name for it in candidates))
