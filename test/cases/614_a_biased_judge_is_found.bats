load helpers
load judge

@test "a judge that picks whatever comes first earns a warning, and blocks nothing" {
    all_ready
    for number in $(seq 20); do
        printf '{"ts": "2026-05-01T10:00:00Z", "event": "judge.ranking", "id": "r%s", "judge_model": "first-7b",' "$number"
        echo '"candidates": ["a", "b"], "order": ["a", "b"], "rankings": [["a", "b"], ["b", "a"]], "winner": "tie"}'
    done >rankings.jsonl
    tipstaff ledger import rankings.jsonl
    doctor 0
    found biased_judge WARN:first-7b
    judge 0 audit
    holds '(rows[0]["pairs"], rows[0]["first_shown"], rows[0]["consistency"]) == (20, 1, 0)'
}
