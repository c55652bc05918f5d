load helpers

# hook PATH LINE...
hook() {
    printf '%s\n' '#!/bin/sh' "${@:2}" | write "$1"
    chmod +x "$1"
}

@test "with no hook the rule says how to get one, and the installed ones are sound" {
    doctor 0 --rule hook-wiring
    holds 'rows[0]["level"] == "SKIP" and "tipstaff hooks install" in rows[0]["message"]'
    tipstaff hooks install
    doctor 0 --rule hook-wiring
    holds '[row["level"] for row in rows] == ["OK"]'
}

@test "a hook that is not executable blocks, and its fix mends it" {
    tipstaff hooks install
    chmod -x .git/hooks/pre-push
    doctor 10
    found hook_not_executable FAIL:.git/hooks/pre-push
    eval "$(query 'one("hook_not_executable")["fix"]')"
    doctor 0
}

@test "a hook that swallows the exit code blocks, with its line" {
    for call in 'tipstaff watch || true' 'tipstaff watch | tee log' 'tipstaff watch &' 'tipstaff watch; exit 0'; do
        hook .git/hooks/pre-commit 'echo checking' "$call"
        doctor 10 --rule hook-wiring
        found hook_swallows_exit_code FAIL:.git/hooks/pre-commit
        says .git/hooks/pre-commit:3:
    done
}

@test "a hook that only mentions tipstaff is left alone" {
    hook .git/hooks/pre-commit '# tipstaff watch' 'echo "run tipstaff doctor" || true'
    doctor 0 --rule hook-wiring
    holds 'rows[0]["level"] == "SKIP"'
}

@test "the hooks in core.hooksPath are the ones that are read" {
    hook .git/hooks/pre-push 'tipstaff watch || true'
    hook hooks/pre-commit 'tipstaff watch || true'
    git config core.hooksPath hooks
    doctor 10 --rule hook-wiring
    found hook_swallows_exit_code FAIL:hooks/pre-commit
}

@test "a call that git would not reach blocks, and its fix mends it" {
    printf '%s\n' 'tipstaff watch' 'npm test' | write .husky/pre-commit
    doctor 0 --rule hook-wiring
    git config core.hooksPath .husky/_
    doctor 10 --rule hook-wiring
    found hook_not_reached FAIL:.husky/pre-commit
    eval "$(query 'one("hook_not_reached")["fix"]')"
    doctor 0 --rule hook-wiring
    holds 'rows[0]["level"] == "OK"'
}
