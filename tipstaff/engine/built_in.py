"""The sources and records that tipstaff comes with."""

from tipstaff.adapters import agents, forges, hub, pair_programmer, trackers
from tipstaff.model.work import LEDGER
from tipstaff.workspace.registry import Plugin, SourceSpec

_LEDGER = SourceSpec(LEDGER, "local", "tipstaff.adapters.ledger:detect", optional=False)

# Each is `load_NAME` in its module.
_RECORD_MODULES = {
    "abandoned_claims": "records.abandoned_claims",
    "agent_hooks": "records.agent_hooks",
    "audit": "store.audit",
    "branches": "records.branches",
    "collisions": "records.collisions",
    "comparisons": "records.comparisons",
    "budgets": "records.budgets",
    "dangling_references": "engine.dangling_references",
    "doctrine": "engine.doctrine",
    "files": "records.files",
    "finished_specs": "records.finished_specs",
    "hooks": "records.hooks",
    "idle_branches": "records.idle_branches",
    "judge_audits": "records.judge_audits",
    "judge_problems": "records.judge_problems",
    "judge_vendors": "records.judge_vendors",
    "knowledge": "records.knowledge",
    "landed_tasks": "records.landed_tasks",
    "overwrites": "records.overwrites",
    "rankings": "records.rankings",
    "review_queue": "records.review_queue",
    "scored_verdicts": "records.scored_verdicts",
    "sessions": "records.sessions",
    "trackers_left_behind": "records.left_behind",
    "unpushed": "records.unpushed",
    "verdicts": "records.verdicts",
    "work": "records.work",
}

BUILT_IN = Plugin(
    sources=[
        *trackers.SOURCES,
        *forges.SOURCES,
        _LEDGER,
        *hub.SOURCES,
        *agents.SOURCES,
        *pair_programmer.SOURCES,
    ],
    records={name: f"tipstaff.{module}:load_{name}" for name, module in _RECORD_MODULES.items()},
)
