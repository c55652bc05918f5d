load helpers
load knowledge

@test "promote refuses to go without evidence, and with it moves the record to curated" {
    record $CANDIDATES a && commit
    before=$(state)
    run -10 tipstaff knowledge promote a </dev/null
    run -10 tipstaff knowledge promote a --evidence ' '
    says 'without evidence'
    [ "$(state)" = "$before" ]
    run -0 tipstaff knowledge promote a --evidence 'Read the code.' --evidence commit:abc
    eval "${lines[-1]}"
    [ "$(git ls-files)" = $CURATED/a.md ]
    grep -x 'status: verified' $CURATED/a.md
    grep -x 'date: 2026-05-30' $CURATED/a.md
    [ "$(tail -n 5 $CURATED/a.md)" = $'# Evidence\n\nRead the code.\n\ncommit:abc' ]
    ledger_holds "[(row['event'], row['id']) for row in rows] == [('knowledge.promoted', 'a')]"
    doctor 0 --strict
}

@test "evidence may come on standard input" {
    record $CANDIDATES a
    printf '\357\273\277Two\r\nlines\r\n' | tipstaff knowledge promote a
    [ "$(tail -n 2 $CURATED/a.md)" = $'Two\nlines' ]
}

@test "reject marks it in place, with a reason that cannot end its own section" {
    record $CANDIDATES a && commit
    run -2 tipstaff knowledge reject a
    run -10 tipstaff knowledge reject a --reason ''
    run -0 tipstaff knowledge reject a --reason '# 12 covers it' --json
    holds "rows[0]['path'] == '$CANDIDATES/a.md'"
    grep -x 'status: superseded' $CANDIDATES/a.md
    doctor 0 --strict
    run -0 tipstaff knowledge candidates
    says '0 candidates'
}

@test "an unknown id exits 12, a wrong status 10, and no id leads outside the folder" {
    record $CANDIDATES retry-once
    record $CANDIDATES refused superseded 2026-05-30 'superseded_by: kept'
    record $CURATED kept verified
    record $CANDIDATES twice && record $CURATED twice verified
    printf -- '---\nid: "torn\n---\n' >$CANDIDATES/torn.md
    record .ai/repo outside && ln -s ../../outside.md $CANDIDATES/linked.md
    record $OUTBOX/candidates waiting
    before=$(state)
    for verb in 'promote --evidence' 'reject --reason'; do
        for id in ../../outside "$PWD/.ai/repo/outside" '' waiting retry-onec; do
            run -12 tipstaff knowledge $verb text "$id"
        done
        says 'did you mean retry-once'
        for id in refused kept twice torn; do run -10 tipstaff knowledge $verb text $id; done
        says "$CANDIDATES/torn.md:2:"
        run -2 tipstaff knowledge $verb text linked
    done
    [ "$(state)" = "$before" ]
}

@test "review needs a terminal" {
    record $CANDIDATES a
    run -2 tipstaff knowledge review </dev/null
    says 'needs a terminal'
}

@test "an agent's note stays a candidate until a person promotes it, and then briefs the next branch" {
    on_branch
    CLAUDECODE=1 tipstaff knowledge note 'Use pnpm, never npm' && tipstaff derive
    for verb in 'promote s- --evidence sure' 'promote s-' 'reject s- --reason no' review; do
        CLAUDECODE=1 run -15 tipstaff knowledge $verb
    done
    tipstaff knowledge promote s- --class constraint --evidence 'CI has only pnpm.'
    commit && git switch --quiet main && git merge --quiet work && on_branch next
    run -0 tipstaff episode start --claude <<<'{}'
    says 'constraint: Use pnpm, never npm'
    run -0 tipstaff knowledge list PNPM --json
    holds '[row["class"] for row in rows] == ["constraint"]'
}

@test "on the trunk, candidates names what waits in the outbox" {
    tipstaff knowledge note 'Retry three times' && tipstaff derive
    run -0 tipstaff knowledge candidates
    says 'convention: Retry three times'
    run -0 tipstaff knowledge candidates --outbox --json
    holds '[row["title"] for row in rows] == ["Retry three times"]'
}
