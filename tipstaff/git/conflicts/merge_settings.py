"""What a merge depends on besides its commits: the version of git, its settings, and attributes."""

import os
import re
from contextlib import suppress

import msgspec
from msgspec import Struct

from tipstaff.formats.digests import quick_digest
from tipstaff.git.commits import git_output
from tipstaff.git.repo import run_git

# None of these names a command.
_HARMLESS = (
    r"merge\.(renames|renamelimit|directoryrenames|renormalize|default)|diff\.(renames|renamelimit)"
    r"|core\.(autocrlf|eol|filemode|symlinks|precomposeunicode)"
)
_COMMANDS = r"(merge)\.(.+)\.driver|(filter)\.(.+)\.(?:clean|process)"
_FIRST_WITH_MERGE_TREE = (2, 38)

AttributeFiles = tuple[tuple[str, str], ...]
"""The path and blob of each `.gitattributes` in a tree."""


class MergeSettings(Struct, frozen=True):
    git_version: tuple[int, ...]
    harmless: dict[str, str]
    drivers: list[str]
    filters: list[str]
    """The names of the merge drivers and filters that have a command here."""
    own_attributes: bytes
    """The clone's `info/attributes`."""
    users_attributes: bytes

    @property
    def has_merge_tree(self) -> bool:
        return self.git_version >= _FIRST_WITH_MERGE_TREE

    @property
    def digest(self) -> str:
        return quick_digest(msgspec.msgpack.encode(self))


def read_merge_settings(git_dir: str) -> MergeSettings:
    rows = git_output(git_dir, "config", "--list", "-z").decode(errors="replace").split("\0")
    values = {
        key: value if has_value else "true" for key, has_value, value in (it.partition("\n") for it in rows)
    }
    commands = [found for key in values if (found := re.fullmatch(_COMMANDS, key))]
    home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    version = run_git(git_dir, "version").stdout.decode(errors="replace")
    return MergeSettings(
        git_version=tuple(map(int, re.findall(r"\d+", version)[:2])),
        harmless={key: value for key, value in values.items() if re.fullmatch(_HARMLESS, key)},
        drivers=[found[2] for found in commands if found[1]],
        filters=[found[4] for found in commands if found[3]],
        own_attributes=_content(os.path.join(git_dir, "info", "attributes")),
        users_attributes=_content(
            os.path.expanduser(values.get("core.attributesfile", f"{home}/git/attributes"))
        ),
    )


def attribute_files(git_dir: str, commit: str) -> AttributeFiles:
    listing = git_output(git_dir, "ls-tree", "-r", "-z", "--full-tree", commit)
    rows = (row.partition(b"\t") for row in listing.split(b"\0") if row.endswith(b".gitattributes"))
    return tuple(
        (os.fsdecode(path), entry[-40:].decode())
        for entry, _, path in rows
        if entry.startswith(b"100") and os.path.basename(path) == b".gitattributes"
    )


def _content(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
