import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, OFFLINE, POLICY, Option, QuickCommand
from tipstaff.cli.relay import Relay
from tipstaff.cli.terminal import drop_output, print_json, say, warn, warn_of
from tipstaff.errors import (
    EXIT_OK,
    EXIT_UNAVAILABLE,
    EXIT_VIOLATION,
    BadInput,
    Invalid,
    Unavailable,
    worst_exit,
)
from tipstaff.model.merged_work import MergedResult
from tipstaff.model.verification import VerifyResult, VerifySettings
from tipstaff.report.blocks import Block
from tipstaff.report.verify import result_lines, result_row
from tipstaff.report.verify_branches import merged_lines, merged_row
from tipstaff.verify.checkout import verify_checkout
from tipstaff.verify.run import Listener
from tipstaff.verify.settings import trusted_settings
from tipstaff.workspace.context import Context

if TYPE_CHECKING:
    from tipstaff.cli.posting import Destination
    from tipstaff.model.next_steps import NextStep

_EXITS = {
    "passed": EXIT_OK,
    "flaky": EXIT_OK,
    "failed": EXIT_VIOLATION,
    "conflict": EXIT_VIOLATION,
    "not_run": EXIT_UNAVAILABLE,
}
_MOST_DIGITS = 9


@contextmanager
def _no_fault_of_the_work() -> Iterator[None]:
    """Keeps an invalid policy from exiting with 10, which here means that the tests failed."""
    try:
        yield
    except Invalid as error:
        raise Unavailable(error.message, fix=error.fix) from None


@_no_fault_of_the_work()
def run_verify(
    *,
    branches: Sequence[str] = (),
    pulls: Sequence[str] = (),
    allow_fork: bool = False,
    again: bool = False,
    post: bool = False,
    as_json: bool = False,
    offline: bool = False,
    policy: str | None = None,
) -> int:
    if branches and pulls:
        raise BadInput("name branches or pull requests, not both")
    numbers = list(map(_number, pulls))
    if post and offline:
        raise BadInput("--post needs the forge, so it cannot go with --offline")
    if post and len({*branches, *numbers}) > 1:
        raise BadInput("--post takes one branch or pull request: the result of several is no commit's own")
    context = open_context(policy=policy, offline=offline)
    settings = trusted_settings(context)
    if not settings.command:
        from tipstaff.verify.missing_command import missing_command  # It parses every kind of project.

        raise missing_command(context)
    destination = _destination(context) if post else None
    if not (branches or numbers):
        if destination:
            destination.for_checkout()
        with _listening(as_json) as listener:
            result = verify_checkout(context, settings, listener, again=again)
        code = _show([result], [result_row(result)], result_lines(result, context.now), as_json)
        return worst_exit([code, destination.send_result(result)]) if destination else code
    with _listening(as_json) as listener:
        found = _verify_merged(context, settings, branches, numbers, listener, allow_fork, again, destination)
    options = ["--allow-fork"] * allow_fork + (["--policy", policy] if policy else [])
    lines = () if as_json else merged_lines(found, _landing(context, found), context.repo.root, options)
    code = _show([it.result for it in found], map(merged_row, found), lines, as_json)
    return worst_exit([code, destination.send_merged(found[0])]) if destination else code


def _landing(context: Context, found: list[MergedResult]) -> "NextStep | None":
    from tipstaff.records.verified_landing import landing_step  # A run in the checkout has no time for it.

    passed = [it.candidate for it in found if it.result.passes and not it.adds_nothing]
    return landing_step(context, passed) if passed else None


def _destination(context: Context) -> "Destination":
    from tipstaff.cli.posting import Destination  # It loads the HTTP client.

    return Destination(context)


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
    destination: "Destination | None",
) -> list[MergedResult]:
    # A run in the checkout has no time for the records.
    from tipstaff.records.merge_candidates import branch_candidates, pull_candidates
    from tipstaff.verify.merged import verify_merged

    if numbers:
        candidates = pull_candidates(context, numbers, allow_fork=allow_fork)
    else:
        candidates = branch_candidates(context, branches, allow_fork=allow_fork)
    warn_of(it for it in context.notes if it.level == "ERROR")
    if destination:
        head = candidates[0].head
        destination.for_commit(head.name, head.commit, candidates[0].pr)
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
        Option("branches", (), "Test these merged with their base, one upon another.", "BRANCH", None, True),
        Option(
            "pulls", ("--pr",), "Test this pull request merged with its base; repeatable.", "N", repeats=True
        ),
        Option("allow_fork", ("--allow-fork",), "Run it even if the code comes from a fork."),
        Option("again", ("--again",), "Run it even if these files have passed."),
        Option("post", ("--post",), "Set the commit's status, and comment on its pull request."),
        JSON,
        OFFLINE,
        POLICY,
    ),
    exits_at_once=True,
)
