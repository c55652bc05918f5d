"""Tests work merged with its base, one branch upon another, and finds out which branch breaks which."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import asdict, replace

from tipstaff.errors import Unavailable
from tipstaff.git.commits import git_output, graph
from tipstaff.model.merged_work import BranchAt, Candidate, MergedResult
from tipstaff.model.verification import Outcome, TestedWork, VerifyResult, VerifySettings
from tipstaff.model.wording import few, with_fix
from tipstaff.verify.results import read_results
from tipstaff.verify.run import Listener, new_result, verify_folder
from tipstaff.verify.throwaway import Throwaway, throwaway
from tipstaff.workspace.context import Context

Stack = tuple[Candidate, ...]
"""Those that are merged into the base, in that order."""


def verify_merged(
    context: Context,
    settings: VerifySettings,
    candidates: Sequence[Candidate],
    listener: Listener | None = None,
    *,
    again: bool = False,
) -> list[MergedResult]:
    """Gives a result for each, in the order of merging. Those of one base that pass can land together."""
    by_base: dict[str | BranchAt, list[Candidate]] = {}
    for candidate in candidates:
        # A base that is named itself is tested at the commit that was asked for.
        key = candidate.head if candidate.head == candidate.base else candidate.base.name
        by_base.setdefault(key, []).append(candidate)
    results = []
    for group in by_base.values():
        # Where a base's copies have diverged, one of them must serve for all.
        base = min(group, key=lambda it: it.has_landed).base
        group = [replace(it, base=base) for it in group]
        with throwaway(context.repo, group[0].git_dir, may_fetch=not context.offline) as place:
            results += _Queue(_Trials(context, settings, place, listener or Listener(), again), group).run()
    return results


class _Queue:
    """Decides what to try. A candidate that does not pass is left out, and the rest go on without it."""

    def __init__(self, trials: "_Trials", candidates: list[Candidate]) -> None:
        self._trials = trials
        self._own_commits = {
            it: {} if it.has_landed else graph(it.git_dir, [it.head.commit], [it.base.commit])
            for it in candidates
        }
        self._stack: Stack = ()

    def run(self) -> list[MergedResult]:
        found = {it: self._trials.of_base(it) for it, own in self._own_commits.items() if not own}
        unproven = []
        for candidate in dict.fromkeys(
            self._lowest_first([it for it in self._own_commits if it not in found])
        ):
            found[candidate] = self._add(candidate)
            if not self._stack and found[candidate].base_result == "failed":
                unproven.append(candidate)
        # A later one has mended the base, so these can now be told from it.
        for candidate in unproven:
            if self._stack and not any(self._contains(it, candidate) for it in self._stack):
                del found[candidate]
                found[candidate] = self._add(candidate)
        return list(found.values())

    def _lowest_first(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        """Keeps the given order, but puts a branch after those that it is built on."""
        for candidate in candidates:
            within = [it for it in candidates if self._contains(candidate, it)]
            yield from sorted(within, key=lambda it: len(self._own_commits[it]))

    def _contains(self, upper: Candidate, lower: Candidate) -> bool:
        return lower.head.commit in self._own_commits[upper]

    def _add(self, candidate: Candidate) -> MergedResult:
        below = tuple(it for it in self._stack if not self._contains(candidate, it))
        found = self._trials.test(below, candidate)
        if found.result.passes:
            self._stack = (*below, candidate)
        if not below or found.result.passes or found.result.result == "not_run":
            return found
        alone = self._trials.test((), candidate)
        if found.conflicts and not alone.conflicts:
            others = _culprits(below, lambda stack: self._trials.conflicts(stack, candidate), lambda _: True)
        elif alone.result.passes:
            others = _culprits(
                below,
                lambda stack: self._trials.test(stack, candidate).result.result == "failed",
                lambda other: self._trials.test((), other).result.passes,
            )
        else:
            others = ()
        names = tuple(it.name for it in others)
        return replace(found, alone=alone.result, breaks_with=names, base_result=alone.base_result)


def _culprits(
    below: Stack, breaks_on: Callable[[Stack], bool], is_sound: Callable[[Candidate], bool]
) -> Stack:
    """Finds the shortest start of the stack on which a candidate breaks, or one member that is enough."""
    length = 1 + bisect_left(range(1, len(below)), True, key=lambda it: breaks_on(below[:it]))
    last = below[length - 1]
    return (last,) if breaks_on((last,)) and is_sound(last) else below[:length]


class _Trials:
    """Merges and tests in one throwaway checkout. It does nothing twice."""

    def __init__(
        self, context: Context, settings: VerifySettings, place: Throwaway, listener: Listener, again: bool
    ) -> None:
        self._context = context
        self._settings = settings
        self._place = place
        self._listener = listener
        self._again = again
        self._merges: dict[Stack, tuple[str, tuple[str, ...]]] = {}
        self._tests: dict[Stack, MergedResult] = {}
        self._base_alone: Outcome | None = None

    def conflicts(self, below: Stack, candidate: Candidate) -> bool:
        try:
            return bool(self._merge(below, candidate)[1])
        except Unavailable:
            return False

    def test(self, below: Stack, candidate: Candidate) -> MergedResult:
        if (stack := (*below, candidate)) not in self._tests:
            found = self._test(below, candidate)
            self._tests[stack] = found if below else replace(found, alone=found.result)
        return self._tests[stack]

    def of_base(self, candidate: Candidate) -> MergedResult:
        """Tests the base for one that adds nothing to it. The result is recorded as the base's."""
        base = candidate.base
        if () not in self._tests:
            self._listener.remark(f"testing {base.name}")
            work = TestedWork(branch=base.name, commit=base.commit)
            try:
                self._place.check_out(base.commit)
                result = self._run(work, review=lambda it: self._unless_lacking_files(it, candidate))
            except Unavailable as error:
                result = new_result(self._settings, work, "not_run", with_fix(error.message, error.fix))
            self._tests[()] = MergedResult(candidate=candidate, result=result)
        result = replace(self._tests[()].result, **asdict(_work_of(candidate, ())))
        return MergedResult(candidate=candidate, result=result, alone=result, adds_nothing=True)

    def _merge(self, below: Stack, candidate: Candidate) -> tuple[str, tuple[str, ...]]:
        """Gives the merge's commit, and the files in conflict."""
        if (stack := (*below, candidate)) not in self._merges:
            self._place.check_out(self._top_of(below) if below else candidate.base.commit)
            conflicts = self._place.merge(candidate.head.commit, candidate.name)
            self._merges[stack] = self._place.head(), conflicts
        return self._merges[stack]

    def _top_of(self, stack: Stack) -> str:
        commit, conflicts = self._merge(stack[:-1], stack[-1])
        if conflicts:
            raise Unavailable(f"{stack[-1].name} does not merge without the others")
        return commit

    def _test(self, below: Stack, candidate: Candidate) -> MergedResult:
        work = _work_of(candidate, below)
        try:
            is_merged = (*below, candidate) in self._merges
            commit, conflicts = self._merge(below, candidate)
            if conflicts:
                result = new_result(self._settings, work, "conflict", f"it conflicts in {few(conflicts)}")
                return MergedResult(candidate=candidate, result=result, conflicts=conflicts)
            if is_merged:
                self._place.check_out(commit)
            start = self._top_of(below) if below else candidate.base.commit
        except Unavailable as error:
            result = new_result(self._settings, work, "not_run", with_fix(error.message, error.fix))
            return MergedResult(candidate=candidate, result=result)
        self._listener.remark(
            f"testing {' + '.join([candidate.base.name, *work.merged_with, candidate.name])}"
        )
        if below:
            return MergedResult(candidate=candidate, result=self._run(work, start))
        result = self._run(work, start, lambda it: self._in_view_of_base(it, candidate))
        # One that was recorded as nobody's is still this candidate's answer.
        result = replace(result, **asdict(replace(work, notes=result.notes)))
        base_result = None if result.passes else self._base_alone
        return MergedResult(candidate=candidate, result=result, base_result=base_result)

    def _in_view_of_base(self, result: VerifyResult, candidate: Candidate) -> VerifyResult:
        """Tests the base after a failure, which is the work's only if the base passes in the same place."""
        base = candidate.base
        if result.result != "failed":
            return result
        self._base_alone = self._base_alone or self._control_run(base.name, base.commit)
        if self._base_alone != "failed":
            if any(it.passes and it.beside_ignored for it in self._earlier_on(result.tree)):
                cause = "these files passed in a checkout, so they may need something that git ignores"
                return replace(result, reason=f"{result.reason}; {cause}")
            return result
        result = self._unless_lacking_files(result, candidate)
        if result.result != "failed":
            return result
        result = replace(result, reason=f"{result.reason}, and {base.name} fails without it too")
        # A merge that brought in a red base says nothing about the branch's own files.
        return (
            result
            if result.tree == result.branch_tree
            else replace(result, **asdict(TestedWork(notes=result.notes)))
        )

    def _unless_lacking_files(self, result: VerifyResult, candidate: Candidate) -> VerifyResult:
        """Takes back a failure of the base, if that has passed beside files that git ignores."""
        base = candidate.base
        known = self._earlier_on(_tree_of(candidate.git_dir, base.commit))
        if result.result != "failed" or not (known and known[-1].passes and known[-1].beside_ignored):
            return result
        cause = f"{base.name} has passed before, but fails here: a throwaway checkout has no ignored files"
        fix = "have verify.setup, on the trunk, install or build what the tests need"
        return replace(result, result="not_run", reason=with_fix(cause, fix))

    def _earlier_on(self, tree: str | None) -> list[VerifyResult]:
        return [it for it in self._earlier_results if tree and it.speaks_for(tree) and it.ran(self._settings)]

    def _control_run(self, name: str, commit: str) -> Outcome:
        """Tests the base whatever the ledger holds, since a pass elsewhere proves nothing here."""
        self._listener.remark(f"testing {name} alone, to see whose failure that is")
        try:
            self._place.check_out(commit)
        except Unavailable:
            return "not_run"
        return self._run(TestedWork(), record=False).result

    @cached_property
    def _earlier_results(self) -> list[VerifyResult]:
        return read_results(self._context)

    def _run(
        self,
        work: TestedWork,
        fork: str | None = None,
        review: Callable[[VerifyResult], VerifyResult] = lambda it: it,
        record: bool = True,
    ) -> VerifyResult:
        return verify_folder(
            self._context,
            self._settings,
            self._place.folder,
            work,
            self._listener,
            again=self._again,
            fork=fork,
            is_throwaway=True,
            variables=self._place.variables(self._settings.command),
            record=record,
            review=review,
        )


def _work_of(candidate: Candidate, below: Stack) -> TestedWork:
    return TestedWork(
        branch=candidate.head.name or None,
        commit=candidate.head.commit,
        pr=candidate.pr,
        base_commit=candidate.base.commit,
        branch_tree=_tree_of(candidate.git_dir, candidate.head.commit),
        merged_with=tuple(it.name for it in below),
    )


def _tree_of(git_dir: str, commit: str) -> str:
    """Reads the id from the commit, since a partial clone may lack the tree itself."""
    return git_output(git_dir, "cat-file", "commit", commit).split(maxsplit=2)[1].decode()
