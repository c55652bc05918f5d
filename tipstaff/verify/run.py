"""Tests the files of one folder, unless a result for them is already there, and records the result."""

import re
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.model.verification import Outcome, TestedWork, VerifyResult, VerifySettings, result_for
from tipstaff.model.wording import few, printable, with_fix
from tipstaff.verify.changes import FileWatch, code_among
from tipstaff.verify.content import Content
from tipstaff.verify.locks import RunLocks
from tipstaff.verify.processes import Processes
from tipstaff.verify.results import read_results, record_result
from tipstaff.verify.supervisor import always
from tipstaff.verify.weakening import weakening_notes
from tipstaff.workspace.context import Context

_SHELL_FOUND_NO_PROGRAM = (126, 127)
# The last words of make, uv, npm and `python -m` when they find nothing to run.
_LAUNCHER_FOUND_NO_PROGRAM = re.compile(
    rb"(?m)^(?:g?make(?:\[\d+\])?: \*\*\* (?:.* Error 12[67]$|No targets specified)"
    rb"|error: Failed to spawn: |npm (?:error|ERR!) Missing script: |\S*python[\d.]*: No module named \S+$)"
)
_LAST_LINES = 8
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_WAIT_MARGIN_SECONDS = 60


class Listener(Struct, frozen=True):
    """Who follows a run."""

    output: Callable[[bytes], None] = lambda _: None
    """Gets what the set-up and the tests print, as it comes."""
    remark: Callable[[str], None] = lambda _: None
    """Is told of a wait, and of a second try."""


def verify_folder(
    context: Context,
    settings: VerifySettings,
    folder: str,
    work: TestedWork,
    listener: Listener | None = None,
    *,
    again: bool = False,
    is_throwaway: bool = False,
    variables: dict[str, str] | None = None,
    record: bool = True,
    fork: str | None = None,
    review: Callable[[VerifyResult], VerifyResult] = lambda result: result,
) -> VerifyResult:
    """Gives the result for the folder's content. `variables` are laid over the tests' environment.

    With `fork`, the commit where the work left its base, the result says how it weakens the tests.
    `review` may change a new result before it is recorded.
    With `record` false, the folder is tested whatever the ledger holds, and nothing is added to it.
    """
    listener = listener or Listener()
    repo = context.repo if folder == context.repo.root else Repo.discover(folder)
    run = _Run(settings, work, listener, is_throwaway, variables)
    if not record:
        # It may be called from `review`, and to close a second `RunLocks` would release the first's.
        return review(run.test(Content(repo)))
    earlier = len(read_results(context))
    longest_wait = settings.longest_seconds + _WAIT_MARGIN_SECONDS
    waiting = "waiting for another run on the same files"
    with closing(RunLocks(context.repo, longest_wait, lambda: listener.remark(waiting))) as locks:
        try:
            # While a run is under way in a folder, its outputs cannot be told from the content.
            locks.take(repo.root)
            content = Content(repo)
            locks.take(content.tree, *settings.command)
        except Unavailable as error:
            return run.result("not_run", None, with_fix(error.message, error.fix))
        if fork:
            work = run.work = replace(work, notes=tuple(weakening_notes(repo, fork, settings, content)))
        results = read_results(context)
        found = result_for(results, settings, content.tree)
        if found and is_throwaway and (found.beside_ignored or found.tree != content.tree):
            # A fresh checkout is asked for because it may fare otherwise.
            found = None
        if found and ((found.passes and not again) or found in results[earlier:]):
            return _reuse(context, found, results, work, content)
        result = review(run.test(content))
        if result.result != "not_run":
            record_result(context, result)
        return result


def new_result(settings: VerifySettings, work: TestedWork, outcome: Outcome, reason: str) -> VerifyResult:
    """Makes a result that names no content yet."""
    return VerifyResult(
        **asdict(work),
        result=outcome,
        tree=None,
        command=settings.command,
        setup=settings.setup,
        at=datetime.now(UTC),
        reason=reason,
    )


def _reuse(
    context: Context, found: VerifyResult, results: list[VerifyResult], work: TestedWork, content: Content
) -> VerifyResult:
    """Gives a result to this work too, and records that if the ledger does not show it."""
    work = _noting_late_code(work, content)
    result = replace(found, **asdict(work), uncommitted=bool(content.work), reused=True)

    def key(it: VerifyResult) -> object:
        return it.branch, it.base_commit, it.branch_tree, it.merged_with, it.tree, it.command, it.result

    # A failure that a red base explains was recorded as nobody's, and stays so.
    is_nobodys = not (found.passes or found.commit)
    if not is_nobodys and key(result) not in map(key, results):
        record_result(context, result)
    return result


