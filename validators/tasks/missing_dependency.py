from collections.abc import Iterator

from tipstaff.api import Finding, Work, few, without_copies


def missing_dependency(work: Work) -> Iterator[Finding]:
    yield from without_copies(_findings(work))
    work.require_dependencies()


def _findings(work: Work) -> Iterator[Finding]:
    named = {name for task in work.live for name in task.depends_on}
    unknown = named.difference(work.tasks, work.other_ids)
    if not unknown:
        return
    for task in work.live:
        # What a source did not give may lie in the part of it that was not read.
        if unknown.isdisjoint(task.depends_on) or task.source in work.partial:
            continue
        missing = [name for name in dict.fromkeys(task.depends_on) if name in unknown]
        shown = few(name or "an empty id" for name in missing)
        yield Finding(
            kind="missing_dependency",
            subject=task.id,
            title=task.title,
            message=f"depends on {shown}, which {'does' if len(missing) == 1 else 'do'} not exist",
            fix="correct the id, restore the task, or remove the dependency",
            evidence={"task": task.id, "missing": missing},
            paths=(task.path,) if task.path else (),
            line=task.line,
            parts=tuple(missing),
        )
