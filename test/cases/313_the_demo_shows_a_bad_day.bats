load helpers
load ledger

@test "the real rules find the demo's trouble" {
    run -0 tipstaff demo "../a demo"
    run -10 tipstaff -C "../a demo" doctor --json
    holds "one('review_rejection_loop')['evidence']['attempts'] == [1, 2, 3, 4]"
    holds "one('high_token_without_publication')['evidence']['tokens'] == 17_000_000"
    holds "[len(of(k)) for k in ('failed_dependency_deadlock', 'stuck_reviewing', 'duplicate_pull_request')] == [2, 22, 4]"
    found excessive_reviewing_population INFO:fleet
    found stranded_work WARN:claude/gift-cards
    found colliding_work WARN:claude/free-shipping
    holds "one('stranded_work')['evidence']['tokens'] == 500_000"
    holds "[one(k)['evidence']['agent'] for k in ('session_loop', 'false_success_claim', 'hook_bypassed')]
        == ['codex', 'claude', 'claude']"
    run -0 tipstaff -C "../a demo" branches --all --json
    holds "sorted(row['state'] for row in rows) == ['active', 'active', 'landed', 'stranded']"
    run -0 tipstaff -C "../a demo" sessions --json
    holds "len(rows) == 4 and all(row['usd'] and row['branch'] for row in rows)"
    run -0 tipstaff -C "../a demo" usage --by outcome --json
    holds "{row['outcome'] for row in rows if row['usd']} == {'landed', 'active', 'stranded'}"
}

@test "it leaves a folder that is in use, and a fleet's store, alone" {
    run -2 tipstaff demo .
    TIPSTAFF_STORE=postgresql:///nowhere?host=$BATS_TEST_TMPDIR run -0 tipstaff demo ../demo
    [ -f ../demo/.git/tipstaff/ledger.sqlite ]
}