def _noting_late_code(work: TestedWork, content: Content) -> TestedWork:
    late = sorted(code_among(content.outputs))
    note = f"has code that appeared during the run, and may be untested: {few(late)}"
    return replace(work, notes=(*work.notes, printable(note))) if late else work


class _Run(Struct):
    settings: VerifySettings
    work: TestedWork
    listener: Listener
    is_throwaway: bool
    variables: dict[str, str] | None
    seconds: float = 0

    def result(self, outcome: Outcome, tree: str | None, reason: str = "") -> VerifyResult:
        return replace(
            new_result(self.settings, self.work, outcome, reason), tree=tree, seconds=round(self.seconds, 2)
        )

    def test(self, content: Content) -> VerifyResult:
        watch = FileWatch(content)
        with closing(Processes(content.repo.root, self.listener.output, self.variables)) as processes:

            def clean_up() -> None:
                was_cut_off = processes.is_running
                if was_cut_off or processes.left_some or self.is_throwaway:
                    processes.end_all()
                if was_cut_off and not self.is_throwaway:
                    # Or the next run would take what this one wrote for files under test.
                    with suppress(Unavailable):
                        watch.settle()

            try:
                with always(clean_up):
                    if self.settings.setup:
                        self._set_up(processes, watch)
                        watch = FileWatch(watch.after)
                    outcome, reason = self._try_twice(processes, watch)
            except Unavailable as error:
                return self.result("not_run", content.tree, with_fix(error.message, error.fix))
        if self.is_throwaway:
            # No one else edits it, so whatever the set-up changed follows from the content.
            return replace(self.result(outcome, content.tree, reason), uncommitted=bool(content.work))
        self.work = _noting_late_code(self.work, watch.after)
        return replace(
            self.result(outcome, watch.tested_tree, reason),
            beside_ignored=content.has_ignored or bool(content.outputs),
            tree_with_outputs=watch.tree_with_outputs,
            uncommitted=bool(watch.before.changes.keys() - watch.left_out),
        )

    def _run(self, processes: Processes, is_setup: bool, watch: FileWatch) -> int:
        began, settings = time.monotonic(), self.settings
        arguments = settings.setup if is_setup else settings.command
        try:
            code = processes.run(arguments, settings.timeout_minutes * 60, watch.glance, may_leave=is_setup)
        finally:
            self.seconds += time.monotonic() - began
        watch.settle()
        return code

    def _set_up(self, processes: Processes, watch: FileWatch) -> None:
        if code := self._run(processes, True, watch):
            raise Unavailable(f"verify.setup {_ended(code)}", fix="mend what its output names")

    def _try_twice(self, processes: Processes, watch: FileWatch) -> tuple[Outcome, str]:
        if not (first := self._try(processes, watch)):
            return "passed", ""
        self.listener.remark(f"the command {_ended(first)}; trying once more")
        if not (second := self._try(processes, watch)):
            return "flaky", f"the command {_ended(first)}, and passed at the second try"
        return "failed", f"the command {_ended(second)}" + " twice" * (first == second)

    def _try(self, processes: Processes, watch: FileWatch) -> int:
        code = self._run(processes, False, watch)
        if watch.changed:
            are_untracked = watch.changed <= watch.before.untracked
            remedy = "add it to .gitignore" if are_untracked else "untrack it, or do that in verify.setup"
            raise Unavailable(
                f"{few(sorted(watch.changed))} changed during the run, which voids its result",
                fix=f"run it again; if it is the tests that write there, {remedy}",
            )
        if -code in _FROM_OUTSIDE:
            raise Unavailable(f"the command {_ended(code)}")
        if code and _found_no_program(code, processes.ending):
            fix = "install it" + ("" if self.settings.setup else ", or set verify.setup on the trunk")
            raise Unavailable("the command did not find a program that it needs", fix=fix)
        return code


def _ended(code: int) -> str:
    return f"exited with {code}" if code > 0 else f"was ended by signal {-code}"


def _found_no_program(code: int, ending: bytes) -> bool:
    last_lines = b"\n".join(ending.splitlines()[-_LAST_LINES:])
    return code in _SHELL_FOUND_NO_PROGRAM or bool(_LAUNCHER_FOUND_NO_PROGRAM.search(last_lines))
