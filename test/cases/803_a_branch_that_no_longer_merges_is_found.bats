load helpers

@test "once one agent's work lands, the other's is told to rebase, until it has" {
    NOW=$(date -u +%Y-%m-%dT%H:%M:%SZ)
    seq 20 >list && commit root
    git worktree add --quiet -b claude/a ../a && git worktree add --quiet -b claude/b ../b
    (cd ../a && seq 20 | sed '1s/$/ by a/' >list && commit)
    (cd ../b && seq 20 | sed '1s/$/ by b/' >list && commit)
    doctor 0
    found colliding_work WARN:claude/a
    found conflicts_with_base
    git merge --quiet --squash claude/a && commit 'Squash it'
    doctor 0
    found colliding_work
    found conflicts_with_base WARN:claude/b
    says 'would conflict with main in list; 1 commit behind'
    git -C ../b rebase --quiet --strategy-option theirs main
    doctor 0
    found conflicts_with_base
}
