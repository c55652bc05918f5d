# Shared by every case: a private home, a fresh repository, and ways to read the JSON report.

bats_require_minimum_version 1.5.0

PROJECT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd -P)
NOW=2026-06-01T12:00:00Z

# Under `make test`, a call from a case is forked from a warm process. Hooks and scripts start the real program.
if [ -n "${WARM_SERVER:-}" ]; then
    tipstaff() { "$PROJECT/.venv/bin/python" -I -S "$PROJECT/test/support/warm_client.py" "$@"; }
fi

isolate() {
    # In one statement, as bats traces each.
    unset "${!GIT_@}" "${!GH_@}" "${!GITHUB_@}" "${!GITEA_@}" "${!FORGEJO_@}" "${!MAC_@}" "${!TIPSTAFF_@}" \
        "${!CLAUDE@}" "${!CODEX_@}" "${!GEMINI_@}" "${!OPENCODE@}" "${!COPILOT_@}" "${!CURSOR_@}" AI_AGENT \
        "${!XDG_@}" "${!PP_@}" "${!PRE_COMMIT@}" \
        $(compgen -e -X '!*_API_KEY') CI NO_COLOR PYTHONDONTWRITEBYTECODE
    export HOME=$BATS_TEST_TMPDIR/home PATH=$PROJECT/.venv/bin:$PATH GIT_CONFIG_NOSYSTEM=1
    export KF_RULE_CACHE_DIR=$PROJECT/.venv/secret-rules
    mkdir -p "$HOME"
    printf '%s\n' '[user]' 'name = Test' 'email = test@example.com' '[init]' 'defaultBranch = main' \
        '[maintenance]' 'auto = false' >"$HOME/.gitconfig"
}

# new_repo [NAME [git init options]]: makes a repository with no commit, and goes there.
new_repo() {
    local folder=$BATS_TEST_TMPDIR/${1:-repo}
    git init --quiet "${@:2}" "$folder"
    cd "$folder"
}

setup() {
    isolate
    new_repo
}

# write PATH: standard input becomes the file.
write() {
    mkdir -p "$(dirname "$1")"
    cat >"$1"
}

# policy LINE...: the repository's own policy.
policy() {
    printf '%s\n' "$@" | write .ai/repo/policy.yaml
}

# commit [MESSAGE [TIME]]: commits everything, past any hook.
commit() {
    git add --all
    GIT_AUTHOR_DATE=${2:-} GIT_COMMITTER_DATE=${2:-} git commit --quiet --no-verify --allow-empty --message "${1:-change}"
}

# doctor STATUS [options]: runs it at $NOW, checks the exit code, and leaves JSON lines in $output.
doctor() {
    run "-$1" --separate-stderr tipstaff doctor --json --now "$NOW" "${@:2}"
}

# query EXPRESSION: Python over the JSON lines in $output, which are `rows`. `of(kind)` is the
# findings of a kind without OK and SKIP, and `one(kind)` the only such finding.
query() {
    "$PROJECT/.venv/bin/python" -I -S "$PROJECT/test/support/query.py" "$1" <<<"$output"
}

# holds EXPRESSION: the query is true.
holds() {
    [ "$(query "bool($1)")" = True ] || { echo "does not hold: $1" && return 1; }
}

# found KIND [LEVEL:SUBJECT...]: the findings of that kind are exactly these.
found() {
    local actual expected
    actual=$(query "' '.join(sorted(f['level'] + ':' + f['subject'] for f in of('$1')))")
    expected=$(printf '%s\n' "${@:2}" | LC_ALL=C sort | paste -sd ' ' -)
    [ "$actual" = "$expected" ] || { echo "$1: expected [$expected], found [$actual]" && return 1; }
}

# says TEXT, never_says TEXT: about standard output and standard error together.
says() {
    [[ "$output ${stderr:-}" == *"$1"* ]] || { echo "not said: $1" && return 1; }
}

never_says() {
    [[ "$output ${stderr:-}" != *"$1"* ]] || { echo "said: $1" && return 1; }
}
