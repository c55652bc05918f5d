load helpers
load trackers

@test "each source is listed with its records and its age" {
    run -0 tipstaff sources
    says 'no source found'
    bead web-1 open $AT_THE_LIMIT && bead web-2 closed && echo '=======' >>$BEADS
    card tasks/back-1 BACK-1 'To Do' "updated_date: '2026-06-01 11:00'"
    taskmaster '{"id":1,"subtasks":[{"id":1},{"id":2}]}'
    commit plan $LONG_AGO
    run -0 tipstaff sources --json --now $NOW
    holds '[(r["source"], r["status"], r["records"], r["unreadable"], r["age_minutes"]) for r in rows]
        == [("backlog", "ok", 1, 0, 60), ("beads", "ok", 2, 1, 4320), ("taskmaster", "ok", 3, 0, 45360)]'
    run -0 tipstaff sources --now $NOW
    says '2 tasks  3 days ago'
    says 'may be stale: its newest change is 3 days old'
}

@test "a .beads that yields no data is an error, and the other trackers are still checked" {
    echo '{"backend": "dolt"}' | write .beads/metadata.json
    card tasks/back-1 BACK-1 'To Do' 'dependencies: [BACK-9]'
    for _ in absent empty; do
        doctor 12
        found source_failed ERROR:beads
        found missing_dependency WARN:BACK-1
        holds 'not [row for row in rows if row["category"] == "tasks" and row["level"] == "OK"]'
        run -0 tipstaff watch
        touch $BEADS
    done
    run -12 tipstaff sources --json
    holds '[row["status"] for row in rows] == ["ok", "failed"]'
    policy 'sources: {beads: {enabled: false}}'
    doctor 0
}

@test "the policy can move a tracker, and a place that it names must exist" {
    echo '{"tasks":[{"id":1}]}' | write plan/tasks.json
    policy 'sources: {taskmaster: {path: plan/tasks.json}}'
    run -0 tipstaff tasks --json
    holds '[row["id"] for row in rows] == ["master/1"]'
    rm plan/tasks.json
    doctor 12
    says 'names plan/tasks.json, which is not there'
}

@test "an unknown status is reported once and not guessed, until the policy maps it" {
    card tasks/back-1 BACK-1 'Being Built' "updated_date: '2026-01-01'"
    card tasks/back-2 BACK-2 being-built "updated_date: '2026-01-01'"
    doctor 0
    holds 'one("unknown_status")["evidence"]["tasks"] == ["BACK-1", "BACK-2"]'
    found abandoned_claim
    policy 'sources: {backlog: {statuses: {Being built: running}}}'
    doctor 0
    found unknown_status
    found abandoned_claim WARN:BACK-1 WARN:BACK-2
}

@test "a folder of notes called backlog is no tracker" {
    echo '# Ideas' | write backlog/tasks/ideas.md
    run -0 tipstaff sources --json
    holds 'rows == []'
}

@test "ids, titles and statuses stay text in a report and in its fix" {
    write $BEADS <<'EOF'
{"id":"--$(touch pwned)","title":"\u001b[2J\n::error::<b>","status":"in_progress","assignee":"\u001b]0;x","updated_at":"2026-01-01T00:00:00Z"}
{"id":"web-2","status":"\u001b[31m\n::warning::","updated_at":"2026-01-01T00:00:00Z"}
EOF
    for command in doctor sources tasks; do
        run -0 tipstaff $command --now $NOW
        never_says $'\e'
        never_says $'\n::'
    done
    doctor 0
    bd() { printf '<%s>' "$@"; }
    run -0 eval "$(query 'one("abandoned_claim")["fix"]')"
    [ "$output" = '<update><--status><open><--><--$(touch pwned)>' ]
}
