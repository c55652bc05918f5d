"""The variables that set policy keys: those of a mac deployment, and the budgets."""

VARIABLES = {
    "MAC_JUDGEMENT_ENABLED": "act.enabled",
    "MAC_JUDGEMENT_INTERVAL_SECONDS": "act.cycle_minutes",
    "MAC_JUDGEMENT_MAX_ACTIONS_PER_CYCLE": "act.max_actions_per_hour",
    "MAC_JUDGEMENT_MAX_REDEPLOYS_PER_DAY": "act.max_redeploys_per_day",
    "MAC_JUDGEMENT_REDEPLOY_CMD": "act.redeploy_command",
    "MAC_JUDGEMENT_REVIEWING_STUCK_SECONDS": "judgement.stuck_minutes",
    "MAC_JUDGEMENT_REJECTION_LOOP_THRESHOLD": "judgement.rejection_loop_attempts",
    "MAC_JUDGEMENT_EXCESSIVE_REVIEWING_COUNT": "judgement.stalled_reviews",
    "MAC_JUDGEMENT_EXCESSIVE_REVIEWING_FRACTION": "judgement.stalled_fraction",
    "MAC_JUDGEMENT_TOO_MANY_GATES": "judgement.gates_per_attempt",
    "TIPSTAFF_BUDGET_SESSION_USD": "budgets.session_usd",
    "TIPSTAFF_BUDGET_TASK_USD": "budgets.task_usd",
    "TIPSTAFF_BUDGET_DAY_USD": "budgets.day_usd",
}
