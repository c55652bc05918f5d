"""Tells what happened to a worktree's files during a run: which are the run's outputs, and which changed."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.verify.content import Content, read_outputs, write_outputs
from tipstaff.verify.tree_id import GONE, Entries, Entry

# An earlier run by hand leaves these, where nothing ignores them.
_NEVER_WORK = re.compile(r"(?:^|/)(?:__pycache__/|\.coverage$)")
_CODE = re.compile(
    r"\.(?:py|go|rs|[cm]?[jt]sx?|dart|rb|exs?|zig|java|kt|scala|cs|swift|php|c|cc|cpp|h|sh|bats|gleam)$"
)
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
        adopted = code_among(self._known.keys() - self._written)
        outputs = {path: it for path, it in self._known.items() if path not in adopted}
        outputs |= {path: new[path] for path in self._written if path in new}
        write_outputs(after.repo, {path: it for path, it in outputs.items() if path in after.untracked})

    def _may_be_output(self, path: str) -> bool:
        return path in self.before.untracked and (path in self._known or bool(_NEVER_WORK.search(path)))

    @property
    def left_out(self) -> set[str]:
        """The files that were there at the start, and are not part of what was tested."""
        outputs = self.before.outputs
        return (outputs - code_among(outputs)) | (self._written & self.before.untracked)

    @property
    def tested_tree(self) -> str:
        before = self.before
        return before.tree if self.left_out == before.outputs else before.tree_without(self.left_out)

    @property
    def tree_with_outputs(self) -> str | None:
        outputs = self.after.outputs
        may_be_committed = outputs and self._only_outputs_appeared and not code_among(outputs)
        return self.after.tree_without(()) if may_be_committed else None


def code_among(outputs: Iterable[str]) -> set[str]:
    """Picks those that may be someone's work, saved while the tests ran. The next run takes them as such."""
    return set(filter(_CODE.search, outputs))


def _comparable(one: Content, other: Content) -> tuple[Entries, Entries]:
    """Lists the files of each, leaving out the tracked ones if those are plainly the same in both."""
    tracked = [{path: it.changes[path] for path in it.changes.keys() - it.untracked} for it in (one, other)]
    if one.head == other.head and tracked[0] == tracked[1]:
        return {p: one.changes[p] for p in one.untracked}, {p: other.changes[p] for p in other.untracked}
    return _files(one), _files(other)


def _files(content: Content) -> Entries:
    return {path: it for path, it in (content.committed_files | content.changes).items() if it != GONE}
