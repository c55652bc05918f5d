"""Tells what happened to a worktree's files during a run: which are the run's outputs, and which changed."""

import re
import time
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.verify.content import Content, read_outputs, write_outputs
from tipstaff.verify.tree_id import GONE, Entries, Entry

# An earlier run by hand leaves these, where nothing ignores them.
_NEVER_WORK = re.compile(r"(?:^|/)(?:__pycache__/|\.coverage$)")
_SHORTEST_PAUSE_SECONDS = 0.2
_PAUSES_PER_LOOK = 20
"""Keeps the watch to a twentieth of one processor."""


class FileWatch:
    def __init__(self, before: Content) -> None:
        self.before = self.after = before
        self.changed: set[str] = set()
        """The tested files that have had other content since, if only for a while."""
        self._known = read_outputs(before.repo)
        self._written: set[str] = set()
        self._only_outputs_appeared = True

    def glance(self) -> float:
        """Looks for an edit that may be undone before the end. Gives the seconds until the next look."""
        began = time.monotonic()
        # A file may vanish while it is being read.
        with suppress(Unavailable):
            if edited := self._edited():
                # A file that is being written again with the same content differs for a moment.
                self.changed.update(path for path, _ in edited & self._edited())
        return max(_SHORTEST_PAUSE_SECONDS, (time.monotonic() - began) * _PAUSES_PER_LOOK)

    def _edited(self) -> set[tuple[str, Entry]]:
        old, new = _comparable(self.before, Content(self.before.repo, self.before))
        return {
            (path, new[path])
            for path in old.keys() & new.keys() - self.changed
            if old[path] != new[path] and not self._may_be_output(path)
        }

    def settle(self) -> None:
        """Looks at the files after a program has ended, and remembers the outputs for later runs."""
        self.after = after = Content(self.before.repo, self.before)
        old, new = _comparable(self.before, after)
        differing = {path for path, entry in old.items() if new.get(path) != entry}
        appeared = new.keys() - old.keys()
        self._written = appeared | set(filter(self._may_be_output, differing))
        self._only_outputs_appeared = appeared <= after.untracked
        self.changed |= differing - self._written
        outputs = self._known | {path: new[path] for path in self._written if path in new}
        write_outputs(after.repo, {path: it for path, it in outputs.items() if path in after.untracked})

    def _may_be_output(self, path: str) -> bool:
        return path in self.before.untracked and (path in self._known or bool(_NEVER_WORK.search(path)))

    @property
    def tested_tree(self) -> str:
        rewritten = (self._written & self.before.untracked) - self.before.outputs
        return self.before.tree_without(self.before.outputs | rewritten) if rewritten else self.before.tree

    @property
    def tree_with_outputs(self) -> str | None:
        return self.after.tree_without(()) if self.after.outputs and self._only_outputs_appeared else None


def _comparable(one: Content, other: Content) -> tuple[Entries, Entries]:
    """Lists the files of each, leaving out the tracked ones if those are plainly the same in both."""
    tracked = [{path: it.changes[path] for path in it.changes.keys() - it.untracked} for it in (one, other)]
    if one.head == other.head and tracked[0] == tracked[1]:
        return {p: one.changes[p] for p in one.untracked}, {p: other.changes[p] for p in other.untracked}
    return _files(one), _files(other)


def _files(content: Content) -> Entries:
    return {path: it for path, it in (content.committed_files | content.changes).items() if it != GONE}
