"""Writes a large history quickly, with `git fast-import`."""

import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def commit_text(
    reference: str, mark: int, at: int, changed: Mapping[str, Sequence[str]], parents: Sequence[int] = ()
) -> str:
    """Return the command for a commit that gives these files these lines. A parent is named by its mark."""
    text = f"commit {reference}\nmark :{mark}\ncommitter T <t@example.com> {at} +0000\n"
    text += f"data <<END\nChange {mark}\nEND\n"
    text += "".join(f"{'merge' if n else 'from'} :{parent}\n" for n, parent in enumerate(parents))
    return text + "".join(
        f"M 644 inline {path}\ndata <<END\n" + "\n".join(lines) + "\nEND\n" for path, lines in changed.items()
    )


def import_history(root: Path, commits: Iterable[str]) -> None:
    """Write the commits, and check the trunk out."""
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=root, stdin=subprocess.PIPE, text=True
    ) as git:
        git.stdin.writelines(commits)
    if git.returncode:
        raise SystemExit("git fast-import failed")
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=root, check=True)
