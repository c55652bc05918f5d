"""beads: what `bd export` prints, or else the export that it left in `.beads/` or on a sync branch."""

import io
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.source import Reading
from tipstaff.adapters.trackers.beads import files
from tipstaff.adapters.trackers.beads.rows import description_of, differing_stamps, read_rows
from tipstaff.adapters.trackers.statuses import STATUSES
from tipstaff.adapters.trackers.tracker import (
    TaskStamp,
    Tracker,
    configured_path,
    fail_if_configured,
    with_operand,
)
from tipstaff.errors import ParseError, Skip, Unavailable
from tipstaff.formats import limits
from tipstaff.git.log import from_timestamp
from tipstaff.git.pulled_tree import pulled_files
from tipstaff.git.trees import Folder, Index, Tree
from tipstaff.model.finding import Finding
from tipstaff.model.masking import masked
from tipstaff.model.times import format_age, format_time
from tipstaff.model.work import FILE_TRACKER, BrokenTask, Task
from tipstaff.system.programs import ProgramFailed, is_on_path
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import require_trusted_paths
from tipstaff.workspace.registry import Setting, SourceSpec

_COMMAND = "bd export"
_NOT_INSTALLED = "bd is not on PATH"
_PRINTED_NOTHING = f"{_COMMAND} printed no task"
_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII).fullmatch
_STAGED = "beads-staged"
_FRESH = timedelta(days=1)
_WAITS_FOR_LOCK = (0.2, 0.5, 1.0)
"""Seconds. Its database takes one writer at a time, and an agent's own `bd` may be that one."""


def detect(context: Context) -> "Beads | None":
    repo, tree, path = context.repo, context.tree, configured_path(context, "beads")
    if not path:
        return None
    reads_machine = context.reach != "tree"
    shared = files.in_main_worktree(repo, path) if reads_machine else None
    if found := path if tree.exists(path) else shared:
        require_trusted_paths(context, Beads.name, [found])
        if reads_machine and not found.endswith(".jsonl"):
            found = files.redirected(repo, tree, found)
            require_trusted_paths(context, Beads.name, [found])
            require_trusted_paths(context, Beads.name, files.named_files(tree, found))
        return Beads(context, found, shared)
    fail_if_configured(context, "beads", path)
    return Beads(context, path) if reads_machine and files.on_sync_branch(repo, "") else None


class _CachedExport(Struct):
    tasks: list[Task]
    other_ids: set[str]
    as_of: datetime | None


