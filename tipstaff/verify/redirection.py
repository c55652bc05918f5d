"""Points what leads into another checkout at the tested one, so that tests run the files under test."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from tipstaff.formats.files import is_at_or_below, write_atomically
from tipstaff.git.repo import Repo, run_git

_NOT_OF_THE_PROJECT = re.compile(r"HOME|TMPDIR|(OLD)?PWD|_|(GIT|XDG)_.*")
_SEARCHED_FOR_PROGRAMS = "PATH"
_OWN_PYTHONS = (".venv", "venv")
_SEARCH_PATHS = "*.pth"
_FINDERS = "_*editable_*.py"
"""These map each top-level package to its place."""
_OF_EDITABLE_INSTALLS = (_SEARCH_PATHS, _FINDERS, "*.egg-link", "*.dist-info/direct_url.json")
_QUOTED_PATH = re.compile(r"""['"](/[^'"\n]+)['"]""")


def redirected_variables(repo: Repo, folder: str, command: Sequence[str]) -> dict[str, str]:
    """Gives the variables that must differ for tests that run in `folder`, a checkout of this repository."""
    if folder == repo.root and not os.path.isdir(os.path.join(repo.common_dir, "worktrees")):
        return _activated([repo.root])
    # A worktree other than the main one may have another branch's packages.
    activated = _activated([repo.root, *list(repo.worktrees)[:1]])
    twins = _Twins(repo, folder)
    environment, changed = os.environ | activated, {}
    for name, value in environment.items():
        if not _NOT_OF_THE_PROJECT.fullmatch(name):
            entries = [new for old in value.split(os.pathsep) for new in twins.in_place_of(old, name)]
            changed[name] = os.pathsep.join(entries)
    # Python looks in PYTHONPATH before it asks an editable install.
    pythons = _pythons(environment, repo.root, command)
    if editable := [twin for it in _editable_roots(pythons) if (twin := twins.of_tracked(it))]:
        given = changed.get("PYTHONPATH")
        changed["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*filter(None, [given]), *editable]))
    return {name: value for name, value in changed.items() if value != os.environ.get(name)}


def _activated(checkouts: list[str]) -> dict[str, str]:
    """Puts the project's Python first on PATH, unless one is active. A hook's shell activates none."""
    if os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        return {}
    for root, name in product(checkouts, _OWN_PYTHONS):
        # By committing one, a branch could swap the command's programs.
        if os.path.isfile(f"{root}/{name}/pyvenv.cfg") and not run_git(root, "ls-files", "--", name).stdout:
            programs, given = f"{root}/{name}/bin", os.get_exec_path()
            return {} if programs in given else {_SEARCHED_FOR_PROGRAMS: os.pathsep.join([programs, *given])}
    return {}


def point_installs_back(repo: Repo, folder: str) -> None:
    """Mends an environment of the user's in which `pip install -e` has named the throwaway `folder`."""
    for prefix in _pythons(dict(os.environ), repo.root, ()):
        # An environment inside a checkout belongs to that checkout.
        root = max((it for it in repo.worktrees if is_at_or_below(prefix, it)), key=len, default=repo.root)
        for file in (it for pattern in _OF_EDITABLE_INSTALLS for it in _installed(prefix, pattern)):
            if folder in (text := _text(file)):
                with suppress(OSError):
                    write_atomically(file, os.fsencode(text.replace(folder, root)))


class _Twins:
    """Finds the place in the tested checkout that matches one in any other."""

    def __init__(self, repo: Repo, folder: str) -> None:
        # A worktree may lie inside another.
        self._roots = sorted({repo.root, *repo.worktrees}, key=len, reverse=True)
        self._folder = folder

    def in_place_of(self, entry: str, variable: str) -> list[str]:
        """Gives what a variable's entry becomes. What git does not track, such as `.venv`, stays usable."""
        if twin := self.of_tracked(entry):
            return [twin]
        if variable == _SEARCHED_FOR_PROGRAMS and (place := self._split(entry)):
            # The set-up may make it here.
            return [os.path.join(self._folder, place[1]), entry]
        return [entry]

    def of_tracked(self, path: str) -> str | None:
        if not (place := self._split(path)):
            return None
        root, below = place
        if any(run_git(it, "ls-files", "--", below).stdout for it in (self._folder, root)):
            return os.path.normpath(os.path.join(self._folder, below))
        return None

    def _split(self, path: str) -> tuple[str, str] | None:
        if not os.path.isabs(path):
            return None
        real = os.path.realpath(path)
        root = next((it for it in self._roots if is_at_or_below(real, it)), self._folder)
        return None if root == self._folder else (root, os.path.relpath(real, root))


def _pythons(environment: dict[str, str], root: str, command: Sequence[str]) -> list[str]:
    """Lists the prefixes of the Pythons that the tests may use."""
    programs = [
        *map(os.path.dirname, command),
        *environment.get(_SEARCHED_FOR_PROGRAMS, "").split(os.pathsep),
    ]
    usual = [
        environment.get("VIRTUAL_ENV", ""),
        *(f"{root}/{name}" for name in _OWN_PYTHONS),
        os.path.expanduser("~/.local"),
    ]
    return list(dict.fromkeys(filter(os.path.isabs, [*map(os.path.dirname, programs), *usual])))


def _editable_roots(prefixes: list[str]) -> Iterator[str]:
    """Yields the folders that editable installs add to the search path of these Pythons."""
    for prefix in prefixes:
        for file in _installed(prefix, _SEARCH_PATHS):
            yield from _text(file).splitlines()
        for file in _installed(prefix, _FINDERS):
            for path in _QUOTED_PATH.findall(_text(file).partition("\nNAMESPACES")[0]):
                yield os.path.dirname(path.removesuffix("/__init__.py"))


def _installed(prefix: str, pattern: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(prefix)}/lib/python*/*-packages/{pattern}"))


def _text(file: str) -> str:
    with suppress(OSError):
        return os.fsdecode(Path(file).read_bytes())
    return ""
