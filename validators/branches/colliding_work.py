from collections.abc import Iterator

from tipstaff.api import Branch, Collision, Finding, few, needs_no_rebase


def colliding_work(collisions: list[Collision]) -> Iterator[Finding]:
    by_branch: dict[str, list[Collision]] = {}
    for collision in collisions:
        pair = (collision.one, collision.other)
        if not any(map(needs_no_rebase, pair)):
            # By name, so that the finding stays the same whichever of the two was worked on last.
            by_branch.setdefault(min(it.name for it in pair), []).append(collision)
    for name, group in by_branch.items():
        others = {_other(collision, name).name: list(collision.files) for collision in group}
        files = sorted({path for collision in group for path in collision.files})
        involved = [branch for collision in group for branch in (collision.one, collision.other)]
        uncommitted = any(path in branch.uncommitted for branch in involved for path in files)
        yield Finding(
            kind="colliding_work",
            subject=name,
            message=f"would conflict with {few(others)} in {few(files)}"
            + (", uncommitted changes included" if uncommitted else ""),
            fix="land one and rebase the other on it now, or give these files to one of them",
            evidence={"branch": name, "files": files, "conflicts_with": others},
            paths=tuple(files),
        )


def _other(collision: Collision, name: str) -> Branch:
    return collision.other if collision.one.name == name else collision.one
