load helpers
load judge

SECURE=input_handling=0.9,authentication=0.9,access_control=0.9,data_protection=0.9
SOUND=correctness=1,completeness=1,clarity=1,restraint=1

record() {
    judge "$1" verdict --attempt a1 --gate-type security --generator claude --generator-model opus "${@:2}"
}

@test "the outcome, the model and cross_vendor are worked out, and recorded" {
    record 0 --judge gemini --score input_handling=0.9 --score access_control=0.69
    run -0 tipstaff ledger export
    holds '[(e["outcome"], e["judge_model"], e["cross_vendor"]) for e in rows] == [("revise", "gemini-3.1-pro-preview", True)]'
    doctor 0
}

@test "what the gate did not allow, or the scores do not give, is refused and leaves nothing" {
    record 15 --judge claude --score $SECURE
    record 15 --judge codex --judge-model gpt-5.5 --score $SECURE
    record 15 --judge codex --score a=0.6 --outcome pass
    says 'which give revise'
    record 2 --judge codex --score a=9
    [ ! -e .git/tipstaff ]
}

@test "Claude judging a Claude of unstated model is pointed out" {
    judge 0 verdict --attempt a1 --gate-type lint_class --generator claude --judge claude --score $SOUND
    says 'give --generator-model'
    judge 0 verdict --attempt a2 --gate-type lint_class --generator claude --generator-model opus --judge claude --score $SOUND
    never_says 'give --generator-model'
}

@test "a last resort comes only after revise" {
    record 15 --judge codex --score $SECURE --escalate --last-resort
    record 0 --judge codex --score a=0.6
    record 0 --judge codex --score $SECURE --escalate --last-resort
    holds 'rows[0]["judge_model"] == "gpt-5.5"'
    record 15 --judge codex --score $SECURE --escalate --last-resort
    doctor 0
}

@test "a repository's own rubric is printed, and sets its own minimum" {
    write .ai/repo/rubrics/house@1.md <<'END'
---
dimensions:
  tests: {question: Is the change tested?, minimum: 0.65}
---
END
    run -0 tipstaff judge rubric house@1
    says '- tests (minimum 0.65): Is the change tested?'
    record 0 --judge codex --rubric-hint house@1 --score tests=0.6
    holds 'rows[0]["outcome"] == "fail"'
    doctor 0
}
