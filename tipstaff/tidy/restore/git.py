"""The calls to git that a restore makes. None of them runs a hook."""

import os
import signal
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tipstaff.errors import Unavailable
from tipstaff.git.repo import complaint, run_git
from tipstaff.system.programs import ProgramFailed, run_program

SUBMODULE, LINK, EXECUTABLE = "160000", "120000", "100755"
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
_LONGEST_SECONDS = 3600


class Entry(NamedTuple):
    mode: str
    object: str
    stage: int = 0


Entries = Mapping[str, tuple[Entry, ...]]
"""A commit's or an index's content by path. Only a path in conflict has more than one entry."""


class Git:
    """Git in one folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def ask(self, *arguments: str) -> str:
        """Asks a question that git may answer by failing, which gives an empty text."""
        answer = run_git(self.folder, *_NO_HOOKS, *arguments)
        return "" if answer.returncode else os.fsdecode(answer.stdout).removesuffix("\n")

    def output(self, *arguments: str, stdin: bytes = b"", index: str = "") -> bytes:
        """Runs a command that changes nothing but the given scratch index. A partial clone may fetch."""
        settings, variables = (_PLAIN_INDEX, {"GIT_INDEX_FILE": index}) if index else ((), {})
        command = (*_NO_HOOKS, *settings, *arguments)
        answer = run_git(self.folder, *command, stdin=stdin, variables=variables, fetch=True)
        if answer.returncode:
            raise Unavailable(f"git {arguments[0]} failed: {complaint(answer)}")
        return answer.stdout

    def change(self, *arguments: str, stdin: bytes = b"") -> None:
        """Runs a command that changes the repository.

        It gets its whole input first, in a session of its own. So it finishes even if this process is
        interrupted or killed, and leaves no lock behind.
        """
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            command = ["git", *_NO_HOOKS, *arguments]
            run_program(command, self.folder, _LONGEST_SECONDS, stdin=stdin, variables={"LC_ALL": "C"})
        except ProgramFailed as failure:
            lines = failure.complained.strip().splitlines() or [failure.message]
            cause = next((it for it in lines if it.startswith(("fatal: ", "error: "))), lines[0])
            raise Unavailable(f"git {arguments[0]} failed: {cause.removeprefix('fatal: ')}") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def commit(self, name: str) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def committed(self, commit: str) -> Entries:
        rows = self._rows("ls-tree", "-r", "-z", "--full-tree", commit) if commit else []
        return {path: (Entry(mode, blob),) for (mode, _, blob), path in rows}

    def staged(self) -> Entries:
        found: dict[str, tuple[Entry, ...]] = {}
        for (mode, blob, stage), path in self._rows("ls-files", "--stage", "-z"):
            found[path] = (*found.get(path, ()), Entry(mode, blob, int(stage)))
        return found

    def _rows(self, *arguments: str) -> list[tuple[list[str], str]]:
        rows = (row.partition("\t") for row in os.fsdecode(self.output(*arguments)).split("\0")[:-1])
        return [(facts.split(), path) for facts, _, path in rows]

    def stage(self, entries: Entries) -> None:
        """Gives these paths these entries in the index, all at once."""
        if entries:
            no_object = "0" * len(self.output("hash-object", "--stdin").strip())
            removals = {path: (Entry("0", no_object),) for path in entries}
            self.change("update-index", "-z", "--index-info", stdin=_listed(removals) + _listed(entries))

    def export(self, tree: Entries, paths: Iterable[str], folder: str) -> None:
        """Writes these paths of a tree into a new folder, as a checkout would have them."""
        index = f"{folder}.index"
        self.output("update-index", "-z", "--index-info", stdin=_listed(tree), index=index)
        self.output(
            "checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=_ended(paths), index=index
        )

    def not_ignored(self, paths: Iterable[str]) -> set[str]:
        """Picks the paths that `git add --all` would take. Outside any repository there are none."""
        # With `./`, a name that starts with a colon is no pathspec.
        asked = {f"./{path}": path for path in paths}
        if not asked or not self.ask("rev-parse", "--show-toplevel"):
            return set()
        question = (*_NO_HOOKS, "check-ignore", "--no-index", "-z", "--stdin")
        answer = run_git(
            self.folder, *question, stdin=_ended(asked), variables={"GIT_LITERAL_PATHSPECS": "0"}
        )
        if answer.returncode > 1:
            raise Unavailable(f"git check-ignore failed: {complaint(answer)}")
        ignored = set(os.fsdecode(answer.stdout).split("\0"))
        return {path for spelling, path in asked.items() if spelling not in ignored}


def _listed(entries: Entries) -> bytes:
    return _ended(
        f"{it.mode} {it.object} {it.stage}\t{path}" for path, some in entries.items() for it in some
    )


def _ended(texts: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{text}\0" for text in texts))
