load helpers
load judge

@test "with only its own vendor a cross-vendor gate is refused, with the way to set up another" {
    stand_ins
    export ANTHROPIC_API_KEY=not-a-key
    judge 15 gate --gate-type spec --generator claude
    says 'only claude is ready'
    says 'set OPENAI_API_KEY'
    judge 0 gate --gate-type docs_polish --generator claude
    echo 'GEMINI_API_KEY=not-a-key' | write "$HOME/.gemini/.env"
    judge 0 gate --gate-type spec --generator claude
    holds '[j["vendor"] for j in rows[0]["allowed_judges"]] == ["gemini"]'
}

@test "a vendor with a key is not ready if its program does not run" {
    stand_ins
    export ANTHROPIC_API_KEY=not-a-key OPENAI_API_KEY=not-a-key
    judge 0 vendors
    holds 'rows[0]["cross_vendor_ready"]'
    never_says not-a-key
    printf '#!/bin/sh\nexit 1\n' >"$(command -v codex)"
    judge 0 vendors
    holds '[v["ready"] for v in rows[0]["vendors"]] == [False, False, True] and not rows[0]["cross_vendor_ready"]'
}

@test "doctor warns only where gates are in use" {
    policy 'judge: {vendors: [claude]}'
    doctor 0 --rule vendor-matrix-not-ready
    holds '[row["level"] for row in rows] == ["SKIP"]'
    verdict a1
    doctor 0 --rule vendor-matrix-not-ready
    found vendor_matrix_not_ready WARN:vendors
    for vendors in 'claude, codex' codex; do
        policy "judge: {vendors: [$vendors]}"
        doctor 0 --rule vendor-matrix-not-ready
        holds '[row["level"] for row in rows] == ["OK"]'
    done
    judge 0 vendors
    holds 'rows[0]["no_judge_for"] == ["codex"]'
    echo 'stages: [{kind: a, gate_type: code, generator: codex, judge: cross_vendor}]' | write .ai/repo/teams/t.yaml
    doctor 0 --rule vendor-matrix-not-ready
    found vendor_matrix_not_ready WARN:vendors
}

@test "Codex alone judges what Claude wrote" {
    stand_ins
    export OPENAI_API_KEY=not-a-key
    echo 'score 0.9' | write spec.md
    judge 0 run spec.md --gate-type spec --generator claude
    holds 'rows[0]["judge"] == "codex" and rows[0]["cross_vendor"]'
    judge 15 run spec.md --gate-type spec --generator codex
    says 'only codex is ready'
}
