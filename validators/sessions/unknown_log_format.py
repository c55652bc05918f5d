from collections.abc import Iterator

from tipstaff.api import Finding, UnknownLog, counted


def unknown_log_format(unknown_logs: list[UnknownLog]) -> Iterator[Finding]:
    for source in dict.fromkeys(log.source for log in unknown_logs):
        logs = [log for log in unknown_logs if log.source == source]
        hides_spend = any(log.hides_spend for log in logs)
        shown = next(log for log in logs if log.hides_spend == hides_spend)
        missed = "spend is not counted, and no budget holds" if hides_spend else "no command is checked"
        yield Finding(
            kind="unknown_log_format",
            subject=source,
            message=f"in {counted(len(logs), 'log')} whose format tipstaff does not know, {missed}"
            f" ({shown.path}: {shown.cause})",
            fix=f"upgrade tipstaff, or go back to the version or the model of {source} that you had before",
            evidence={"logs": [{"path": log.path, "cause": log.cause} for log in logs], "spend": hides_spend},
        )
