import sys
from collections.abc import Iterable
from contextlib import suppress

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, POLICY, Option, QuickCommand
from tipstaff.cli.relay import Relay
from tipstaff.cli.terminal import drop_output, print_json, say, warn
from tipstaff.errors import EXIT_OK, EXIT_UNAVAILABLE, EXIT_VIOLATION, Unavailable, worst_exit
from tipstaff.model.verification import VerifyResult
from tipstaff.report.blocks import Block
from tipstaff.report.verify import result_lines, result_row
from tipstaff.verify.checkout import verify_checkout
from tipstaff.verify.run import Listener
from tipstaff.verify.settings import trusted_settings

_EXITS = {
    "passed": EXIT_OK,
    "flaky": EXIT_OK,
    "failed": EXIT_VIOLATION,
    "conflict": EXIT_VIOLATION,
    "not_run": EXIT_UNAVAILABLE,
}


def run_verify(*, again: bool = False, as_json: bool = False, policy: str | None = None) -> int:
    context = open_context(policy=policy)
    settings = trusted_settings(context)
    if not settings.command:
        raise Unavailable("the trunk's policy sets no verify.command")
    relay = Relay(sys.stderr if as_json else sys.stdout)

    def remark(text: str) -> None:
        relay.end_line()
        with suppress(OSError):
            warn(text)

    try:
        result = verify_checkout(context, settings, Listener(relay.write, remark), again=again)
    finally:
        relay.end_line()
    return _show([result], result_lines(result, context.now), as_json)


def _show(results: list[VerifyResult], lines: Iterable[Block], as_json: bool) -> int:
    try:
        if as_json:
            print_json(map(result_row, results))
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
    (Option("again", ("--again",), "Run it even if these files have passed."), JSON, POLICY),
    exits_at_once=True,
)
