"""Makes commits without a checkout. The git program does every merge; pygit2 only reads and writes."""

import subprocess
from itertools import count
from typing import NamedTuple

import pygit2

_START = 1_767_225_600  # Long enough before `NOW` that a branch with unlanded work is stranded.


class File(NamedTuple):
    lines: tuple[str, ...]
    executable: bool = False


class ObjectStore:
    """A tree is a dict of `File`s by path, all in one folder."""

    def __init__(self, root):
        self.root, self.trees = root, {}
        self._repository = pygit2.Repository(str(root))
        self._times = count(_START, 600)

    def commit(self, tree, parents, message):
        builder = self._repository.TreeBuilder()
        for path, file in tree.items():
            blob = self._repository.create_blob("".join(f"{line}\n" for line in file.lines).encode())
            builder.insert(path, blob, 0o100755 if file.executable else 0o100644)
        return self._write(tree, builder.write(), parents, message)

    def copy(self, original, tree, parent, ending=""):
        """Commit with the author and the message of another commit, as a rebase or a pick does."""
        source = self._repository[original]
        tree_id = self._repository[self.commit(tree, [], "A tree")].tree_id
        return self._write(tree, tree_id, [parent], source.message + ending, source.author)

    def subject(self, commit):
        return self._repository[commit].message.splitlines()[0]

    def parents(self, commit):
        return [str(parent) for parent in self._repository[commit].parent_ids]

    def move(self, branch, commit, why):
        self._repository.create_reference_direct(f"refs/heads/{branch}", commit, True, message=why)

    def merge(self, ours, theirs):
        """Return the tree that merging two commits gives, or None if they conflict."""
        done = self._git("merge-tree", "--write-tree", "--no-messages", ours, theirs)
        assert done.returncode in (0, 1) and done.stdout, done.stderr
        if done.returncode:
            return None
        return {
            entry.name: File(tuple(entry.data.decode().splitlines()), entry.filemode == 0o100755)
            for entry in self._repository[done.stdout.strip()]
        }

    def apply(self, before, after, onto):
        """Return the tree `onto` with the change between two trees merged in, or None if it conflicts."""
        # Older versions of `git merge-tree` cannot be told the merge base.
        base = self.commit(before, [], "Base")
        return self.merge(self.commit(onto, [base], "Ours"), self.commit(after, [base], "Theirs"))

    def merge_bases(self, one, other):
        return self._git("merge-base", "--all", one, other).stdout.split()

    def _write(self, tree, tree_id, parents, message, author=None):
        now = pygit2.Signature("Test", "test@example.com", next(self._times), 0)
        commit = str(self._repository.create_commit(None, author or now, now, message, tree_id, parents))
        self.trees[commit] = tree
        return commit

    def _git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)
