load helpers
load judge

team() {
    write .ai/repo/teams/deep.yaml <<END
stages:
  - kind: code
    gate_type: code_style
    generator: {vendor: claude, model_tier: fable}
    judge: {vendor: $1}
END
}

@test "a team that asks Claude to judge fable cannot be committed, or used" {
    all_ready
    tipstaff hooks install
    team claude
    git add --all
    run ! git commit --message team
    says 'deep.yaml:5: stage code asks claude to judge'
    doctor 10
    found judge_config_invalid FAIL:.ai/repo/teams/deep.yaml
    judge 10 gate --team deep --stage code
    team codex
    run -11 tipstaff watch --hook pre-commit
    git add --all
    run -0 git commit --message team
}

@test "a policy that puts fable on the ladder is drift" {
    policy 'judge:' '  ladder: [haiku, sonnet, opus, fable]'
    run -11 tipstaff watch
    says 'policy.yaml:2: judge.ladder holds fable'
    judge 10 tier --shift 5
}

@test "with nothing to check, watch loads none of the gate" {
    tipstaff watch
    run -0 "$PROJECT/.venv/bin/python" -X importtime -m tipstaff watch
    says tipstaff.judge.locations
    never_says tipstaff.judge.gate
}
