load helpers
load ledger

setup() {
    isolate && new_repo && use_real_time && commit
    git checkout --quiet -b work
    tipstaff ledger record session.spend session=s-1 agent=codex "day=$(date -u +%F)" branch=work tokens=9000 usd=21
}

@test "a spent budget warns, stops the guard, and licenses nothing" {
    run -0 tipstaff guard
    export TIPSTAFF_BUDGET_TASK_USD=20
    run -0 tipstaff doctor --rule over-budget
    says 'this branch has spent $21.00 of its budget of $20.00'
    run -15 tipstaff guard
    run -0 tipstaff context
    says 'the branch work has spent'
    never_says 'raise'
    run -0 tipstaff act
    never_says work
    export TIPSTAFF_BUDGET_TASK_USD=30
    run -0 tipstaff doctor --rule over-budget
    never_says WARN
}
