import sys
from collections.abc import Sequence

from tipstaff.cli.checks import CHECK_OPTIONS, chosen_format, print_report, report_of
from tipstaff.cli.context import open_context
from tipstaff.cli.quick import Option, QuickCommand, choice
from tipstaff.engine.check import check
from tipstaff.engine.incoming import check_commit, check_push, detect_hook
from tipstaff.hooks.scripts import HOOKS
from tipstaff.report.text import render_for_hook


def run_watch(
    *,
    rules: Sequence[str] = (),
    output_format: str = "text",
    as_json: bool = False,
    strict: bool = False,
    verbose: bool = False,
    now: str | None = None,
    policy: str | None = None,
    hook: str | None = None,
) -> int:
    output_format = chosen_format(output_format, as_json)
    context = open_context("tree", now=now, policy=policy)
    hook = choice("--hook", hook, HOOKS) if hook else detect_hook(context.repo)
    if hook == "pre-commit":
        result = check_commit(context, rules)
    elif hook:
        result = check_push(context, rules, () if sys.stdin.isatty() else sys.stdin.buffer)
    else:
        result = check(context, rules, strict)
    if hook and output_format == "text":
        print_report(result, render_for_hook(result, hook, verbose))
    else:
        print_report(result, report_of(result, output_format, verbose, rules))
    return result.exit_code


COMMAND = QuickCommand(
    "Run the rules that a committer can mend. Never uses the network.",
    run_watch,
    (
        *CHECK_OPTIONS,
        Option("hook", ("--hook",), "Judge what is being committed or pushed.", "|".join(HOOKS)),
    ),
    exits_at_once=True,
)
