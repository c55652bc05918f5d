load helpers
load knowledge

derive_on_trunk() {
    commit root
    tipstaff knowledge note 'Decided on the trunk'
    tipstaff episode end
}

@test "on the trunk records wait and the tree stays clean; off it, each kind of boundary carries them" {
    for boundary in derive 'episode start' 'episode end' 'episode compact'; do
        new_repo "$boundary"
        derive_on_trunk
        [ "$(count $OUTBOX/sessions)$(count $OUTBOX/candidates)" = 11 ]
        [ -z "$(git status --porcelain)" ]
        waiting=$(cat $OUTBOX/*/*)
        on_branch
        run -0 tipstaff $boundary
        says "git add $CANDIDATES $SESSIONS"
        [ "$(count $OUTBOX)" = 0 ]
        [ "$(cat $CANDIDATES/* $SESSIONS/*)" = "$waiting" ]
    done
}

@test "another worktree carries them, and neither a third nor the trunk gets them again" {
    new_repo 'dépôt à part' --object-format=sha256
    derive_on_trunk
    git worktree add --quiet ../one && git worktree add --quiet ../two
    run -0 tipstaff -C ../one derive --dry-run
    says "would carry $SESSIONS/"
    [ "$(count $OUTBOX)" = 2 ]
    for tree in ../one ../two .; do tipstaff -C $tree derive; done
    [ "$(count ../one/.ai/repo) $(count ../two/.ai/repo) $(count $OUTBOX)" = '2 0 0' ]
}

@test "a carried candidate keeps its age, even when the worktree that derived it is gone" {
    on_branch
    git worktree add --quiet ../trunk main
    (cd ../trunk && record $OUTBOX/candidates old && derived 2026-01-01T00:00:00Z $OUTBOX/candidates/old.md)
    (cd ../trunk && record $OUTBOX/candidates unlogged candidate 2026-02-01)
    tipstaff derive && commit carried "$NOW"
    git worktree remove ../trunk
    run -0 tipstaff knowledge candidates --json
    holds '[row["queued_at"][:10] for row in rows] == ["2026-01-01", "2026-02-01"]'
}

@test "strays stay, are named on standard error each time, and are still counted" {
    derive_on_trunk
    echo text | tee $OUTBOX/candidates/notes.txt $OUTBOX/candidates/prose.md $OUTBOX/sessions/prose.md
    record $OUTBOX/candidates eager verified
    record "$PWD/.." outside && ln -s "$PWD/../outside.md" $OUTBOX/candidates/outside.md
    for step in true on_branch true; do
        $step
        run -0 --separate-stderr tipstaff derive
        [ "$(grep -c 'left alone' <<<"$stderr")" = 5 ]
    done
    [ "$(count .ai/repo)" = 2 ]
    doctor 0 --rule candidates-reviewed
    says '1 session record and 4 candidates'
}

@test "a copy that has arrived is dropped, and a different record of the same id overwrites nothing" {
    on_branch
    for id in same promoted rejected different; do record $OUTBOX/candidates $id; done
    record $CANDIDATES same
    record $CURATED promoted verified
    record $CANDIDATES rejected superseded 2026-05-30 'superseded_by: same'
    record $CANDIDATES different candidate 2026-01-01
    before=$(state | grep .ai/repo)
    run -0 tipstaff derive
    says "different.md: it differs from $CANDIDATES/different.md"
    [ "$(ls $OUTBOX/candidates)" = different.md ]
    [ "$(state | grep .ai/repo)" = "$before" ]
}

@test "the default branch's policy names the trunk, else origin/HEAD; an unprotected trunk needs no outbox" {
    goes_to() {
        tipstaff knowledge note "$RANDOM $RANDOM"
        run -0 tipstaff derive --dry-run
        says "would write $1/"
    }
    goes_to $OUTBOX/candidates
    policy 'trunk: develop' && commit
    goes_to $CANDIDATES
    on_branch develop
    goes_to $OUTBOX/candidates
    git update-ref refs/remotes/origin/main HEAD
    git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
    goes_to $OUTBOX/candidates
    git switch --quiet main
    goes_to $CANDIDATES
    policy 'trunk: ""' && commit
    goes_to $OUTBOX/candidates
    policy 'knowledge: {protected_trunk: false}'
    goes_to $CANDIDATES
}
