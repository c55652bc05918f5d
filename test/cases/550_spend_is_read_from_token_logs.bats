load helpers
load logs

@test "a Claude Code message counts once across rows and files, with each field's maximum" {
    { answer m1 2; answer m1 100; answer m2 20; } | log $PROJECT_LOGS/first.jsonl
    { answer m1 2; answer m2 30; } | log $PROJECT_LOGS/resumed.jsonl
    answer m3 1000 | log $PROJECT_LOGS/first/subagents/agent-1.jsonl
    echo '{"type":"user","cwd":"'"$PWD"'","toolUseResult":{"usage":{"output_tokens":1000}}}' | log $PROJECT_LOGS/first.jsonl
    spent None=1163
    holds 'rows[0]["cache_read_tokens"] == 1500'
}

@test "Codex's running totals count by their differences, without cached input" {
    {
        session s1 main
        echo '{"type":"event_msg","payload":{"type":"token_count","info":null}}'
        totals 1000 0 50; totals 1000 0 50; totals 2500 900 80; totals 2500 900 80
    } | log $ROLLOUTS/s1.jsonl
    spent None=1680
    holds 'rows[0]["cache_read_tokens"] == 900'
}

@test "a Codex fork pays only for what follows the history that it replays" {
    beads bd-1 bd-2
    { session s1 bd-1; totals 1000 0 0; totals 3000 0 0; } | log $ROLLOUTS/parent.jsonl
    { session s2 bd-2 "$PWD" s1; session s1 bd-1; totals 1000 0 0; totals 3000 0 0; totals 3500 0 0; } | log $ROLLOUTS/fork.jsonl
    spent bd-1=3000 bd-2=500
}

@test "the table puts the costliest first, then the rest and a total" {
    beads bd-1 bd-2
    { answer m1 89 bd-1; answer m2 4989 bd-2; answer m3 9989; } | log $PROJECT_LOGS/s.jsonl
    run -0 tipstaff usage --now "$NOW"
    [ "$output" = "\
TASK            TOKENS  CACHE READS  LAST     STATE    TITLE
bd-2             5,000          500  1 h ago  running  Work on bd-2
bd-1               100          500  1 h ago  running  Work on bd-1
(unattributed)  10,000          500  1 h ago
total           15,100        1,500" ]
}

@test "with no logs it says so, and the JSON is empty" {
    run -0 tipstaff usage
    says 'no spend found'
    spent
}

@test "the agents' variables and the policy say where the logs are" {
    answer m1 89 | log elsewhere/projects/p/s.jsonl
    { session s1 main; totals 1000 0 0; } | log other/sessions/s.jsonl
    CLAUDE_CONFIG_DIR=$HOME/elsewhere CODEX_HOME=$HOME/other spent None=1100
    policy 'sources: {claude: {path: ~/elsewhere}, codex: {enabled: false}}'
    CODEX_HOME=$HOME/other spent None=100
}

@test "logs that the policy names and that are missing are an error, and the others still count" {
    answer m1 89 | log $PROJECT_LOGS/s.jsonl
    policy 'sources: {codex: {path: ~/gone}}'
    run -12 --separate-stderr tipstaff usage --json
    says "no codex logs at $HOME/gone"
    holds 'rows[0]["tokens"] == 100'
}

@test "no prompt is printed or stored, not even from a damaged line" {
    beads bd-1
    { answer m1 89 bd-1; answer m2 '"PRIVATE"' bd-1; echo '{"message":"PRIVATE cut","usage":'; } | log $PROJECT_LOGS/s.jsonl
    { session s1 bd-1; totals 1000 0 0; } | log $ROLLOUTS/s.jsonl
    for call in usage 'usage --json' 'doctor --json' 'tasks --all --json'; do
        run -0 tipstaff $call
        never_says PRIVATE
    done
    [ -n "$(ls "$HOME/.cache/tipstaff/logs")" ]
    run -1 grep -r PRIVATE . "$HOME/.cache"
}

@test "heavy spend in logs is a WARN that licenses nothing, until the policy sets the limit" {
    beads bd-1
    answer m1 300000 bd-1 | log $PROJECT_LOGS/s.jsonl
    doctor 0
    found high_token_without_publication WARN:bd-1
    holds 'one("high_token_without_publication")["licenses"] == []'
    policy 'judgement: {high_tokens: 250000}'
    doctor 10
    found high_token_without_publication FAIL:bd-1
}

@test "the ledger's spend is added in, and a restart takes nothing out of the total" {
    commit
    tipstaff ledger record task.state task=t-1 state=running
    tipstaff ledger record usage.recorded task=t-1 input_tokens=300000 output_tokens=0
    answer m1 89 t-1 | log $PROJECT_LOGS/s.jsonl
    run -0 --separate-stderr tipstaff act --apply --json
    tipstaff act undo "$(query 'rows[0]["id"]')"
    spent t-1=300100
    holds 'rows[0]["log_tokens"] == 100 and rows[0]["state"] == "running"'
}

@test "a pipe gets the table by task, with its dollars" {
    beads bd-1
    answer m1 89 bd-1 | sed 's/"message": *{/&"model":"claude-sonnet-4-6",/' | log $PROJECT_LOGS/s.jsonl
    [ "$(tipstaff usage 2>/dev/null | head -1 | xargs)" = 'TASK TOKENS CACHE READS USD LAST STATE TITLE' ]
    [ "$(tipstaff usage)" = "$(tipstaff usage --by task)" ]
}
