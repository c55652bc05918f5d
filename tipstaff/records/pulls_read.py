"""Whether a missing pull request means that there is none."""

from tipstaff.adapters.forges.site import SOURCE as FORGE
from tipstaff.records.sources import read_sources, work_readings
from tipstaff.workspace.context import Context


def is_forge_unread(context: Context) -> bool:
    """Tells whether there is a forge, and it was read only in part or not at all."""
    return any(it.name == FORGE and not (it.reading and it.reading.complete) for it in read_sources(context))


def were_pulls_read(context: Context) -> bool:
    """Tells whether all were. A ledger's say nothing of a forge that could not be asked."""
    has_source = any(it.pull_requests is not None for it in work_readings(context).values())
    return has_source and not is_forge_unread(context)
