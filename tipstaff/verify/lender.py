"""Makes a repository that reads another's objects and merges by its settings, and cannot change it."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tipstaff.errors import Unavailable
from tipstaff.git.commits import existing_commits, git_output
from tipstaff.git.repo import complaint, run_git

Setting = tuple[str, str]

_OF_CONTENT = re.compile(
    r"(merge|diff|filter)\..+|user\.(name|email)|remote\..+\.(url|fetch|promisor|partialclonefilter)"
    r"|core\.(autocrlf|eol|safecrlf|attributesfile|excludesfile|checkroundtripencoding|abbrev)"
)
"""The settings that shape files and merges. The tests see these."""
_OF_FETCHING = re.compile(r"(remote|http|credential|url|ssh|protocol|lfs)\..+|core\.(sshcommand|askpass)")
"""A partial clone and LFS need these. They may hold a token, so they are never written down."""
_QUIET = (("gc.auto", "0"), ("maintenance.auto", "false"), ("core.fsmonitor", "false"))
_UNATTENDED = (
    ("core.hookspath", os.devnull),
    ("core.sparsecheckout", "false"),
    ("submodule.recurse", "false"),
    ("rerere.enabled", "false"),
)
_SHARED_FILES = ("info/attributes", "info/exclude")
_USER_IN_URL = re.compile(r"^(https?://)[^/]*@")


class Lender:
    """A repository whose commits are checked out elsewhere."""

    def __init__(self, git_dir: str, common_dir: str, fetched: str = "") -> None:
        """`fetched` is a second repository, with whole histories that were fetched for this one."""
        self._git_dir = git_dir
        self._common_dir = common_dir
        self._fetched = "" if fetched == common_dir else fetched

    def lend_to(self, folder: str, *more_objects: str) -> None:
        """Makes the folder a repository that has the lender's commits, branches and tags, and no file yet."""
        os.makedirs(folder, exist_ok=True)
        options = ("--quiet", "--template=", f"--object-format={self._object_format}")
        answer = run_git(folder, "init", *options, variables={"GIT_DEFAULT_REF_FORMAT": "files"})
        if answer.returncode:
            raise Unavailable(f"git init failed: {complaint(answer)}")
        own = Path(folder, ".git")
        borrow_objects(str(own / "objects"), [*more_objects, *self.objects])
        with (own / "config").open("ab") as file:
            file.write(os.fsencode("".join(map(_as_text, [*self._content_settings, *_QUIET]))))
        (own / "packed-refs").write_bytes(self._references)
        if self._shallow:
            (own / "shallow").write_text("".join(f"{commit}\n" for commit in self._shallow))
        (own / "info").mkdir(exist_ok=True)
        for name in _SHARED_FILES:
            with suppress(FileNotFoundError):
                shutil.copyfile(os.path.join(self._common_dir, name), own / name)
        # The filter of git-crypt looks for its keys there.
        if os.path.isdir(keys := os.path.join(self._git_dir, "git-crypt")):
            (own / "git-crypt").symlink_to(keys)

    @property
    def objects(self) -> list[str]:
        return [os.path.join(it, "objects") for it in (self._common_dir, self._fetched) if it]

    @property
    def is_shallow(self) -> bool:
        return bool(self._shallow)

    @cached_property
    def variables(self) -> dict[str, str]:
        """The environment in which a borrower runs no hook, and fetches as the lender would."""
        # What holds everywhere is read anyway, and a header that is given twice is sent twice.
        everywhere = set(_settings(os.devnull))
        fetching = [it for it in self._settings if _OF_FETCHING.fullmatch(it[0]) and it not in everywhere]
        promisors = [name for key, name in self._settings if key == "extensions.partialclone"]
        settings = [*fetching, *((f"remote.{name}.promisor", "true") for name in promisors), *_UNATTENDED]
        given = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(given) if given.isdecimal() else 0
        variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables

    @cached_property
    def _settings(self) -> list[Setting]:
        return _settings(self._git_dir)

    @property
    def _content_settings(self) -> list[Setting]:
        # A URL with a token is left out, and not cut short: git would fetch from the first that it finds.
        return [
            (key, value)
            for key, value in self._settings
            if _OF_CONTENT.fullmatch(key) and not _USER_IN_URL.match(value)
        ]

    @cached_property
    def _object_format(self) -> str:
        return dict(self._settings).get("extensions.objectformat", "sha1")

    @cached_property
    def _references(self) -> bytes:
        kinds = ("refs/heads", "refs/remotes", "refs/tags", "refs/replace")
        return git_output(self._common_dir, "for-each-ref", "--format=%(objectname) %(refname)", *kinds)

    @cached_property
    def _shallow(self) -> list[str]:
        """The commits whose parents are missing, even with what was fetched."""
        try:
            commits = set(Path(self._common_dir, "shallow").read_text().split())
        except FileNotFoundError:
            return []
        return sorted(commits - existing_commits(self._fetched, commits) if self._fetched else commits)


def borrow_objects(objects: str, lenders: Sequence[str]) -> None:
    """Lets a folder of objects read those of others."""
    for name in ("info", "pack"):
        os.makedirs(os.path.join(objects, name), exist_ok=True)
    Path(objects, "info", "alternates").write_bytes(os.fsencode("".join(f"{it}\n" for it in lenders)))


def _settings(git_dir: str) -> list[Setting]:
    listing = run_git("/", "config", "--list", "-z", variables={"GIT_DIR": git_dir}).stdout
    rows = (row.partition("\n") for row in os.fsdecode(listing).split("\0")[:-1])
    return [(key, value if has_value else "true") for key, has_value, value in rows]


def _as_text(setting: Setting) -> str:
    key, value = setting
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
