"""OpenSpec changes that are wholly ticked, and still outside the archive."""

from collections import Counter
from typing import TYPE_CHECKING, cast

from tipstaff.errors import Skip
from tipstaff.model.out_of_date import FinishedSpec
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context, Record

if TYPE_CHECKING:
    from tipstaff.adapters.trackers.specs import Specs


@Record
def load_finished_specs(context: Context) -> list[FinishedSpec]:
    found = [
        (cast("Specs", s.source), s.reading) for s in read_sources(context) if s.name == "specs" and s.reading
    ]
    if not found:
        raise Skip("no spec folders to read")
    specs, reading = found[0]
    limit = context.policy.minutes("judgement.unarchived_minutes")
    ticked = Counter(task.path for task in reading.tasks if task.parent and task.state == "completed")
    finished = []
    for task in reading.tasks:
        if task.state == "completed" and task.updated_at and (archive := specs.archive_command(task)):
            # Only a recent edit is worth a look at the file's older versions.
            since = task.updated_at if context.now - task.updated_at >= limit else specs.ticked_since(task)
            finished.append(FinishedSpec(task, since or task.updated_at, ticked[task.path], archive))
    return finished
