load helpers

@test "a verified branch that has waited is told to land, once, until it has" {
    policy 'verify: {command: [test, "!", -e, broken]}'
    commit root 2026-05-01T12:00:00Z
    tipstaff trust
    git switch --quiet --create claude/gift-cards
    echo work >gift_cards.py && commit 'Add gift cards' 2026-05-20T12:00:00Z
    doctor 0
    found ready_to_land
    found stranded_work WARN:claude/gift-cards
    tipstaff verify
    git switch --quiet main
    doctor 0
    found ready_to_land WARN:claude/gift-cards
    found stranded_work
    says 'merges cleanly into main, and has waited for 12 days (the limit is 3 days)'
    says 'this is the only copy'
    bash -c "$(query "one('ready_to_land')['fix']")"
    git cat-file -e main:gift_cards.py
    doctor 0
    found ready_to_land
}
