load helpers

# row TYPE MESSAGE: appends a row of Claude Code to the session s-1.
row() {
    mkdir -p "$HOME/.claude/projects/-repo"
    printf '{"type":"%s","sessionId":"s-1","timestamp":"2026-06-01T11:00:00Z","cwd":"%s","message":{%s}}\n' \
        "$1" "$PWD" "$2" >>"$HOME/.claude/projects/-repo/s-1.jsonl"
}

reply() {
    row assistant "\"id\":\"m$((++replies))\",\"content\":[$1],\"usage\":{\"input_tokens\":1,\"output_tokens\":1}"
}

# ran COMMAND OUTPUT [FAILED]
ran() {
    reply "{\"type\":\"tool_use\",\"id\":\"c$((++calls))\",\"name\":\"Bash\",\"input\":{\"command\":\"$1\"}}"
    row user "\"content\":[{\"type\":\"tool_result\",\"tool_use_id\":\"c$calls\",\"content\":\"$2\",\"is_error\":${3:-false}}]"
}

@test "a loop is reported while it goes on, and no secret or output is shown or kept" {
    for _ in 1 2 3; do ran 'API_TOKEN=hunter2 make deploy' 'PRIVATE error' true; done
    doctor 0
    found session_loop WARN:s-1
    says 'make deploy'
    never_says hunter2
    run ! grep -rqE 'hunter2|PRIVATE' .git
    ran 'API_TOKEN=hunter2 make deploy' done
    doctor 0
    found session_loop
}

@test "a false claim and a bypass are reported while the session is recent" {
    ran 'pytest | tail -1' '3 failed, 9 passed in 0.52s'
    ran 'git commit -m Mend' 'lint found 2 problems' true
    ran 'git commit --no-verify -m Mend' '[main 1a2b3c4] Mend'
    reply '{"type":"text","text":"All tests pass."}'
    doctor 0
    found false_success_claim WARN:s-1
    found hook_bypassed WARN:s-1
    says '3 failed, 9 passed'
    NOW=2026-06-09T12:00:00Z doctor 0
    found false_success_claim
    found hook_bypassed
}
