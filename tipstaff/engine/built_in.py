"""The sources and records that tipstaff comes with."""

from typing import Any

from tipstaff.adapters import agents, forges, hub, pair_programmer, trackers
from tipstaff.model.work import LEDGER
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import Plugin, SourceSpec, resolve

_LEDGER = SourceSpec(LEDGER, "local", "tipstaff.adapters.ledger:detect", optional=False)

# Each is `load_NAME` in its module.
_RECORD_MODULES = {
    "abandoned_claims": "records.abandoned_claims",
    "agent_hooks": "records.hooks",
    "audit": "store.audit",
    "base_conflicts": "records.branch_conflicts",
    "branches": "records.branches",
    "collisions": "records.branch_conflicts",
    "comparisons": "records.pull_comparisons",
    "budgets": "records.budgets",
    "dangling_references": "engine.dangling_references",
    "doctrine": "engine.doctrine",
    "files": "records.files",
    "finished_specs": "records.outdated_trackers",
    "hooks": "records.hooks",
    "idle_branches": "records.idle_branches",
    "judge_audits": "records.judges",
    "judge_problems": "records.judge_problems",
    "judge_vendors": "records.judges",
    "knowledge": "records.knowledge",
    "landed_tasks": "records.landed_tasks",
    "overwrites": "records.outdated_trackers",
    "rankings": "records.judges",
    "review_queue": "records.review_queue",
    "scored_verdicts": "records.judges",
    "sessions": "records.sessions",
    "trackers_left_behind": "records.outdated_trackers",
    "unpushed": "records.idle_branches",
    "verdicts": "records.judges",
    "work": "records.work",
}
# Where this skips, so would the record, and its module is not imported. Most repositories have few inputs.
_ASKED_FIRST = {
    "abandoned_claims": "work:load_work",
    "base_conflicts": "branches:require_branches",
    "budgets": "inputs:require_budgets",
    "comparisons": "work:load_work",
    "idle_branches": "branches:require_branches",
    "judge_audits": "judges:require_verdicts_or_rankings",
    "judge_vendors": "judges:require_gates",
    "landed_tasks": "work:load_work",
    "overwrites": "work:load_work",
    "rankings": "judges:require_rankings",
    "scored_verdicts": "judges:require_verdicts",
    "sessions": "inputs:require_session_source",
    "trackers_left_behind": "work:load_work",
    "unpushed": "work:load_work",
    "verdicts": "judges:require_verdicts",
}


def _record(name: str) -> Record[Any]:
    def load(context: Context) -> Any:
        if name in _ASKED_FIRST:
            resolve(f"tipstaff.records.{_ASKED_FIRST[name]}")(context)
        return resolve(f"tipstaff.{_RECORD_MODULES[name]}:load_{name}")(context)

    return Record(load)


BUILT_IN = Plugin(
    sources=[
        *trackers.SOURCES,
        *forges.SOURCES,
        _LEDGER,
        *hub.SOURCES,
        *agents.SOURCES,
        *pair_programmer.SOURCES,
    ],
    records={name: _record(name) for name in _RECORD_MODULES},
)
