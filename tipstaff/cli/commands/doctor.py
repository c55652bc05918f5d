from collections.abc import Sequence

from tipstaff.cli.checks import CHECK_OPTIONS, chosen_format, print_report, report_of
from tipstaff.cli.context import open_context
from tipstaff.cli.quick import OFFLINE, QuickCommand
from tipstaff.engine.check import check
from tipstaff.store.outages import mark_as_read
from tipstaff.system.environment import calling_agent
from tipstaff.views.hide_fixes import hide_fixes


def run_doctor(
    *,
    rules: Sequence[str] = (),
    output_format: str = "text",
    as_json: bool = False,
    strict: bool = False,
    verbose: bool = False,
    offline: bool = False,
    now: str | None = None,
    policy: str | None = None,
) -> int:
    output_format = chosen_format(output_format, as_json)
    context = open_context(now=now, policy=policy, offline=offline)
    result = hide_fixes(check(context, rules, strict))
    was_read = print_report(result, report_of(result, output_format, verbose, rules))
    if was_read and not calling_agent():
        mark_as_read(context.repo, result.findings)
    return result.exit_code


COMMAND = QuickCommand(
    "Run the rules on this checkout. Changes nothing.",
    run_doctor,
    (*CHECK_OPTIONS, OFFLINE),
    exits_at_once=True,
)
