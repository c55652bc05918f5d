"""Backlog.md's files: where they are, and what one of them says."""

import os
import re
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.json import encode

from tipstaff.adapters.trackers import task_fields
from tipstaff.errors import ParseError
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import Document, parse_front_matter, parse_yaml
from tipstaff.git.trees import Tree

_ROOT_CONFIG = "backlog.config.yml"
_FOLDERS = ("backlog", ".backlog")
_GLUED_FENCE = r"\A(\s*---[ \t]*\n(?:(?!---).*\n)*+---)(?=[ \t]*[^-\s])"
_TITLE = r"""(?mi)^(title: +)(?![>|][-+]?[ \t]*$|(?:"[^"\n]*|'[^'\n]*)\n+[ \t])(\S.*?)[ \t]*$"""
_SHORT_YEAR = r"^(\d\d)[-/.](\d\d)[-/.](\d\d)(?!\d)"
_WRITTEN_STATUS = r"(?mi)^[-*_# ]*status[*_]*:[*_]*[^\w\n]*([\w' -]+)"
_HOOK = r"""(?i)on_?status_?change["']?\s*:(.*(?:\n[ \t].*|\n(?=\n))*)"""


class BacklogProject(Struct):
    folder: str
    config: str = ""
    """The path of its configuration, if it has one."""
    prefix: str = ""
    statuses: list[str] = []
    """Those that its configuration declares."""


class Card(Struct, array_like=True, gc=False):
    """The front matter of a task's file."""

    id: str
    status: str
    title: str
    owner: str
    dependencies: list[str]
    parent: str
    created_at: datetime | None = None
    updated_at: datetime | None = None
    bad_time: tuple[int, str] | None = None
    """The line of a date that cannot be read, and why."""
    date_alone: bool = False
    """Whether `updated_at` was given without a time of day."""
    is_note: bool = False
    """Written by hand, with no front matter. Only its status is known."""


def find_project(tree: Tree, named: str) -> BacklogProject | None:
    """Looks as Backlog.md does: for the root configuration, then a folder with its own, then any."""
    root = _settings(tree, _ROOT_CONFIG) if tree.exists(_ROOT_CONFIG) else None
    chosen = named or (root and _inner_folder(root.get("backlog_directory", "")))
    folders = [folder for folder in ([chosen] if chosen else _FOLDERS) if tree.exists(folder)]
    configs = [(folder, f"{folder}/{name}") for folder in folders for name in ("config.yml", "config.yaml")]
    folder, config = next((pair for pair in configs if tree.exists(pair[1])), ("", ""))
    if not folders:
        return None
    if root is not None and (not named or not config):
        return BacklogProject(
            folder or folders[0], _ROOT_CONFIG, root.get("task_prefix", ""), _listed_statuses(root)
        )
    if config:
        settings = _settings(tree, config)
        return BacklogProject(folder, config, settings.get("task_prefix", ""), _listed_statuses(settings))
    return BacklogProject(folders[0])


def _inner_folder(folder: str) -> str:
    folder = os.path.normpath(folder.replace("\\", "/"))
    return "" if folder.partition("/")[0] in ("", ".", "..") else folder


def _settings(tree: Tree, config: str) -> dict[str, str]:
    """Reads the configuration line by line, as Backlog.md does, so it need not be YAML."""
    # A list that runs over several lines is joined to its key.
    text = re.sub(
        r"(?:[ \t]+#.*)?\n(?:[ \t]*- +|[ \t]+(?=[\"'\[])|[ \t]*(?=\]))", ",", _config_text(tree, config)
    )
    pairs = (line.partition(":") for line in text.split("\n"))
    settings = {key.strip(): value.partition(" #")[0].strip().strip("'\"") for key, _, value in pairs}
    return {"backlog_directory": settings.get("backlogDirectory", "")} | settings


def _listed_statuses(settings: dict[str, str]) -> list[str]:
    """Reads the statuses without the YAML library, which `watch` cannot afford to import."""
    return [name for item in settings.get("statuses", "").split(",") if (name := item.strip("[]'\" "))]


def _config_text(tree: Tree, config: str) -> str:
    try:
        return decode(tree.read(config))
    except ParseError as error:
        raise error.at(config) from None


def configured_statuses(tree: Tree, config: str) -> list[str]:
    text = _config_text(tree, config) if config else ""
    entry = re.search(r"^statuses *:.*(?:\n(?:[ \t#\]-].*)?$)*", text, re.MULTILINE)
    if not entry:
        return ["To Do", "In Progress", "Done"]
    line = text.count("\n", 0, entry.start()) + 1
    try:
        listed = parse_yaml(entry[0], line).data["statuses"]
    except ParseError as error:
        raise error.at(config) from None
    if not isinstance(listed, list):
        raise ParseError("statuses must be a list", line, config)
    return [str(status) for status in listed]


def parse_document(data: bytes) -> Document | None:
    """Parses as Backlog.md does: a heading may follow the closing `---` at once, and a title is text."""
    text = re.sub(_GLUED_FENCE, r"\1\n", decode(data), count=1)
    try:
        return parse_front_matter(text.encode())
    except ParseError:
        quoted = re.sub(_TITLE, lambda title: title[1] + encode(title[2]).decode(), text, count=1)
        return parse_front_matter(quoted.encode())


def _time(fields: dict[str, Any], key: str) -> datetime | None:
    """Reads a date. Backlog.md takes a year of two digits to come last, after the day and the month."""
    spelling = re.sub(_SHORT_YEAR, r"20\3-\2-\1", task_fields.text(fields, key))
    return task_fields.time({key: spelling}, key)


def parse_card(data: bytes) -> Card | None:
    """Parses a task's file. Markdown without front matter gives None, unless it states a status."""
    document = parse_document(data)
    if document is None:
        said = re.search(_WRITTEN_STATUS, decode(data))
        return Card("", said[1].strip(), "", "", [], "", is_note=True) if said else None
    spelt = {key.lower(): key for key in document.data}
    fields = {key: document.data[original] for key, original in spelt.items()}

    def line_of(error: ValueError) -> int:
        key = str(error).split()[0].rstrip(":")
        return document.line_of(spelt.get(key, key))

    try:
        card = Card(
            id=task_fields.text(fields, "id"),
            status=task_fields.text(fields, "status"),
            title=task_fields.label(fields, "title"),
            owner=task_fields.label(fields, "assignee"),
            dependencies=task_fields.ids(fields, "dependencies"),
            parent=task_fields.text(fields, "parent_task_id"),
        )
    except ValueError as error:
        raise ParseError(str(error), line_of(error)) from None
    try:
        card.updated_at = _time(fields, "updated_date")
        card.created_at = _time(fields, "created_date")
        card.updated_at = card.updated_at or card.created_at
        spelling = task_fields.text(fields, "updated_date") or task_fields.text(fields, "created_date")
        card.date_alone = card.updated_at is not None and ":" not in spelling
    except ValueError as error:
        card.bad_time = (line_of(error), str(error))
    return card


def status_hooks(tree: Tree, project: BacklogProject) -> list[str]:
    """Lists the `onStatusChange` commands of the configuration and of every task, as they are written.

    Backlog.md runs them at each change of status, so they need trust.
    """
    paths = [*filter(None, [project.config]), *tree.markdown(project.folder)]
    texts = (
        content.decode(errors="replace")
        for content in tree.read_many(paths).values()
        if isinstance(content, bytes)
    )
    return sorted({hook for text in texts for found in re.findall(_HOOK, text) if (hook := found.strip())})
