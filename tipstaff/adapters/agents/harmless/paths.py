"""Tells a path in the repository from a word that only looks like one."""

import os

from tipstaff.formats.files import is_at_or_below
from tipstaff.model.masking import holds_a_token
from tipstaff.model.session import LEFT_OUT

_LONGEST = 400
_MOST_FOLDERS = 8


class RepositoryPaths:
    """The paths of the checkout that holds `folder`, where a session began."""

    def __init__(self, folder: str) -> None:
        self._root = _checkout_of(folder)
        self._folders = list(dict.fromkeys((folder, self._root)))
        self._witnessed: set[str] = set()
        self._held: dict[str, bool] = {}
        """The answers so far. A session names the same files again and again."""

    def witness(self, path: str) -> None:
        """Notes a file that a tool has read or written. It counts even if it is gone by now."""
        self._witnessed.add(os.path.normpath(os.path.join(self._folders[0], path)))
        self._held.clear()

    def enter(self, path: str) -> None:
        """Notes a `cd`, since later paths may be relative to it."""
        if (found := self._find(path)) and found not in self._folders:
            self._folders = [*self._folders[:2], *self._folders[2:][-_MOST_FOLDERS:], found]
            self._held.clear()

    def holds(self, path: str) -> bool:
        if path not in self._held:
            self._held[path] = bool(self._find(path))
        return self._held[path]

    def shortened(self, path: str) -> str:
        """Gives an absolute path in the repository from its root, and any other as it is."""
        if not os.path.isabs(path):
            return path
        whole = os.path.normpath(path)
        below = whole.removeprefix(f"{self._root}/")
        return below if below != whole else os.path.relpath(whole, self._root)

    def _find(self, path: str) -> str:
        if not (self._root and 0 < len(path) <= _LONGEST and path.isprintable()):
            return ""
        for folder in self._folders:
            given = os.path.join(folder, path)
            whole = os.path.normpath(given)
            if not is_at_or_below(whole, self._root):
                continue
            # `secret/../a.py` is not the file that was witnessed, and a link may lead out of the checkout.
            is_witnessed = whole in self._witnessed and ".." not in path
            if is_witnessed or (os.path.lexists(given) and self._stays_inside(given)):
                return "" if holds_a_token(self.shortened(path)) else whole
        return ""

    def _stays_inside(self, path: str) -> bool:
        return is_at_or_below(os.path.realpath(path), os.path.realpath(self._root))


def other_checkout(folder: str, target: str) -> str:
    """Reduces a folder that a call moved to: to nothing in the same checkout, another's root, or `…`."""
    if "$" in target or not target.isprintable():
        return LEFT_OUT
    if not os.path.isabs(folder) and not os.path.isabs(target):
        # Gemini CLI may give only a digest of its folder.
        return LEFT_OUT if target.startswith(("..", "~")) else ""
    whole, own = os.path.normpath(os.path.join(folder, os.path.expanduser(target))), _checkout_of(folder)
    if os.path.isdir(whole):
        root = _checkout_of(whole)
        return "" if root == own else root if root and not holds_a_token(root) else LEFT_OUT
    is_within = own and is_at_or_below(whole, own) and "worktrees/" not in whole.removeprefix(own)
    return "" if is_within else LEFT_OUT


def _checkout_of(folder: str) -> str:
    """Gives the checkout's root, or nothing. A folder that is not on this machine is taken for one."""
    if not os.path.isabs(folder) or not folder.isprintable():
        return ""
    folder = os.path.normpath(folder)
    if not os.path.isdir(folder):
        return folder
    # Codex's sandbox leaves empty folders of that name, as in /tmp.
    while not any(os.path.isfile(os.path.join(folder, it)) for it in (".git", ".git/HEAD")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder
