load helpers
load ledger

setup() {
    isolate && new_repo && use_real_time
    { workers w1 && looping t-1 w1 && spent t-1 900000 && pull 1 t-1 300 && child next-1 waiting t-1; } | feed
}

@test "a plan changes nothing, and --apply does what it showed" {
    before=$(tipstaff ledger export)
    act 0
    actions planned:hold_agent:w1 planned:stop_task:t-1
    [ "$(tipstaff ledger export)" = "$before" ]
    act 0 --apply
    actions done:hold_agent:w1 done:stop_task:t-1
    holds "rows[1]['kind'] == 'review_rejection_loop' and 'rejected' in rows[1]['reason']"
    act 0 --apply
    actions
}

@test "the intent is written before each action, and the result after it" {
    act 0 --apply
    run -0 tipstaff ledger export
    holds "[r['event'] for r in rows if r.get('actor')] == ['judgement.intent', 'agent.held', 'judgement.result', 'judgement.intent', 'task.state', 'judgement.result']"
    holds "all(r['kind'] and r['evidence'] and r['cycle'] for r in rows if 'action_id' in r)"
    holds "[r['reason'] for r in rows if r['event'] == 'agent.held'] == ['judgement:review_rejection_loop']"
    act 0 log
    actions done:hold_agent:w1 done:stop_task:t-1
    act 0 status
    holds "rows[0]['actions_left'] == 18 and [h['target'] for h in rows[0]['held']] == ['w1', 't-1']"
}

@test "a stopped task stays in doctor, with the command that undoes the stop" {
    act 0 --apply
    run -0 tipstaff doctor --json
    found task_stopped WARN:t-1
    says "its work is in #1; behind it: next-1"
    run -0 $(query "one('task_stopped')['fix']")
    run -0 tipstaff doctor --json
    found task_stopped
    run -0 tipstaff tasks show t-1
    says "running for 0 min"
}

@test "a whole cycle can be undone, once" {
    act 0 --apply
    cycle=$(query "rows[0]['cycle']")
    act 0 undo --cycle "$cycle"
    actions done:start_task:t-1 done:resume_agent:w1
    act 0 undo --cycle "$cycle"
    actions withheld:start_task:t-1 withheld:resume_agent:w1
    act 12 undo 0123456789
    act 2 undo
}

@test "wrong calls do nothing" {
    act 2 --apply --now "$NOW"
    act 2 --every 1h --now "$NOW"
    act 2 --apply --rehearse
    act 2 --apply --every hourly
    act 0 log
    actions
}

@test "act.allow narrows the verbs, and a waived finding licenses nothing" {
    policy 'act: {allow: [stop_task]}'
    act 0
    actions withheld:hold_agent:w1 planned:stop_task:t-1
    tipstaff waive --all --reason "known" --until 2999-01-01
    act 0 --apply
    actions
}

@test "the trunk's policy and waivers hold on every branch" {
    policy 'act: {max_actions_per_hour: 1}' && commit
    git checkout --quiet -b lenient
    policy 'trunk: lenient' 'act: {max_actions_per_hour: 9}'
    tipstaff waive --all --reason "mine" --until 2999-01-01 && commit
    act 15 --apply
    actions deferred:hold_agent:w1 deferred:stop_task:t-1
    says "differs from the trunk's"
    echo 'act: {max_actions_per_hour: 2}' >../operator.yaml
    act 0 --apply --policy ../operator.yaml
    actions done:hold_agent:w1 done:stop_task:t-1
}

@test "a configuration that does not parse stops act" {
    echo 'waivers: [' | write .ai/repo/waivers.yaml
    act 10 --apply
    actions
    rm .ai/repo/waivers.yaml && policy 'act: {max_action_per_hour: 1}'
    act 10 --apply
    actions
}

@test "what widens act waits for trust" {
    policy 'act: {max_actions_per_hour: 50, commands: {stop_task: [touch, "stopped {target}"]}}' && commit
    act 0 status
    holds "rows[0]['max_actions_per_hour'] == 20"
    act 0
    says "act.commands in .ai/repo/policy.yaml is not trusted"
    tipstaff trust </dev/null
    act 0 --apply
    [ -f "stopped t-1" ]
}

@test "it refuses when it is turned off, and on a runner that would forget the budget" {
    MAC_JUDGEMENT_ENABLED=false act 15 --apply
    GITHUB_ACTIONS=true act 15 --apply
    says "durable store"
    GITHUB_ACTIONS=true act 0
    GITHUB_ACTIONS=true TIPSTAFF_DURABLE_DISK=1 act 0 --apply
    actions done:hold_agent:w1 done:stop_task:t-1
}
