"""Finds the record that a person names: by its id, its path, or the start of its id.

A name is looked up among the records, and never joined to a folder.
"""

import os

from tipstaff.errors import Invalid, ParseError, Unavailable, suggestion
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import read_outbox
from tipstaff.knowledge.record_file import parse_record
from tipstaff.knowledge.writing import require_plain
from tipstaff.model.knowledge import CANDIDATES, CURATED, Record, id_in_name
from tipstaff.model.wording import few


def find_candidate(repo: Repo, name: str) -> tuple[str, bytes]:
    """Its path and content."""
    records, outbox = _records(repo), read_outbox(repo).candidates
    paths = _named(name, records) or _named(name, outbox)
    if not paths:
        started = _started(name, records + outbox)
        # It need only be unique among those that `knowledge candidates` lists.
        paths = [path for path in started if _is_candidate(repo, path)] or started
    if not paths:
        hint = suggestion(name, map(id_in_name, records), cutoff=0.8)
        raise Unavailable(f"no record has the id {name}{hint}", fix="tipstaff knowledge candidates")
    path = _only(name, paths)
    if path in outbox:
        message = f"{id_in_name(path)} still waits in the outbox"
        raise Unavailable(message, fix="off the trunk, run: tipstaff derive")
    require_plain(repo, path)
    try:
        content, record = _read(repo, path)
    except ParseError as error:
        raise Invalid(error.at(path).message, fix="mend that line") from None
    if record is None or record.status != "candidate":
        status = record.status if record and record.status else "without a status"
        raise Invalid(f"{path} is {status}; only a candidate can be promoted or rejected")
    return path, content


def find_successor(repo: Repo, name: str, replaced: str) -> str:
    """The id of the record that takes the place of the one at the path `replaced`."""
    records = _records(repo)
    paths = _named(name, records) or _started(name, [path for path in records if path != replaced])
    if not paths:
        hint = suggestion(name, map(id_in_name, records), cutoff=0.8)
        raise Invalid(f"--by: no other record has the id {name}{hint}", fix="tipstaff knowledge list")
    if paths == [replaced]:
        raise Invalid(f"--by: {name} cannot take its own place")
    return id_in_name(_only(name, paths))


def _records(repo: Repo) -> list[str]:
    tree = Folder(repo.root)
    return tree.markdown(CANDIDATES) + tree.markdown(CURATED)


def _named(name: str, paths: list[str]) -> list[str]:
    return [path for path in paths if name in (id_in_name(path), os.path.basename(path), path)]


def _started(name: str, paths: list[str]) -> list[str]:
    return [path for path in paths if name and id_in_name(path).startswith(name)]


def _only(name: str, paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    if len(ids := dict.fromkeys(map(id_in_name, paths))) > 1:
        raise Invalid(f"{name} is the start of several ids: {few(ids)}", fix="give more of the id")
    raise Invalid(f"{name} names several records: {few(paths)}", fix="keep one, or change an id")


def _read(repo: Repo, path: str) -> tuple[bytes, Record | None]:
    content = Folder(repo.root).read(path)
    return content, parse_record(content)


def _is_candidate(repo: Repo, path: str) -> bool:
    """One that cannot be read may be."""
    try:
        record = _read(repo, path)[1]
    except ParseError:
        return True
    return record is not None and record.status == "candidate"
