load helpers
load logs

setup() {
    isolate
    new_repo
    { answer m1 189; answer m2 289; } | log $PROJECT_LOGS/s.jsonl
    LOG=$HOME/$PROJECT_LOGS/s.jsonl
    spent None=500
}

@test "a half-written last line is passed over in silence, and counts once it is whole" {
    row=$(answer m3 989)
    printf %s "${row:0:${#row}-4}" >>"$LOG"
    spent None=500
    [ -z "$stderr" ]
    echo "${row: -4}" >>"$LOG"
    spent None=1500
}

@test "a line that was never finished is named, on every run, and the later ones count" {
    { echo '{"message":{"usage":{"inp'; answer m3 989; } >>"$LOG"
    for _ in 1 2; do
        spent None=1500
        says "$LOG:3"
    done
}

@test "an edit that keeps size and timestamp is seen" {
    cp -p "$LOG" before
    sed s/189/989/ before >"$LOG"
    touch -r before "$LOG"
    spent None=1300
}

@test "a log that was cut, rewritten longer or removed is seen" {
    answer m1 189 >"$LOG"
    spent None=200
    # Read on from the old end, these would give 200 + 20 + 40.
    { answer m7 989; answer m8 9; answer m9 29; } >"$LOG"
    spent None=1060
    rm "$LOG"
    spent
}

@test "a new task or a new worktree claims spend that was already read" {
    { answer m3 989 bd-1; answer m4 89 '' "${PWD%/*}/tree"; } >>"$LOG"
    spent None=1500
    beads bd-1 bd-2
    spent bd-1=1000 None=500
    commit
    git worktree add --quiet -b bd-2 ../tree
    spent bd-1=1000 bd-2=100 None=500
}

@test "a cache that cannot be written is done without" {
    rm -r .git/tipstaff-cache "$HOME/.cache"
    touch .git/tipstaff-cache "$HOME/.cache"
    answer m3 989 >>"$LOG"
    spent None=1500
    [ -z "$stderr" ]
}
