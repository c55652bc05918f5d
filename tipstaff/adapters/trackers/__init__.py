"""Task trackers kept in the repository."""

from tipstaff.adapters.trackers import backlog, beads, specs, taskmaster

SOURCES = [backlog.SOURCE, beads.SOURCE, specs.SOURCE, taskmaster.SOURCE]
