load helpers
load trackers

@test "a merge that keeps the older side is found, until the task is closed again" {
    bead web-1 && commit plan
    git switch --quiet --create side
    rm $BEADS && bead web-1 closed $JUST_WITHIN && commit close
    git switch --quiet main
    git merge --quiet --no-ff --strategy=ours --message merge side
    doctor 0 --rule task-overwritten
    found task_overwritten WARN:$BEADS
    says "git diff $(git rev-parse --short=12 side)"
    rm $BEADS && bead web-1 closed $NOW
    passes task-overwritten
}

@test "the policy can have watch refuse the commit, and only that commit" {
    bead web-1 closed $JUST_WITHIN && commit close
    rm $BEADS && bead web-1
    staged 0
    policy 'rules: {tipstaff.task-overwritten: {enforced_by: [doctor, watch]}}'
    staged 11
    found task_overwritten DRIFT:$BEADS
    commit overwrite
    bead web-2
    staged 0
}
