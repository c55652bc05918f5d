load helpers

@test "hooks that Gemini CLI would skip are found, until it would run them" {
    isolate && new_repo && mkdir "$HOME/.gemini" sub
    run -0 tipstaff hooks install --gemini
    says 'left to do: commit .gemini/settings.json'
    run -0 tipstaff doctor --rule agent-hook-wiring
    says 'has not been told to trust this folder'
    printf '{"%s": "TRUST_FOLDER"}' "$PWD" >"$HOME/.gemini/trustedFolders.json"
    run -0 tipstaff doctor --rule agent-hook-wiring
    never_says WARN
    run -0 tipstaff -C sub doctor --rule agent-hook-wiring
    says 'started in a subfolder'
    tipstaff hooks install --gemini --user
    run -0 tipstaff -C sub doctor --rule agent-hook-wiring
    never_says WARN
}
