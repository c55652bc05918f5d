"""Works out the id of a commit's tree with some files changed. Only the folders above those are read."""

import os
import posixpath
from collections.abc import Iterator

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import sha1_hex, sha256_hex
from tipstaff.git.repo import Repo

Entry = tuple[str, str]
"""A file's mode and object id, as in an index."""
Entries = dict[str, Entry]
GONE: Entry = ("0", "")

_FOLDER = "40000"


def tree_id(repo: Repo, commit: str | None, changes: Entries) -> str:
    if commit and not changes:
        return repo.output("rev-parse", f"{commit}^{{tree}}").decode().strip()
    is_sha256 = len(commit) == 64 if commit else repo.ask("rev-parse", "--show-object-format") == "sha256"
    folders: dict[str, Entries] = {"": {}} | {above: {} for path in changes for above in _above(path)}
    if commit:
        folders |= _committed(repo, commit, list(folders))
    for path, entry in changes.items():
        folder, name = posixpath.split(path)
        folders[folder][name] = entry
    found = ""
    for path in sorted(folders, reverse=True):
        listing = _encoded(folders[path])
        found = (sha256_hex if is_sha256 else sha1_hex)(b"tree %d\0%b" % (len(listing), listing))
        above, name = posixpath.split(path)
        # A file may have taken an emptied folder's place.
        if path and (listing or path not in changes):
            folders[above][name] = (_FOLDER, found) if listing else GONE
    return found


def _above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _committed(repo: Repo, commit: str, folders: list[str]) -> dict[str, Entries]:
    """Lists each of these folders that the commit has."""
    rows = os.fsdecode(repo.output("ls-tree", "-r", "-d", "-z", commit)).split("\0")[:-1]
    listed = (row.split("\t", 1) for row in rows)
    ids = {"": f"{commit}^{{tree}}"} | {path: it.split()[2] for it, path in listed if " tree " in it}
    present = [it for it in folders if it in ids]
    found = {}
    for folder, listing in zip(present, repo.blobs([ids[it] for it in present]), strict=True):
        if listing is None:
            raise Unavailable(f"this clone lacks the folder {folder or '.'} of {commit[:8]}")
        found[folder] = dict(_decoded(listing, len(commit) // 2))
    return found


def _decoded(listing: bytes, id_bytes: int) -> Iterator[tuple[str, Entry]]:
    start = 0
    while start < len(listing):
        end = listing.index(b"\0", start)
        mode, name = os.fsdecode(listing[start:end]).split(" ", 1)
        start = end + 1 + id_bytes
        yield name, (mode.lstrip("0"), listing[end + 1 : start].hex())


def _encoded(entries: Entries) -> bytes:
    # Git sorts a folder as if its name ended in a slash.
    rows = sorted(
        (os.fsencode(name + "/" * (mode == _FOLDER)), os.fsencode(f"{mode} {name}\0") + bytes.fromhex(found))
        for name, (mode, found) in entries.items()
        if found
    )
    return b"".join(row for _, row in rows)
