"""The reviewed records: searched, or chosen for a briefing."""

import os
import re
from itertools import zip_longest

from msgspec import Struct

from tipstaff.formats.text import comparable, decode
from tipstaff.model.knowledge import CURATED, KnowledgeRecord, cited_path, id_in_name
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import printable, shortened
from tipstaff.records.knowledge import read_knowledge
from tipstaff.workspace.context import Context

_LONGEST_TITLE = 500
_FIRST_CLASSES = {"constraint": 0, "convention": 1}
# Every record has these words, so finding them there would tell nothing.
_BOILERPLATE = re.compile(r"(?im)^(schema|kind|status): .*|^[ \w]+:(?= |$)|^# (Evidence|Decision)$")


class Selection(Struct):
    records: dict[str, KnowledgeRecord]
    """By path, the most pressing first."""
    total: int
    limit: int
    """The characters that their lines may take."""


def curated(context: Context) -> dict[str, KnowledgeRecord]:
    """Lists them by path: constraints, then conventions, then the rest; the newest first within each."""
    verified = [
        (path, record)
        for path, record in read_knowledge(context).records.items()
        if record.status == "verified" and path.startswith(f"{CURATED}/")
    ]
    verified.sort(key=lambda item: item[1].date or EPOCH, reverse=True)
    return dict(sorted(verified, key=lambda item: _FIRST_CLASSES.get(item[1].record_class, 2)))


def search_curated(context: Context, words: list[str]) -> tuple[dict[str, KnowledgeRecord], int]:
    """Returns the records that hold every word in any letter case, and how many were searched."""
    records = curated(context)
    wanted = _folded(" ".join(words)).split()
    texts = {path: _folded(_BOILERPLATE.sub("", text)) for path, text in _texts(context, records).items()}
    found = (path for path, text in texts.items() if all(word in text for word in wanted))
    return {path: records[path] for path in found}, len(records)


def briefing_line(path: str, record: KnowledgeRecord) -> str:
    title = shortened(" ".join(record.title.split()), _LONGEST_TITLE)
    return printable(f"  {record.record_class}: {title} ({id_in_name(path)})")


def select_curated(context: Context, fork: str | None) -> Selection:
    """Chooses as many as fit a briefing. `fork` is the commit at which the branch left the trunk."""
    records = curated(context)
    limit = room = context.policy["knowledge.briefing_characters"]
    if not records:
        return Selection({}, 0, limit)
    chosen = {}
    for path in _ranked(context, records, fork):
        room -= len(briefing_line(path, records[path])) + 1
        if room < 0:
            break
        chosen[path] = records[path]
    return Selection(chosen, len(records), limit)


def _ranked(context: Context, records: dict[str, KnowledgeRecord], fork: str | None) -> list[str]:
    changed = _Changed(context, fork)
    texts = _texts(context, records) if changed.files else {}
    near = dict.fromkeys(path for path, text in texts.items() if changed.are_named_by(records[path], text))
    constraints = [path for path, record in records.items() if record.record_class == "constraint"]
    both = [path for path in constraints if path in near]
    # In turns, so that many of one sort cannot crowd out the other.
    turns = [path for pair in zip_longest(constraints, near) for path in pair if path]
    return list(dict.fromkeys([*both, *turns, *records]))


class _Changed:
    """The files that the branch has changed, committed or not."""

    def __init__(self, context: Context, fork: str | None) -> None:
        repo = context.repo
        listing = repo.output("ls-files", "-z", "--others", "--exclude-standard")
        if base := fork or repo.head:
            listing += repo.output("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", base, "--")
        self.files = set(filter(None, os.fsdecode(listing).split("\0")))
        self._folders = {path[:end] for path in self.files for end, mark in enumerate(path) if mark == "/"}
        self._names = {name for name in map(os.path.basename, self.files) if "." in name}

    def are_named_by(self, record: KnowledgeRecord, text: str) -> bool:
        cited = {os.path.normpath(record.about), *map(cited_path, record.references)}
        return bool(
            cited & self._folders
            or (cited | _path_like(text)) & self.files
            or _path_like(record.title) & self._names
        )


def _path_like(text: str) -> set[str]:
    return {word.rstrip(".") for word in re.findall(r"[\w./-]+", text) if "." in word or "/" in word}


def _texts(context: Context, records: dict[str, KnowledgeRecord]) -> dict[str, str]:
    contents = context.tree.read_many(records)
    return {path: decode(content) for path, content in contents.items() if isinstance(content, bytes)}


def _folded(text: str) -> str:
    return comparable(text).casefold()
