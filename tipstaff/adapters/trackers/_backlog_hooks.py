"""Backlog.md runs a repository's `onStatusChange` command at each change of status, so it needs trust."""

import re

from tipstaff.adapters.trackers.backlog.files import Project
from tipstaff.git.trees import Tree

APPROVAL = "backlog onStatusChange"
_HOOK = re.compile(r"""on_?status_?change["']?\s*:(.*(?:\n[ \t].*|\n(?=\n))*)""", re.IGNORECASE)


def status_hooks(tree: Tree, project: Project) -> list[str]:
    """From the configuration and from any task, as they are written."""
    paths = [*filter(None, [project.config]), *tree.markdown(project.folder)]
    texts = (
        content.decode(errors="replace")
        for content in tree.read_many(paths).values()
        if isinstance(content, bytes)
    )
    return sorted({hook for text in texts for found in _HOOK.findall(text) if (hook := found.strip())})
