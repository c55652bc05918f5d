load helpers
load ledger

GOOD='{"ts":"2026-06-01T10:00:00Z","event":"task.created","task":"t-1","colour":"red"}'

@test "a bad line is named, and nothing is imported" {
    printf '%s\n\n%s\n' "$GOOD" '{"ts":"2026-06-01","event":"task.state","task":"t-1","state":"runing"}' >bad.jsonl
    run -2 tipstaff ledger import bad.jsonl
    says "bad.jsonl:3: state must be one of"
    says "did you mean running?"
    run -0 tipstaff ledger export
    [ -z "$output" ]
    run -12 tipstaff ledger import missing.jsonl
    run -2 tipstaff ledger import - < <(printf '[\n%s\n]\n' "$GOOD")
    says "write one object a line"
}

@test "importing twice changes nothing, and unknown events and fields are kept" {
    printf '%s\n%s\n' "$GOOD" '{"ts":"2026-06-01T11:00:00Z","event":"coffee.made","cups":2}' >good.jsonl
    run -0 tipstaff ledger import good.jsonl
    run -0 tipstaff ledger import - <good.jsonl
    says "imported 0 events (2 already there)"
    tipstaff ledger export | cmp - good.jsonl
}

@test "record gives each value its field's type" {
    tipstaff ledger record evidence.recorded task=007 attempt=2 passed=true pushed=no
    tipstaff ledger record task.created task=1.10 title=42 depends_on=007,b
    run -0 tipstaff ledger export
    holds "[rows[0][k] for k in ('task', 'attempt', 'passed', 'pushed')] == ['007', 2, True, False]"
    holds "[rows[1][k] for k in ('task', 'title', 'depends_on')] == ['1.10', '42', ['007', 'b']]"
    run -2 tipstaff ledger record task.state task=007
    says "needs the field state"
}

@test "export then import gives the same findings" {
    tipstaff demo ../demo && use_real_time
    tipstaff -C ../demo ledger export | tipstaff ledger import -
    doctor 10
    # The demo also has branches and sessions, which are no part of its ledger.
    of_the_ledger() { grep -vE '"category":"(branches|sessions)"'; }
    [ "$(of_the_ledger <<<"$output")" = "$(tipstaff -C ../demo doctor --json --now "$NOW" | of_the_ledger)" ]
}

@test "a damaged store is an ERROR, and is left as it is" {
    looping t-1 | feed
    for damage in "not a database" ""; do
        printf '%s' "$damage" >.git/tipstaff/ledger.sqlite
        doctor 12
        says "is damaged"
        holds "not [r for r in rows if r['category'] == 'judgement' and r['level'] == 'OK']"
        run -12 tipstaff ledger record task.created task=t-2
        run -12 tipstaff act --apply
        [ "$(cat .git/tipstaff/ledger.sqlite)" = "$damage" ]
    done
}

@test "reading makes no store" {
    for command in doctor watch tasks act "act log" "act status" guard "ledger export"; do run -0 tipstaff $command; done
    [ ! -e .git/tipstaff ]
}

@test "tasks lists the unfinished ones, and show gives a timeline" {
    { looping task_3b44296d00 && task done-1 completed; } | feed
    run -0 tipstaff tasks --json
    holds "[r['id'] for r in rows] == ['task_3b44296d00']"
    run -0 tipstaff tasks --all --json
    holds "len(rows) == 2"
    run -0 tipstaff tasks show 3b44296d --json
    holds "[e['event'] for e in rows[0]['timeline']][:5] == ['task.created', 'task.state', 'evidence.recorded', 'review.requested', 'review.decided']"
    run -12 tipstaff tasks show nothing
}
