"""What the reports for other programs all say about a finding."""

import os

from tipstaff.model.finding import Finding
from tipstaff.model.wording import printable


def lines_about(finding: Finding) -> list[str]:
    """Says what is wrong, how to mend it and how to see it again. Each line is safe to print."""
    title = f' "{finding.title}"' if finding.title else ""
    lines = [f"{finding.subject}{title}: {finding.message}"]
    if finding.fix:
        lines.append(f"fix: {finding.fix}")
    if finding.reproduce:
        lines.append(f"reproduce: {finding.reproduce}")
    return [printable(line) for line in lines]


def files_of(finding: Finding) -> list[tuple[str, int | None]]:
    """Lists the finding's paths inside the repository, each with the line where one is known."""
    lines = {finding.paths[0]: finding.line} if finding.paths and (finding.line or 0) > 0 else {}
    return [
        (path, lines.get(path))
        for path in finding.paths
        if path and not os.path.isabs(path) and os.path.normpath(path).split(os.sep)[0] != os.pardir
    ]
