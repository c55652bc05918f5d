load helpers
load knowledge

# tasks STATUS: two tasks, each of which waits for one that does not exist.
tasks() {
    local rest='"updated_at":"2026-06-01T00:00:00Z","dependencies":[{"depends_on_id":"bd-zz","type":"blocks"}]'
    write .beads/issues.jsonl <<EOF
{"id":"bd-a1","title":"Mend the \u001b[31m parser","status":"$1",$rest}
{"id":"bd-b2","title":"Another","status":"open",$rest}
EOF
}

@test "it gives this branch's task, findings and candidates, and both outbox counts" {
    tasks open
    record $CANDIDATES inherited && commit root 2026-05-20T00:00:00Z
    on_branch fix/bd-a1
    record $CANDIDATES committed && commit own 2026-05-21T00:00:00Z
    record $CANDIDATES loose
    record $OUTBOX/candidates one && record $OUTBOX/candidates two
    run -0 tipstaff context --now "$NOW"
    says 'task: bd-a1 "Mend the \x1b[31m parser" is open'
    says 'candidates: 2 on this branch, 3 in the queue'
    says 'outbox: 0 session records and 2 candidates'
    never_says bd-b2
    run -0 tipstaff context --now "$NOW" --json
    holds '[finding["subject"] for finding in rows[0]["findings"]] == ["bd-a1"]'
    holds '[candidate["id"] for candidate in rows[0]["candidates"]] == ["committed", "loose"]'
    holds 'rows[0]["stopped"] is False and rows[0]["outbox"] == {"sessions": 0, "candidates": 2}'
}

@test "it says when the task is stopped" {
    tasks deferred
    on_branch fix/bd-a1
    run -0 tipstaff context
    says 'do not work on it: the task bd-a1 is stopped'
    run -0 tipstaff context --json
    holds 'rows[0]["stopped"] is True'
}

@test "after act has stopped three tasks, it gives the reason, and a lesson waits" {
    commit root
    for task in job-1 job-2 job-3; do
        echo "{\"ts\":\"2020-01-01T00:00:00Z\",\"event\":\"task.created\",\"task\":\"$task\"}"
        echo "{\"ts\":\"2020-01-02T00:00:00Z\",\"event\":\"task.state\",\"task\":\"$task\",\"state\":\"needs_review\"}"
    done | tipstaff ledger import -
    tipstaff act --apply && tipstaff act --apply
    git worktree add --quiet -b fix/job-2 ../linked
    run -0 tipstaff -C ../linked context
    says 'do not work on it: the task job-2 is stopped for stuck_reviewing'
    never_says undo
    never_says 'tipstaff '
    says 'outbox: 0 session records and 1 candidate'
    [ "$(grep -c '^- `audit:' $OUTBOX/candidates/lesson-stuck-reviewing.md)" = 3 ]
}

@test "it works in an empty repository, and writes nothing" {
    run -0 tipstaff context
    says 'task: none'
    says 'outbox: 0 session records and 0 candidates'
    [ ! -e .ai ]
}

@test "a source that cannot be read is not taken for no trouble" {
    policy 'sources: {beads: {enabled: true}}'
    run -12 tipstaff context
    says 'not checked: 1 error'
    says 'outbox:'
}
