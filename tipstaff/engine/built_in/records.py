"""Every built-in record, by the parameter with which a validator asks for it."""

from typing import Any

from tipstaff.engine.built_in.tree_records import TREE_RECORDS
from tipstaff.engine.dangling_references import load_dangling_references
from tipstaff.engine.doctrine import load_doctrine
from tipstaff.records.abandoned_claims import load_abandoned_claims
from tipstaff.records.base_conflicts import load_base_conflicts
from tipstaff.records.branch_conflicts import load_collisions
from tipstaff.records.branches import load_branches
from tipstaff.records.hooks import load_agent_hooks, load_hooks
from tipstaff.records.idle_branches import load_idle_branches, load_unpushed
from tipstaff.records.idle_pulls import load_idle_pulls
from tipstaff.records.judges import (
    load_judge_audits,
    load_judge_vendors,
    load_rankings,
    load_scored_verdicts,
    load_verdicts,
)
from tipstaff.records.landed_tasks import load_landed_tasks
from tipstaff.records.left_failing import load_left_failing
from tipstaff.records.log_gaps import budgets_for_rules, sessions_for_rules
from tipstaff.records.outdated_trackers import load_finished_specs, load_trackers_left_behind
from tipstaff.records.pull_comparisons import load_comparisons
from tipstaff.records.pull_steps import load_pull_steps
from tipstaff.records.ready_work import load_ready_work
from tipstaff.records.rejections import load_rejections
from tipstaff.records.review_queue import load_review_queue
from tipstaff.records.tested import load_tested
from tipstaff.records.unknown_logs import load_unknown_logs
from tipstaff.store.audit import load_audit
from tipstaff.workspace.context import Record

RECORDS: dict[str, Record[Any]] = {
    **TREE_RECORDS,
    "abandoned_claims": load_abandoned_claims,
    "agent_hooks": load_agent_hooks,
    "audit": load_audit,
    "base_conflicts": load_base_conflicts,
    "branches": load_branches,
    "budgets": budgets_for_rules,
    "collisions": load_collisions,
    "comparisons": load_comparisons,
    "dangling_references": load_dangling_references,
    "doctrine": load_doctrine,
    "finished_specs": load_finished_specs,
    "hooks": load_hooks,
    "idle_branches": load_idle_branches,
    "idle_pulls": load_idle_pulls,
    "judge_audits": load_judge_audits,
    "judge_vendors": load_judge_vendors,
    "landed_tasks": load_landed_tasks,
    "left_failing": load_left_failing,
    "pull_steps": load_pull_steps,
    "rankings": load_rankings,
    "ready_work": load_ready_work,
    "rejections": load_rejections,
    "review_queue": load_review_queue,
    "scored_verdicts": load_scored_verdicts,
    "sessions": sessions_for_rules,
    "tested": load_tested,
    "trackers_left_behind": load_trackers_left_behind,
    "unknown_logs": load_unknown_logs,
    "unpushed": load_unpushed,
    "verdicts": load_verdicts,
}
