"""beads: what `bd export` prints, or else the export that it left in `.beads/`."""

import io
import os
from contextlib import suppress
from typing import IO

from tipstaff.adapters.source import Reading
from tipstaff.adapters.trackers._tracker import Tracker, configured_path, fail_if_configured, with_operand
from tipstaff.errors import ParseError, Skip, Unavailable
from tipstaff.formats import limits
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.finding import Finding
from tipstaff.model.times import format_age, format_time
from tipstaff.model.work import BrokenTask, Task
from tipstaff.workspace.context import Context

_EXPORTS = ("issues.jsonl", "beads.jsonl")
_COMMAND = "bd export"
_NOT_INSTALLED = "bd is not on PATH"


def detect(context: Context) -> "Beads | None":
    path = configured_path(context, "beads")
    if path and context.tree.exists(path):
        return Beads(context, path)
    fail_if_configured(context, "beads", path)
    return None


class Beads(Tracker):
    name = "beads"
    program = "bd"

    def __init__(self, context: Context, path: str) -> None:
        names_export = path.endswith(".jsonl")
        super().__init__(context, os.path.dirname(path) if names_export else path)
        self.exports = [path] if names_export else [f"{path}/{name}" for name in _EXPORTS]
        self.no_database = "the policy names the export itself" if names_export else ""
        """Why the tasks do not come from bd."""
        self.asks_bd = not names_export and context.reach != "tree"
        if self.folder != ".beads":
            self.variables["BEADS_DIR"] = context.repo.path(self.folder)

    def load(self, tree: Tree) -> Reading:
        if self.asks_bd and (reading := self._from_bd()):
            return reading
        export = next(filter(tree.exists, self.exports), None)
        if export and (reading := self._from_export(tree, export)):
            return reading
        found = f"{export} is empty" if export else f"there is no {self.exports[0]}"
        if self.context.reach == "tree":
            raise Skip(f"{found} in what is checked; watch reads only that export, and doctor asks bd")
        cause = f"{self.folder}/ yields no data: {self.no_database}, and {found}"
        raise Unavailable(cause, fix="make `bd export` work here, or set sources.beads.enabled: false")

    def _from_bd(self) -> Reading | None:
        from shutil import which

        self.no_database = ""
        if not which(self.program):
            self.no_database = _NOT_INSTALLED
            return None
        try:
            with self.run("export") as output:
                reading = self._parse(output, "")
        except (Unavailable, ParseError) as error:
            self.no_database = f"{_COMMAND} failed ({error.message})"
            return None
        if not reading.tasks and (reading.broken or not reading.other_ids):
            self.no_database = f"{_COMMAND} printed no task"
            return None
        return reading

    def _from_export(self, tree: Tree, export: str) -> Reading | None:
        try:
            with _open(tree, export) as file:
                reading = self._parse(file, export)
        except ParseError as error:
            reading = Reading(
                location=export, broken=[BrokenTask(self.name, export, error.line, error.cause)]
            )
        reading.complete = bool(reading.tasks or not reading.broken)
        return reading if reading.tasks or reading.other_ids or reading.broken else None

    def _parse(self, stream: IO[bytes], path: str) -> Reading:
        from tipstaff.adapters.trackers._beads_rows import read_rows

        return read_rows(stream, path, path or _COMMAND, self.statuses)

    def annotate(self, reading: Reading) -> None:
        if reading.location != _COMMAND and reading.complete:
            self.context.note(self._export_age(reading))

    def _export_age(self, reading: Reading) -> Finding:
        from tipstaff.git.log import moment

        written = moment(os.stat(self.context.repo.path(reading.location)).st_mtime)
        # A checkout gives the file a new time, so its content is the better witness.
        as_of = reading.as_of = reading.as_of or written
        age = self.context.now - as_of
        message = f"{self.no_database}, so the tasks come from this export, which may be stale"
        message += f": its newest change is {format_age(age)} old ({format_time(as_of)})"
        if as_of < written <= self.context.now:
            message += f", and the file was written {format_age(self.context.now - written)} ago"
        expected = self.no_database == _NOT_INSTALLED or not self.asks_bd
        return Finding(
            level="INFO" if expected else "WARN",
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

    def fetch_task(self, task_id: str) -> Task | None:
        task = super().fetch_task(task_id)
        if self.no_database.startswith(f"{_COMMAND} failed"):
            raise Unavailable(f"{self.no_database}, and the export left behind may be too old to act on")
        return task

    def settable_statuses(self) -> list[str]:
        return ["open", "in_progress", "blocked", "deferred"]

    def set_status_arguments(self, task: Task, status: str) -> list[str]:
        if status == "deferred":
            return with_operand(["defer"], task.id)
        return with_operand(["update"], task.id, "--status", status)


def _open(tree: Tree, export: str) -> IO[bytes]:
    """An export can be too large to hold. The tree reads whatever is unusual, or says why it cannot."""
    if isinstance(tree, Folder):
        path = os.path.join(tree.root, export)
        with suppress(OSError):
            if os.path.isfile(path) and os.path.getsize(path) <= limits.DATA_FILE_BYTES:
                return open(path, "rb")
    return io.BytesIO(tree.read(export, limits.DATA_FILE_BYTES))
