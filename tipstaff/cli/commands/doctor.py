"""What `doctor` and `watch` do, free of typer."""

import os
import sys
from collections.abc import Sequence
from functools import partial

from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, RULES, Option, QuickCommand
from tipstaff.cli.terminal import drawn, drop_output, screen_width, warn
from tipstaff.engine.check import Result, check
from tipstaff.errors import EXIT_DRIFT, BadInput, suggestion
from tipstaff.hooks.scripts import HOOKS
from tipstaff.system.environment import calling_agent
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Reach, resolve

_RENDERERS = {name: f"tipstaff.report.{name}:render" for name in ("json", "sarif", "junit", "github", "html")}
FORMATS = ("text", *_RENDERERS)
_JUDGED = {
    "pre-commit": "tipstaff judged what is being committed, not the work tree: stage your fix\n",
    "pre-push": "tipstaff judged what is being pushed, not the work tree: commit your fix\n",
}
_left_for_exit: list[Result] = []
"""Freeing a large ledger's records one by one would be a sixth of the run."""


def run_check(
    reach: Reach,
    *,
    rules: Sequence[str] = (),
    output_format: str = "text",
    as_json: bool = False,
    strict: bool = False,
    verbose: bool = False,
    offline: bool = False,
    now: str | None = None,
    policy: str | None = None,
    hook: str | None = None,
) -> int:
    output_format = _choice("--format", output_format, FORMATS)
    if as_json and output_format not in ("text", "json"):
        raise BadInput(f"--json and --format {output_format} contradict each other")
    context = open_context(reach, now=now, policy=policy, offline=offline)
    if reach == "tree":
        from tipstaff.engine.incoming import detect_hook

        hook = _choice("--hook", hook, HOOKS) if hook else detect_hook(context.repo)
    elif not rules:
        context.repo.ask_ahead()
    quiet = not (verbose or as_json) and output_format == "text"
    result = _check_in_hook(context, hook, rules, quiet) if hook else check(context, rules, strict)
    if reach != "tree" and calling_agent():
        result = resolve("tipstaff.views.hide_fixes:hide_fixes")(result)
    if as_json or output_format != "text":
        report = resolve(_RENDERERS["json" if as_json else output_format])(result)
        if output_format == "github":
            _write_job_summary(result)
    elif hook and not verbose and not result.exit_code:
        report = ""
    elif not hook and (width := screen_width()):
        from tipstaff.report.screens.findings import screen
        from tipstaff.views.coverage import coverage_of

        report = "".join(drawn(screen(result, coverage_of(result), width, verbose, chosen=bool(rules))))
    else:
        from tipstaff.report.text import render

        report = render(result, verbose, skips=not hook)
        if hook and result.exit_code == EXIT_DRIFT:
            report = _JUDGED[hook] + report
    context.close()
    _left_for_exit.append(result)
    try:
        sys.stdout.write(report)
        sys.stdout.flush()
    except BrokenPipeError:
        # `doctor | head` must still fail where doctor does.
        drop_output()
    else:
        if reach != "tree" and not calling_agent():
            from tipstaff.store.outages import mark_as_read

            mark_as_read(context.repo, result.findings)
    return result.exit_code


def _write_job_summary(result: Result) -> None:
    from tipstaff.report.github import job_summary

    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(job_summary(result))
        except OSError as error:
            warn(f"the job summary was not written: {path}: {error.strerror}")


def _choice(option: str, value: str, choices: Sequence[str]) -> str:
    if value.lower() not in choices:
        raise BadInput(
            f"{option} must be one of {', '.join(choices)}, not {value!r}{suggestion(value, choices)}"
        )
    return value.lower()


def _check_in_hook(context: Context, hook: str, rules: Sequence[str], quiet: bool) -> Result:
    from tipstaff.engine.incoming import check_commit, check_push

    if hook == "pre-commit":
        return check_commit(context, rules, quiet)
    return check_push(context, rules, () if sys.stdin.isatty() else sys.stdin.buffer)


_OPTIONS = (
    RULES,
    Option("output_format", ("--format",), "How to print the report.", "|".join(FORMATS), "text"),
    JSON,
    Option("strict", ("--strict",), "Make a WARN block."),
    Option("verbose", ("--verbose", "-v"), "List every finding, OK and waived ones too."),
    NOW,
    POLICY,
)
DOCTOR = QuickCommand(
    "Run the rules on this checkout. Changes nothing.",
    partial(run_check, "network"),
    (*_OPTIONS, OFFLINE),
    exits_at_once=True,
)
WATCH = QuickCommand(
    "Run the rules that a committer can mend. Never uses the network.",
    partial(run_check, "tree"),
    (*_OPTIONS, Option("hook", ("--hook",), "Judge what is being committed or pushed.", "|".join(HOOKS))),
    exits_at_once=True,
)
