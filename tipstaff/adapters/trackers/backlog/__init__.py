"""Backlog.md: one Markdown file a task."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import IO

from tipstaff.adapters.source import Reading, TextKind
from tipstaff.adapters.trackers.backlog.files import (
    BacklogProject,
    Card,
    configured_statuses,
    find_project,
    parse_card,
    parse_document,
    status_hooks,
)
from tipstaff.adapters.trackers.git_times import date_by_file
from tipstaff.adapters.trackers.statuses import STATUSES, status_key
from tipstaff.adapters.trackers.tracker import (
    TaskStamp,
    Tracker,
    configured_path,
    fail_if_configured,
    with_operand,
)
from tipstaff.errors import ParseError, Refused, Unavailable
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.work import TERMINAL, BrokenTask, Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import require_trusted_paths
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.registry import Setting, SourceSpec

_APPROVAL = "backlog onStatusChange"
_ARCHIVE = "archive/tasks"
_SHELVES = ("tasks", "completed", _ARCHIVE)
_NOT_DONE = ("open", "running", "blocked", "stopped", "cancelled")
"""A last status that plainly means one of these keeps its meaning."""
_FILE_NAME = r"[A-Za-z]+-\d+(?:\.\d+)*(?= |-|\.[mM][dD]$)"
_MENTION = r"(?<![A-Za-z0-9])[A-Za-z]+-\d+(?:\.\d+)*+(?![A-Za-z0-9])"


def detect(context: Context) -> "Backlog | None":
    named = configured_path(context, "backlog")
    project = find_project(context.tree, named)
    # Plenty of repositories have a folder called backlog that is only notes.
    if project and (project.config or named or _has_task_files(context.tree, project.folder)):
        require_trusted_paths(context, Backlog.name, [project.folder, project.config])
        return Backlog(context, project)
    fail_if_configured(context, "backlog", named)
    return None


def _has_task_files(tree: Tree, folder: str) -> bool:
    paths = (path for shelf in ("tasks", "completed") for path in tree.markdown(f"{folder}/{shelf}"))
    return any(_named_id(path) for path in paths)


def _named_id(path: str) -> str:
    named = re.match(_FILE_NAME, path.rpartition("/")[2])
    return named[0] if named else ""


class _IdKeys(dict[str, str]):
    """Maps an id to what all its spellings share. `BACK-07`, `back-7`, `task-7` and `7` are one task."""

    def __init__(self, prefix: str) -> None:
        self.prefixes = ("", "task", prefix.lower())

    def __missing__(self, spelling: str) -> str:
        prefix, _, number = spelling.lower().lstrip("#").rpartition("-")
        if number[:1] == "0" or ".0" in number:
            number = ".".join([part.lstrip("0") or "0" for part in number.split(".")])
        key = self[spelling] = number if prefix in self.prefixes else f"{prefix}-{number}"
        return key


class Backlog(Tracker):
    name = "backlog"
    program = "backlog"

    def __init__(self, context: Context, project: BacklogProject) -> None:
        super().__init__(context, project.folder)
        self.project = project
        self.variables["BACKLOG_CWD"] = context.repo.root
        self._declare(project.statuses)

    def _declare(self, columns: list[str]) -> None:
        """Learns the project's statuses.

        Backlog.md takes the last as done, and so is any after the first that means done.
        """
        states = [self.statuses[status] for status in columns]
        has_done = "completed" in states
        done_from = states.index("completed") if has_done else len(columns) - 1
        for place, status in enumerate(columns):
            if place < done_from:
                self.statuses.declare(status, "open")
            else:
                self.statuses.declare(status, "completed", not has_done and states[place] not in _NOT_DONE)

    def load(self, tree: Tree) -> Reading:
        # The archive comes last: where an id was used again, it belongs to the task outside.
        shelves = {name: tree.markdown(f"{self.folder}/{name}") for name in _SHELVES}
        paths = [path for shelf in shelves.values() for path in shelf]
        cards = parse_files(self.context.cache, "backlog", tree, paths, Card | None, parse_card)
        keys = _IdKeys(self.project.prefix or _usual_prefix(paths))
        reading = Reading(location=f"{self.folder}/")
        ids: dict[str, str] = {}
        archived: Counter[str] = Counter()
        direct_ids = self._directly_in_tasks(shelves["tasks"], cards, keys)
        for shelf, shelved in shelves.items():
            for path in shelved:
                card = cards[path]
                if not isinstance(card, Card) or not card.id:
                    self._note_unread_file(path, shelf, card, keys, reading)
                    continue
                task = self._task(card, path, shelf)
                key = keys[card.id]
                if key in direct_ids and shelf == "tasks" and self._is_nested(path):
                    continue
                if shelf == _ARCHIVE and key in ids:
                    archived[key] += 1
                    task.id += " (archived)" if archived[key] == 1 else f" (archived {archived[key]})"
                else:
                    task.id = ids.setdefault(key, card.id)
                if card.bad_time and task.state not in TERMINAL:
                    reading.broken.append(BrokenTask(self.name, path, *card.bad_time))
                reading.tasks.append(task)
        reading.other_ids.update(filter(None, map(_named_id, self._drafts(tree))))
        _resolve_links(reading, keys, {keys[other]: other for other in sorted(reading.other_ids)} | ids)

        def spelling(text: str, place: TextKind) -> Iterator[str]:
            mentions = re.findall(_MENTION, text) if place != "body" else ()
            return (ids[keys[mention]] for mention in mentions if keys[mention] in ids)

        reading.spelling = spelling
        return reading

    def _is_nested(self, path: str) -> bool:
        return path.rfind("/") > len(self.folder) + len("/tasks")

    def _directly_in_tasks(
        self, paths: list[str], cards: Mapping[str, Card | ParseError | None], keys: _IdKeys
    ) -> set[str]:
        """Gives the ids in `tasks/` itself.

        Backlog.md reads only these, so a copy in a subfolder is no second task.
        """
        direct = [cards[path] for path in paths if not self._is_nested(path)]
        return (
            {keys[card.id] for card in direct if isinstance(card, Card)}
            if len(direct) < len(paths)
            else set()
        )

    def _drafts(self, tree: Tree) -> list[str]:
        return tree.markdown(f"{self.folder}/drafts") + tree.markdown(f"{self.folder}/archive/drafts")

    def _task(self, card: Card, path: str, shelf: str) -> Task:
        state = self.statuses[card.status]
        if shelf != "tasks" and state not in TERMINAL:
            state = "cancelled" if shelf == _ARCHIVE else "completed"
        return Task(
            card.id, self.name, state, card.title, card.updated_at, card.updated_at, tuple(card.dependencies),
            card.parent, card.owner or None, card.status, path, None, card.created_at,
            time_source="date" if card.date_alone else "",
        )  # fmt: skip

    def _note_unread_file(
        self, path: str, shelf: str, card: Card | ParseError | None, keys: _IdKeys, reading: Reading
    ) -> None:
        """Lists a file as a broken task if its name or its front matter says that it is one.

        Notes lie among the tasks.
        """
        named = _named_id(path)
        named_as_task = bool(named) and "-" not in keys[named]
        if isinstance(card, ParseError):
            line, cause = card.line, card.cause
        elif card and not card.is_note:
            line, cause = 1, "the front matter has no id" if named_as_task or card.status else ""
        else:
            finished = shelf != "tasks" or (card is not None and self.statuses[card.status] in TERMINAL)
            line, cause = 1, "there is no front matter" if named_as_task and not finished else ""
        if cause:
            reading.broken.append(BrokenTask(self.name, path, line, cause))
        if named and (cause or named_as_task):
            reading.other_ids.add(named)

    def annotate(self, reading: Reading) -> None:
        if undated := [task for task in reading.tasks if task.updated_at is None]:
            date_by_file(self.context, [self.folder], undated)

    def stamps(self, before: bytes, after: bytes) -> tuple[list[TaskStamp], list[TaskStamp]]:
        old, new = parse_card(before), parse_card(after)
        if not (old and new and old.id) or old.bad_time or new.bad_time:
            return [], []
        if (
            new.date_alone
            and new.updated_at
            and old.updated_at
            and old.updated_at.date() == new.updated_at.date()
        ):
            new.updated_at = old.updated_at
        was, now = (
            TaskStamp(c.id, c.status, c.title, c.owner, c.updated_at, c.created_at) for c in (old, new)
        )
        return [was], [now]

    def text_of(self, task: Task) -> str:
        document = parse_document(self.context.tree.read(task.path))
        return document.body if document else ""

    def settable_statuses(self) -> list[str]:
        return self._settable

    @cached_property
    def _settable(self) -> list[str]:
        return configured_statuses(Folder(self.context.repo.root), self.project.config)

    def status_for(self, state: str) -> str:
        chosen: str = self.context.policy["sources.backlog.stopped_status"]
        if state != "stopped":
            return super().status_for(state)
        status = chosen or self.statuses.first_meaning(state, self.settable_statuses())
        if not status:
            raise Unavailable(
                f"{self._config} has no status that means stopped; add Deferred to its statuses, before the "
                "last, or name one of yours in sources.backlog.stopped_status"
            )
        if self.statuses[status] != "stopped":
            meaning = self.statuses[status]
            raise Unavailable(f"sources.backlog.stopped_status is {status!r}, which means {meaning}")
        self._require_trusted_hooks()
        return status

    def run(self, *arguments: str) -> AbstractContextManager[IO[bytes]]:
        self._require_trusted_hooks()
        return super().run(*arguments)

    def _require_trusted_hooks(self) -> None:
        hooks = status_hooks(Folder(self.context.repo.root), self.project)
        if hooks and not self.context.trust.covers(_APPROVAL, hooks):
            message = "backlog would run this repository's onStatusChange command, which is not trusted"
            raise Refused(message, fix="read it, then: tipstaff trust")

    @property
    def _config(self) -> str:
        return self.project.config or f"{self.folder}/config.yml"

    def set_status_arguments(self, task: Task, status: str) -> list[str]:
        configured = {status_key(name): name for name in self.settable_statuses()}
        if status_key(status) not in configured:
            raise Unavailable(f"{status!r} is not among the statuses in {self._config}; add it there")
        option = "--status" if configured[status_key(status)].startswith("-") else "-s"
        return with_operand(["task", "edit"], task.id, option, configured[status_key(status)])


def _usual_prefix(paths: list[str]) -> str:
    prefixes = Counter(path.rpartition("/")[2].partition("-")[0].lower() for path in paths)
    return prefixes.most_common(1)[0][0] if prefixes else ""


def _resolve_links(reading: Reading, keys: _IdKeys, ids: dict[str, str]) -> None:
    for task in reading.tasks:
        if task.depends_on:
            task.depends_on = tuple([ids.get(keys[link], link) for link in task.depends_on])
        if task.parent:
            task.parent = ids.get(keys[task.parent], task.parent)
        else:
            task.parent = ids.get(keys[task.id].rpartition(".")[0]) if "." in task.id else None


def approvals(context: Context) -> Iterator[tuple[str, list[str]]]:
    project = find_project(context.tree, configured_path(context, "backlog"))
    if project and (hooks := status_hooks(context.tree, project)):
        yield _APPROVAL, hooks


_SETTINGS = {
    "path": Setting("", "empty finds the folder as Backlog.md does"),
    "stopped_status": Setting(
        "", "what `act` sets; empty takes the project's first status that means stopped"
    ),
    "statuses": STATUSES,
}
SOURCE = SourceSpec(Backlog.name, "tree", detect, _SETTINGS, approvals=approvals)
