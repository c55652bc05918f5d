"""All the trouble in transcripts of any repository and age, for `tipstaff sessions check`."""

from collections.abc import Iterator

from tipstaff.adapters.agents.logs import failure
from tipstaff.adapters.agents.transcripts import read_transcript
from tipstaff.engine.check import merge_and_sort
from tipstaff.errors import EXIT_BAD_INPUT, EXIT_VIOLATION, ParseError
from tipstaff.model.finding import Finding
from tipstaff.model.unknown_logs import UnknownLog
from tipstaff.model.wording import command, counted, few
from tipstaff.views.session_findings import findings_in, findings_on_unknown


def check_transcript(path: str, strict: bool) -> list[Finding]:
    findings = list(_findings(path))
    for finding in findings:
        finding.level = finding.level or "WARN"
        finding.category, finding.paths = "sessions", (path,)
        finding.reproduce = command("tipstaff sessions check", path)
        is_trouble = finding.level == "WARN"
        finding.rule = f"tipstaff.{finding.kind.replace('_', '-') if is_trouble else 'sources'}@1"
        finding.exit_code = EXIT_VIOLATION if is_trouble and strict else finding.exit_code
    return merge_and_sort(findings)


def _findings(path: str) -> Iterator[Finding]:
    damaged: list[int] = []
    unknown: list[UnknownLog] = []
    try:
        sessions = read_transcript(path, damaged, unknown)
    except (OSError, ParseError) as error:
        message = f"cannot read {failure(path, error)}"
        yield Finding(
            kind="source_failed", subject=path, message=message, level="ERROR", exit_code=EXIT_BAD_INPUT
        )
        return
    for session in sessions:
        yield from findings_in(session)
    if unknown:
        yield from findings_on_unknown(unknown)
    if damaged:
        lines = [f"{path}:{row}" for row in damaged]
        message = f"left out {counted(len(lines), 'log line')} that could not be read: {few(lines)}"
        yield Finding(
            kind="log_lines_unreadable",
            subject=path,
            message=message,
            level="INFO",
            evidence={"lines": lines},
        )
