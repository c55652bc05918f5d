"""Task Master copies tasks from one tag into another. A task and its copy are one cause."""

from collections.abc import Iterable, Iterator

from tipstaff.model.finding import Finding


def shared_name(task_id: str, title: str, path: str) -> str:
    """Gives what a task has in common with its copies: the file, the id less its tag, and the title."""
    return f"{path}\0{task_id.rpartition('/')[2]}\0{title}" if title and path and "/" in task_id else task_id


def without_copies(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Keeps the first finding of a task and its copies. Its evidence names the others, under `copies`."""
    first: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if "/" not in finding.subject or not finding.paths:
            yield finding
            continue
        key = (finding.kind, shared_name(finding.subject, finding.title, finding.paths[0]))
        if (original := first.setdefault(key, finding)) is not finding:
            original.evidence.setdefault("copies", []).append(finding.subject)
    yield from first.values()
