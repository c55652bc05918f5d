load helpers
load logs

setup() {
    isolate
    new_repo
    beads bd-7v bd-7vk bd-9
    commit
}

@test "in the main checkout the logged branch names the task, by its whole id" {
    { answer m1 989 fix/bd-7vk@abc; answer m2 89 bd-7v "$PWD/.beads"; answer m3 9 bd-7vkx; answer m4 9 ''; } | log $PROJECT_LOGS/s.jsonl
    git switch --quiet --create bd-9
    spent bd-7vk=1000 bd-7v=100 None=40
}

@test "in a worktree the folder outweighs a branch that is empty or another's" {
    git worktree add --quiet -b bd-7vk ../tree
    git worktree add --quiet -b bd-9 .claude/worktrees/inner
    tree=$(cd ../tree && pwd)
    { answer m1 89 '' "$tree"; answer m2 89 main "$tree/src"; answer m3 89 bd-9 "$tree"; } | log $PROJECT_LOGS/a.jsonl
    answer m4 89 bd-7v "$PWD/.claude/worktrees/inner" | log $PROJECT_LOGS/b.jsonl
    spent bd-7vk=300 bd-9=100
    cd ../tree
    spent bd-7vk=300 bd-9=100
}

@test "a worktree that went from task to task gives each its own part" {
    git worktree add --quiet -b bd-7vk ../tree
    git -C ../tree switch --quiet --create bd-9
    { answer m1 989 bd-7vk "$PWD/../tree"; answer m2 89 bd-9 "$PWD/../tree"; } | log $PROJECT_LOGS/s.jsonl
    spent bd-7vk=1000 bd-9=100
}

@test "a removed worktree inside the checkout is known by its name or its logged branch" {
    { answer m1 989 main "$PWD/.worktrees/bd-7vk/src"; answer m2 89 bd-9 "$PWD/.worktrees/x"; } | log $PROJECT_LOGS/s.jsonl
    spent bd-7vk=1000 bd-9=100
}

@test "another repository's work is not counted, wherever it lies and whatever its branch" {
    git clone --quiet . ../repo-copy
    git init --quiet vendor/nested
    ln -s "$PWD" ../link
    {
        answer m1 989 bd-9 "$PWD-copy"; answer m2 989 bd-9 "$PWD/vendor/nested/src"; answer m3 989 bd-9 "${PWD%/*}"
        answer m4 989 bd-9 .; answer m5 89 bd-9 "${PWD%/*}/link"
    } | log $PROJECT_LOGS/s.jsonl
    { session s1 bd-9 "$PWD-copy"; totals 1000 0 0; } | log $ROLLOUTS/s.jsonl
    spent bd-9=100
}

@test "a Codex session that moves to another folder is followed" {
    git worktree add --quiet -b bd-9 ../tree
    moves() { echo '{"type":"turn_context","payload":{"cwd":"'"$1"'"}}'; }
    {
        session s1 bd-7vk; totals 1000 0 0
        moves "${PWD%/*}/tree"; totals 1100 0 0
        moves "$HOME"; totals 9000 0 0
    } | log $ROLLOUTS/s.jsonl
    spent bd-7vk=1000 bd-9=100
}
