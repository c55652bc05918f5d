load helpers
load trackers

abandoned() {
    doctor 0 --rule abandoned-claim
    found abandoned_claim "${@/#/WARN:}"
}

@test "a claim is abandoned from the limit on, and nothing else is" {
    MORE='"assignee":"agent-3"' bead web-1 in_progress $AT_THE_LIMIT
    bead web-2 in_progress $JUST_WITHIN
    bead web-3 hooked
    for status in open blocked deferred pinned closed tombstone; do bead "web-$status" $status; done
    abandoned web-1 web-3
    says 'held by agent-3, with no sign of life for 3 days'
    says '"fix":"bd update web-1 --status open  # or, if it is finished: bd close web-1"'
    holds '[f["evidence"]["idle_minutes"] for f in of("abandoned_claim")] == [45360, 4320]'
    run -0 tipstaff watch
    policy 'judgement: {abandoned_minutes: 4321}'
    abandoned web-3
}

@test "a comment, a subtask at any depth and an ephemeral step are signs of life" {
    MORE="\"comments\":[{\"created_at\":\"$JUST_WITHIN\"}]" bead web-1 in_progress
    bead web-2 in_progress && bead web-2.1 && bead web-x closed $JUST_WITHIN parent-child:web-2.1
    bead web-3 in_progress && MORE='"ephemeral":true' bead web-wisp-a open $JUST_WITHIN parent-child:web-3
    bead web-4 in_progress && bead web-4.1 closed $AT_THE_LIMIT && bead web-y open $NOW related:web-4
    bead web-5 open $NOW && bead web-5.1 in_progress
    abandoned web-4 web-5.1
    says 'in its subtask web-4.1'
}

@test "a commit on its branch, here or on a remote, is a sign of life" {
    for id in web-7v web-7vk web-8 web-9 web-9.1; do bead $id in_progress; done
    commit start $LONG_AGO
    work_on agent/web-7v $AT_THE_LIMIT
    work_on agent/web-7vk@abc $JUST_WITHIN
    work_on web-9.1-part $JUST_WITHIN
    work_on elsewhere $JUST_WITHIN && git update-ref refs/remotes/origin/WEB-8-search elsewhere
    abandoned web-7v
    says 'a commit on agent/web-7v'
}

@test "work that landed is a sign of life, and the trunk's other commits are not" {
    for id in web-1 web-2 web-3 web-4; do bead $id in_progress; done
    commit start $LONG_AGO
    work_on web-1 $JUST_WITHIN && git merge --quiet --ff-only web-1
    echo code >code.txt && commit 'fix(web-2): Mend the search' $JUST_WITHIN
    bead web-5 && commit 'Split web-5 off (web-4)' $JUST_WITHIN
    git branch web-3
    abandoned web-3 web-4
}

@test "an uncommitted edit in its worktree is a sign of life, unless it is to the tracker" {
    for id in web-1 web-2 web-3 web-4; do bead $id in_progress; done
    commit start $LONG_AGO
    git worktree add --quiet ../one -b web-1 && touch -d $JUST_WITHIN ../one/new.txt
    git worktree add --quiet --detach ../web-2 && touch -d $JUST_WITHIN ../web-2/new.txt
    git worktree add --quiet ../three -b web-3 && touch -d $AT_THE_LIMIT ../three/new.txt
    echo >>../three/$BEADS
    git worktree add --quiet ../four -b web-4 && rm -r ../four
    touch unrelated.txt
    abandoned web-3 web-4
    says 'an edit to new.txt in'
}

@test "token spend on its branch is a sign of life" {
    bead web-1 in_progress && bead web-2 in_progress
    for turn in "web-1 $JUST_WITHIN" "web-2 $AT_THE_LIMIT"; do
        set -- $turn
        printf '{"type":"assistant","cwd":"%s","gitBranch":"%s","timestamp":"%s","message":{"id":"m-%s","usage":{"input_tokens":5,"output_tokens":7}}}\n' \
            "$PWD" "$1" "$2" "$1"
    done | write "$HOME/.claude/projects/repo/session.jsonl"
    abandoned web-2
    says 'was token spend'
}

@test "in the ledger, spend and a new pull request are signs of life" {
    for id in job-1 job-2 job-3; do
        echo "{\"ts\":\"$LONG_AGO\",\"event\":\"task.state\",\"task\":\"$id\",\"state\":\"claimed\"}"
    done >../events.jsonl
    cat >>../events.jsonl <<EOF
{"ts":"$JUST_WITHIN","event":"usage.recorded","task":"job-1","input_tokens":1,"output_tokens":1}
{"ts":"$JUST_WITHIN","event":"pr.opened","number":1,"title":"job-2: Search","branch":"search"}
EOF
    tipstaff ledger import ../events.jsonl
    abandoned job-3
}

@test "in Backlog.md the update counts, else the creation, and a date alone lasts all day" {
    card tasks/back-1 BACK-1 'In Progress' "created_date: '2026-01-01'" "updated_date: '2026-05-29 12:01'"
    card tasks/back-2 BACK-2 In-Progress "created_date: '2026-05-29 12:00'"
    card tasks/back-3 BACK-3 'In Progress' "updated_date: '2026-05-29'"
    card tasks/back-4 BACK-4 'In Progress' "updated_date: '2026-05-28'"
    card archive/tasks/back-5 BACK-5 'In Progress' "updated_date: '2026-01-01'"
    abandoned BACK-2 BACK-4
    says "backlog task edit BACK-2 -s 'To Do'"
}

@test "where the tracker keeps no time, each task's comes from git, and the finding says so" {
    taskmaster '{"id":1,"status":"in-progress"}' '{"id":2,"status":"pending"}' '{"id":3,"status":"pending"}'
    commit plan $AT_THE_LIMIT
    taskmaster '{"id":1,"status":"in-progress"}' '{"id":2,"status":"in-progress"}' '{"id":3,"status":"pending"}'
    commit claim $JUST_WITHIN
    taskmaster '{"id":"1","status":"in-progress"}' '{"id":2,"status":"in-progress"}' '{"id":3,"status":"in-progress"}'
    touch -d $NOW $TASKMASTER
    abandoned master/1
    says 'from git history'
}

@test "a shallow clone says that it cannot tell how long a task has been idle" {
    taskmaster '{"id":1,"status":"in-progress"}'
    commit plan $LONG_AGO
    commit later $JUST_WITHIN
    git clone --quiet --depth=1 "file://$PWD" ../shallow && cd ../shallow
    abandoned
    says 'git fetch --unshallow'
}

@test "a claim with no time anywhere is not passed" {
    echo '{"id":"web-1","status":"in_progress"}' | write $BEADS
    doctor 0 --rule abandoned-claim
    holds '[(r["level"], r["kind"]) for r in rows if r["category"] == "tasks"] == [("SKIP", "claim_undated")]'
}
