import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, OFFLINE, POLICY, Option, QuickCommand
from tipstaff.cli.relay import Relay
from tipstaff.cli.terminal import drop_output, print_json, say, warn, warn_of
from tipstaff.errors import EXIT_OK, EXIT_UNAVAILABLE, EXIT_VIOLATION, BadInput, worst_exit
from tipstaff.model.merged_work import MergedResult
from tipstaff.model.verification import VerifyResult, VerifySettings
from tipstaff.report.blocks import Block
from tipstaff.report.verify import result_lines, result_row
from tipstaff.report.verify_branches import merged_lines, merged_row
from tipstaff.verify.checkout import verify_checkout
from tipstaff.verify.run import Listener
from tipstaff.verify.settings import trusted_settings
from tipstaff.workspace.context import Context

_EXITS = {
    "passed": EXIT_OK,
    "flaky": EXIT_OK,
    "failed": EXIT_VIOLATION,
    "conflict": EXIT_VIOLATION,
    "not_run": EXIT_UNAVAILABLE,
}
_MOST_DIGITS = 9


def run_verify(
    *,
    branches: Sequence[str] = (),
    pulls: Sequence[str] = (),
    allow_fork: bool = False,
    again: bool = False,
    as_json: bool = False,
    offline: bool = False,
    policy: str | None = None,
) -> int:
    if branches and pulls:
        raise BadInput("name branches or pull requests, not both")
    numbers = list(map(_number, pulls))
    context = open_context(policy=policy, offline=offline)
    settings = trusted_settings(context)
    if not settings.command:
        from tipstaff.verify.missing_command import missing_command  # It parses every kind of project.

        raise missing_command(context)
    if not (branches or numbers):
        with _listening(as_json) as listener:
            result = verify_checkout(context, settings, listener, again=again)
        return _show([result], [result_row(result)], result_lines(result, context.now), as_json)
    with _listening(as_json) as listener:
        found = _verify_merged(context, settings, branches, numbers, listener, allow_fork, again)
    options = ["--allow-fork"] * allow_fork + (["--policy", policy] if policy else [])
    lines = merged_lines(found, context.repo.root, options)
    return _show([it.result for it in found], map(merged_row, found), lines, as_json)


def _number(text: str) -> int:
    digits = text.removeprefix("#")
    if not (digits.isdecimal() and len(digits) <= _MOST_DIGITS and int(digits)):
        raise BadInput(f"--pr must be the number of a pull request, not {text!r}")
    return int(digits)


def _verify_merged(
    context: Context,
    settings: VerifySettings,
    branches: Sequence[str],
    numbers: Sequence[int],
    listener: Listener,
    allow_fork: bool,
    again: bool,
) -> list[MergedResult]:
    # A run in the checkout has no time for the records.
    from tipstaff.records.merge_candidates import branch_candidates, pull_candidates
    from tipstaff.verify.merged import verify_merged

    if numbers:
        candidates = pull_candidates(context, numbers, allow_fork=allow_fork)
    else:
        candidates = branch_candidates(context, branches, allow_fork=allow_fork)
    warn_of(it for it in context.notes if it.level == "ERROR")
    return verify_merged(context, settings, candidates, listener, again=again)


@contextmanager
def _listening(as_json: bool) -> Iterator[Listener]:
    relay = Relay(sys.stderr if as_json else sys.stdout)

    def remark(text: str) -> None:
        relay.end_line()
        with suppress(OSError):
            warn(text)

    try:
        yield Listener(relay.write, remark)
    finally:
        relay.end_line()


def _show(
    results: list[VerifyResult], rows: Iterable[dict[str, Any]], lines: Iterable[Block], as_json: bool
) -> int:
    try:
        if as_json:
            print_json(rows)
        else:
            say(*lines)
        sys.stdout.flush()
    except BrokenPipeError:
        # A failure must not become exit 0 for lack of a reader.
        drop_output(sys.stdout)
    return worst_exit(_EXITS[it.result] for it in results)


COMMAND = QuickCommand(
    "Run the trunk's test command, and record the result for exactly these files.",
    run_verify,
    (
        Option(
            "branches", (), "Test these merged with their base, one upon another.", "[BRANCH]...", None, True
        ),
        Option(
            "pulls", ("--pr",), "Test this pull request merged with its base; repeatable.", "N", repeats=True
        ),
        Option("allow_fork", ("--allow-fork",), "Run it even if the code comes from a fork."),
        Option("again", ("--again",), "Run it even if these files have passed."),
        JSON,
        OFFLINE,
        POLICY,
    ),
    exits_at_once=True,
)
