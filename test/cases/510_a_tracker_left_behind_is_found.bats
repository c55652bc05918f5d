load helpers
load trackers

@test "a tracker is left behind from 30 days and 20 commits on, and that replaces its stale claims" {
    bead web-1 in_progress
    commit plan 2026-05-02T12:00:00Z
    for _ in {1..19}; do commit work $JUST_WITHIN; done
    passes tracker-left-behind
    commit work $JUST_WITHIN
    doctor 0
    found tracker_left_behind WARN:$BEADS
    found abandoned_claim
    policy 'judgement: {left_behind_minutes: 43201}'
    passes tracker-left-behind
}
