load helpers

LONG_AGO=2026-04-08T12:00:00Z

# work_on BRANCH TIME: a new branch with one commit. Returns to main.
work_on() {
    git switch --quiet --create "$1"
    echo "$1" | write "${1//\//-}.txt"
    commit 'Do some work' "$2"
    git switch --quiet main
}

@test "an agent's idle branch is stranded until it lands, and a push makes it safe" {
    commit root 2026-04-01T00:00:00Z
    work_on claude/old $LONG_AGO && work_on claude/new "$NOW" && work_on mine $LONG_AGO
    doctor 0
    found stranded_work WARN:claude/old
    says 'idle for 54 days, and not landed: 1 commit to claude-old.txt; this is the only copy'
    git init --quiet --bare ../origin && git remote add origin ../origin && git push --quiet origin main claude/old
    doctor 0
    holds "not one('stranded_work')['evidence']['only_copy']"
    git merge --quiet --squash claude/old && commit 'Squash it' && git push --quiet origin main
    doctor 0
    found stranded_work
}

@test "what unpushed-work reports is not repeated" {
    echo '{"id":"bd-1","status":"in_progress","updated_at":"2026-04-01T00:00:00Z"}' | write .beads/issues.jsonl
    commit root 2026-04-01T00:00:00Z
    work_on claude/bd-1 $LONG_AGO && work_on claude/other $LONG_AGO
    doctor 0
    found unpushed_work WARN:bd-1
    found stranded_work WARN:claude/other
}

@test "two worktrees collide only if they change the same lines, committed or not" {
    NOW=$(date -u +%Y-%m-%dT%H:%M:%SZ)
    seq 20 >list && commit root
    git worktree add --quiet ../a && git worktree add --quiet ../b
    (cd ../a && seq 20 | sed '1s/$/ by a/' >list && commit)
    seq 20 | sed '20s/$/ by b/' >../b/list
    doctor 0
    found colliding_work
    seq 20 | sed '1s/$/ by b/' >../b/list
    doctor 0
    found colliding_work WARN:a
    says 'would conflict with b in list, uncommitted changes included'
}
