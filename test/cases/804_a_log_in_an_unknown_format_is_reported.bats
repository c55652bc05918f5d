load helpers
load logs

@test "a recent log whose counts were renamed is reported, and no rule on sessions passes" {
    answer m1 10 | log "$PROJECT_LOGS/old-format.jsonl"
    doctor 0
    found unknown_log_format
    answer m2 10 | sed 's/"usage"/"metering"/' | log "$PROJECT_LOGS/new-format.jsonl"
    doctor 0
    found unknown_log_format WARN:claude
    says new-format.jsonl
    says 'not checked in full: claude could not be read'
    never_says PRIVATE
    run ! grep -rq PRIVATE .git
    NOW=2026-06-09T12:00:00Z doctor 0
    found unknown_log_format
}
