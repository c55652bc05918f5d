"""Every built-in source, in the order in which they are read."""

from tipstaff.adapters import forges, hub, ledger, pair_programmer, trackers
from tipstaff.adapters.agents import source as agents
from tipstaff.model.work import LEDGER
from tipstaff.workspace.registry import SourceSpec

SOURCES = [
    *trackers.SOURCES,
    *forges.SOURCES,
    SourceSpec(LEDGER, "local", ledger.detect, optional=False),
    *hub.SOURCES,
    *agents.SOURCES,
    *pair_programmer.SOURCES,
]
