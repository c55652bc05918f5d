# Token logs and tasks for the cases about spend.

PROJECT_LOGS=.claude/projects/-repo
ROLLOUTS=.codex/sessions/2026/06/01

# beads ID...: a beads export in which each is in progress.
beads() {
    for id in "$@"; do
        printf '{"id":"%s","title":"Work on %s","status":"in_progress","updated_at":"2026-05-01T00:00:00Z"}\n' "$id" "$id"
    done | write .beads/issues.jsonl
}

# log PATH: appends standard input to a log under the home folder.
log() {
    mkdir -p "$(dirname "$HOME/$1")"
    cat >>"$HOME/$1"
}

# answer ID OUTPUT [BRANCH [FOLDER]]: a row of Claude Code that also has 1 input, 10 cache writes and 500 reads.
answer() {
    printf '{"type":"assistant","timestamp":"2026-06-01T11:00:00Z","cwd":"%s","gitBranch":"%s",' "${4:-$PWD}" "${3-main}"
    printf '"message":{"id":"%s","content":[{"type":"text","text":"PRIVATE answer"}],"usage":{"input_tokens":1,' "$1"
    printf '"cache_creation_input_tokens":10,"cache_read_input_tokens":500,"output_tokens":%s}}}\n' "$2"
}

# session ID BRANCH [FOLDER [PARENT]]: the header of a Codex log.
session() {
    printf '{"timestamp":"2026-06-01T10:00:00Z","type":"session_meta","payload":{"id":"%s","cwd":"%s",' "$1" "${3:-$PWD}"
    printf '%s"instructions":"PRIVATE rules","git":{"branch":"%s"}}}\n' "${4:+\"forked_from_id\":\"$4\",}" "$2"
}

# totals INPUT CACHED OUTPUT: Codex's running totals.
totals() {
    printf '{"timestamp":"2026-06-01T11:00:00Z","type":"event_msg","payload":{"type":"token_count","info":'
    printf '{"total_token_usage":{"input_tokens":%s,"cached_input_tokens":%s,"output_tokens":%s,' "$@"
    printf '"reasoning_output_tokens":1}}}}\n'
}

# spent TASK=TOKENS...: `usage` gives exactly these, in this order. `None` is the unattributed rest.
spent() {
    run -0 --separate-stderr tipstaff usage --json
    local actual
    actual=$(query "' '.join(f\"{row['task']}={row['tokens']}\" for row in rows)")
    [ "$actual" = "$*" ] || { echo "expected [$*], found [$actual]" && return 1; }
}
