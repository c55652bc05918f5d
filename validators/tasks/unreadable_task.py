from collections import Counter
from collections.abc import Iterator

from tipstaff.api import BrokenTask, Finding, Work, counted, few


def unreadable_task(work: Work) -> Iterator[Finding]:
    by_path: dict[str, list[BrokenTask]] = {}
    for broken in work.broken:
        if not broken.reported:
            by_path.setdefault(broken.path, []).append(broken)
    for path, faults in by_path.items():
        first, *rest = faults
        message = f"{path}:{first.line}: {first.cause}"
        if rest:
            message += f"; {counted(len(rest), 'more fault')}, on line {few(fault.line for fault in rest)}"
        causes = Counter(fault.cause for fault in faults)
        yield Finding(
            kind="unreadable_task",
            subject=path,
            message=message,
            fix="mend those lines" if rest else "mend that line",
            evidence={
                "path": path,
                "line": first.line,
                "cause": first.cause,
                "faults": [{"line": fault.line, "cause": fault.cause} for fault in faults],
            },
            paths=(path,),
            line=first.line,
            # Without line numbers, which any edit above would shift.
            parts=tuple(f"{cause} ({n + 1})" for cause, count in causes.items() for n in range(count)),
        )
