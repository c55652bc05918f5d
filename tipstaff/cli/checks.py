"""What `doctor` and `watch` share: their options, and printing a result in the format that was asked for."""

import os
import sys
from collections.abc import Sequence

from tipstaff.cli.quick import JSON, NOW, POLICY, RULES, Option, choice
from tipstaff.cli.terminal import drawn, drop_output, screen_width, warn
from tipstaff.engine.check import Result
from tipstaff.errors import BadInput
from tipstaff.report import json, text

_FORMATS = ("text", "json", "sarif", "junit", "github", "html")
CHECK_OPTIONS = (
    RULES,
    Option("output_format", ("--format",), "How to print the report.", "|".join(_FORMATS), "text"),
    JSON,
    Option("strict", ("--strict",), "Make a WARN block."),
    Option("verbose", ("--verbose", "-v"), "List every finding, OK and waived ones too."),
    NOW,
    POLICY,
)
_kept_until_exit: list[Result] = []
"""Freeing a large ledger's records one by one would be a sixth of the run."""


def chosen_format(output_format: str, as_json: bool) -> str:
    output_format = choice("--format", output_format, _FORMATS)
    if as_json and output_format not in ("text", "json"):
        raise BadInput(f"--json and --format {output_format} contradict each other")
    return "json" if as_json else output_format


def report_of(result: Result, output_format: str, verbose: bool, rules: Sequence[str]) -> str:
    """Renders the result. A format that needs a library, such as rich or jinja2, is imported when chosen."""
    match output_format:
        case "json":
            return json.render(result)
        case "github":
            from tipstaff.report import github

            _write_job_summary(github.job_summary(result))
            return github.render(result)
        case "sarif":
            from tipstaff.report import sarif

            return sarif.render(result)
        case "junit":
            from tipstaff.report import junit

            return junit.render(result)
        case "html":
            from tipstaff.report import html

            return html.render(result)
        case _ if width := screen_width():
            from tipstaff.report.screens.findings import screen

            return "".join(drawn(screen(result, width, verbose, chosen=bool(rules))))
    return text.render(result, verbose)


def print_report(result: Result, report: str) -> bool:
    """Closes the result's context and prints the report. Returns whether the reader took it."""
    result.context.close()
    _kept_until_exit.append(result)
    try:
        sys.stdout.write(report)
        sys.stdout.flush()
    except BrokenPipeError:
        # `doctor | head` must still fail where doctor does.
        drop_output(sys.stdout)
        return False
    return True


def _write_job_summary(summary: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(summary)
        except OSError as error:
            warn(f"the job summary was not written: {path}: {error.strerror}")