class Beads(Tracker):
    name = "beads"
    vouches = replace(FILE_TRACKER, children_wait=True)

    def __init__(self, context: Context, path: str, shared: str | None = None) -> None:
        self.names_export = path.endswith(".jsonl")
        super().__init__(context, os.path.dirname(path) if self.names_export else path)
        folders = dict.fromkeys(filter(None, (path, shared)))
        self.exports = (
            [path] if self.names_export else [f"{f}/{name}" for f in folders for name in files.EXPORTS]
        )
        self.path = next(filter(context.tree.exists, self.exports), self.exports[0])
        self.why_not_bd = "the policy names the export itself" if self.names_export else ""
        """Why the tasks do not come from bd."""
        self.reads_beyond_export = not self.names_export and context.reach != "tree"
        self._commands: dict[str, tuple[str, str, str]] = {}
        if self.folder != files.USUAL_FOLDER:
            self.variables["BEADS_DIR"] = context.repo.path(self.folder)
        for status, state in files.custom_statuses(context.tree, self.folder).items():
            self.statuses.declare(status, state)

    @cached_property
    def program(self) -> str:  # type: ignore[override]
        return files.program_for(self.context.tree, self.folder)

    @property
    def _asks_bd(self) -> bool:
        """Tells whether to run `bd export`. `br` has no such command, and keeps the export current itself."""
        return self.reads_beyond_export and self.program == "bd"

    def load(self, tree: Tree) -> Reading:
        self.is_export = False
        if self._asks_bd and (reading := self._from_bd()):
            return reading
        self.is_export = self._asks_bd
        export = next(filter(tree.exists, self.exports), None)
        reading = self._from_tree(tree, export) if export else None
        if self.reads_beyond_export:
            reading = self._from_sync_branch(tree, reading) or reading
        # An empty file says that there are no tasks, unless there is a database that could not be asked.
        if reading and (
            _holds_anything(reading) or not (self._bd_failed or files.uses_dolt(tree, self.folder))
        ):
            return reading
        if self.why_not_bd == _PRINTED_NOTHING:
            return Reading(location=_COMMAND)
        found = f"{export} is empty" if export else f"there is no {self.exports[0]}"
        if self.context.reach == "tree":
            raise Skip(f"{found} in what is checked; watch reads only that export, and doctor asks bd")
        cause = f"{self.folder}/ yields no data: {', and '.join(filter(None, (self.why_not_bd, found)))}"
        mend = "run `br sync --flush-only`" if self.program == "br" else "make `bd export` work here"
        raise Unavailable(cause, fix=f"{mend}, or set sources.beads.enabled: false")

    @property
    def _bd_failed(self) -> bool:
        return self.why_not_bd.startswith(f"{_COMMAND} failed")

    def _from_bd(self) -> Reading | None:
        self.why_not_bd = ""
        if not is_on_path(self.program):
            self.why_not_bd = _NOT_INSTALLED
            return None
        try:
            with self.run("export") as output:
                reading = read_rows(output, "", _COMMAND, self.statuses)
        except (Unavailable, ParseError) as error:
            self.why_not_bd = f"{_COMMAND} failed ({error.message})"
            return None
        if not reading.tasks and (reading.broken or not reading.other_ids):
            self.why_not_bd = (
                f"{_COMMAND} failed (it printed no JSON)" if reading.broken else _PRINTED_NOTHING
            )
            return None
        return reading

    def _from_tree(self, tree: Tree, export: str) -> Reading:
        """Reads the export. A hook caches it, since the next commit may leave it as it is."""
        blob = tree.content_ids([export]).get(export) if isinstance(tree, Index) else None
        cache, key = self.context.cache, ascii((blob, export, self.statuses.meanings))
        if blob and (kept := cache.load(_STAGED, _CachedExport, key)):
            return Reading(location=export, tasks=kept.tasks, other_ids=kept.other_ids, as_of=kept.as_of)
        reading = self._from_export(lambda: _open(tree, export), export, export)
        if blob and not reading.broken:
            cache.save(_STAGED, _CachedExport(reading.tasks, reading.other_ids, reading.as_of), key)
        return reading

    def _from_export(self, opener: Callable[[], IO[bytes]], path: str, location: str) -> Reading:
        try:
            with opener() as file:
                reading = read_rows(file, path, location, self.statuses)
        except ParseError as error:
            reading = Reading(
                location=location, broken=[BrokenTask(self.name, location, error.line, error.cause)]
            )
        reading.complete = bool(reading.tasks or not reading.broken)
        return reading

    def _from_sync_branch(self, tree: Tree, here: Reading | None) -> Reading | None:
        """Reads the export on the sync branch, if it has a later change than the one here."""
        repo, as_of = self.context.repo, here.as_of if here else None
        export = files.on_sync_branch(repo, files.setting(tree, self.folder, "sync", "branch"))
        if (
            export is None
            or (here and here.broken)
            or (as_of and from_timestamp(export.committed_at) <= as_of)
        ):
            return None
        (content,) = repo.blobs([export.blob])
        there = self._from_export(lambda: io.BytesIO(content or b""), "", export.location)
        is_newer = as_of is None or (there.as_of is not None and there.as_of > as_of)
        return there if there.tasks and is_newer else None

    def annotate(self, reading: Reading) -> None:
        if reading.location != _COMMAND and reading.complete and reading.tasks and self.why_not_bd:
            self._note_export_age(reading)

    def _note_export_age(self, reading: Reading) -> None:
        file, now = self.context.repo.path(reading.location), self.context.now
        written = from_timestamp(os.stat(file).st_mtime) if os.path.exists(file) else None
        # A checkout gives the file a new time, so its content is the better witness.
        as_of = reading.as_of = reading.as_of or written or now
        age = now - as_of
        expected = self.why_not_bd == _NOT_INSTALLED or self.names_export
        if age < _FRESH and not self._bd_failed:
            return
        message = f"{self.why_not_bd}, so the tasks come from this export, which may be stale"
        message += f": its newest change is {format_age(age)} old ({format_time(as_of)})"
        if written and as_of < written <= now:
            message += f", and the file was written {format_age(now - written)} ago"
        self.context.note(
            Finding(
                level="INFO" if expected or age < _FRESH else "WARN",
                category="sources",
                kind="fallback_export",
                subject=reading.location,
                message=message,
                fix="" if expected else "make `bd export` work here",
                reproduce="tipstaff sources",
                evidence={
                    "source": self.name,
                    "as_of": format_time(as_of),
                    "age_minutes": max(0, int(age.total_seconds() // 60)),
                },
            )
        )

    def stamps(self, before: bytes, after: bytes) -> tuple[list[TaskStamp], list[TaskStamp]]:
        return differing_stamps(before, after)

    def text_of(self, task: Task) -> str:
        if not task.path and self.why_not_bd:
            return ""
        with _open(self.context.tree, task.path) if task.path else self.run("export") as rows:
            return description_of(rows, task.id)

    def fetch_task(self, task_id: str) -> Task | None:
        task = super().fetch_task(task_id)
        if self._bd_failed:
            raise Unavailable(f"{self.why_not_bd}, and the export left behind may be too old to act on")
        return task

    def settable_statuses(self) -> list[str]:
        return ["open", "in_progress", "blocked", "deferred", "closed"]

    def set_status_arguments(self, task: Task, status: str) -> list[str]:
        if verb := {"deferred": "defer", "closed": "close"}.get(status):
            return with_operand([verb], task.id)
        return with_operand(["update"], task.id, "--status", status)

    def command_for(self, task: Task, state: str) -> str:
        """Spells the command once for all ids that need no quotes, since thousands of claims may be stale."""
        if not _PLAIN_ID(task.id):
            return super().command_for(task, state)
        if state not in self._commands:
            self._commands[state] = super().command_for(replace(task, id="ID"), state).partition("ID")
        before, found, after = self._commands[state]
        return f"{before}{task.id}{after}" if found else ""

    def change_status(self, task: Task, status: str, *options: str) -> None:
        super().change_status(task, status, *options)
        if self.program == "br" and (seen := self.fetch_task(task.id)) and seen.status == task.status:
            # Its automatic export can be turned off.
            with self.run("sync", "--flush-only"):
                pass

    @contextmanager
    def run(self, *arguments: str) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            for wait in (*_WAITS_FOR_LOCK, None):
                try:
                    output = stack.enter_context(super().run(*arguments))
                    break
                except ProgramFailed as failure:
                    reason = _failure_reason(failure.complained.strip() or failure.printed)
                    if wait is None or not re.search(r"\block(ed)?\b|exclusive", reason, re.IGNORECASE):
                        said = failure.message.partition(":")[0]
                        raise Unavailable(f"{said}: {reason}" if reason else said) from None
                    time.sleep(wait)
            yield output


def _failure_reason(printed: str) -> str:
    """Picks beads' reason from between the warnings above it and the hints or usage below."""
    lines = [line.strip() for line in printed.splitlines() if line.strip()]
    errors = [line for line in lines if re.match(r"(?i)\W*(error|fatal|panic)\b", line)]
    others = [line for line in lines if not re.match(r"(?i)\W*(warning|note|hint)\b", line)]
    return " ".join(masked("\n".join(errors[:2] or others[:2] or lines[:2])[:4000]).split())[:400]


def _holds_anything(reading: Reading) -> bool:
    return bool(reading.tasks or reading.other_ids or reading.broken)


def _open(tree: Tree, export: str) -> IO[bytes]:
    """Opens an export, which can be too large to hold.

    The tree reads whatever is unusual, or says why it cannot.
    """
    if isinstance(tree, Folder) and export not in pulled_files(tree):
        path = os.path.join(tree.root, export)
        with suppress(OSError):
            if os.path.isfile(path) and os.path.getsize(path) <= limits.DATA_FILE_BYTES:
                return open(path, "rb")
    return io.BytesIO(tree.read(export, limits.DATA_FILE_BYTES))


SOURCE = SourceSpec(Beads.name, "tree", detect, {"path": Setting(files.USUAL_FOLDER), "statuses": STATUSES})
