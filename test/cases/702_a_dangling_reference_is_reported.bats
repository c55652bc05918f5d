load helpers
load knowledge

# cites ID REFERENCE...
cites() {
    local lines=()
    for reference in "${@:2}"; do lines+=("    - $reference"); done
    record $CANDIDATES "$1" candidate 2026-05-30 provenance: '  derived_from:' "${lines[@]}"
}

@test "what is gone is a WARN under doctor, and nothing under watch" {
    echo text | write 'docs/a guide.md'
    commit
    cites sound "commit:$(git rev-parse --short HEAD)" 'file:docs/a guide.md#top' 'file:docs/a guide.md:12' \
        file:docs knowledge:gone rule:tipstaff.rule-wiring
    cites gone commit:0123456789abcdef file:docs/old.md knowledge:nobody rule:project.none task:none
    record $CURATED related verified 2026-05-30 relations: '  - type: relates_to' '    target: test:t/x.sh'
    doctor 0 --rule references-resolve
    found reference_unresolved WARN:$CANDIDATES/gone.md WARN:$CURATED/related.md
    holds 'len(of("reference_unresolved")[0]["evidence"]["references"]) == 5'
    run -0 tipstaff watch
}

@test "what only another machine can know is not judged" {
    cites far session:s-20260101000000-aaaa task:t-1 issue:7 audit:a1 https://example.com/x file:.ai/local/notes.md
    doctor 0 --rule references-resolve
    holds '[row["level"] for row in rows] == ["OK"]'
}

@test "a superseded record answers only for its successor" {
    record $CANDIDATES old superseded 2026-05-30 'superseded_by: new' provenance: '  derived_from: [file:gone]'
    doctor 0 --rule references-resolve
    holds 'one("reference_unresolved")["evidence"]["references"] == ["knowledge:new"]'
}

@test "a shallow, single-branch or sparse clone is not blamed for what it left out" {
    echo text | write docs/guide.md
    commit first
    git switch --quiet --create side && commit aside && side=$(git rev-parse HEAD) && git switch --quiet main
    cites early "commit:$(git rev-parse HEAD)" "commit:$side" file:docs/guide.md file:docs
    commit second
    for option in --depth=1 --single-branch --sparse; do
        git clone --quiet $option "file://$PWD" "../clone$option"
        [ $option != --sparse ] || git -C ../clone--sparse sparse-checkout set .ai
        run -0 tipstaff -C "../clone$option" doctor --json --rule references-resolve
        holds '[row["level"] for row in rows] == ["OK"]'
    done
}

@test "a file that history still holds is not gone" {
    echo text | write old/a.txt && echo text | write @scope/b@2x.png
    commit first && first=$(git rev-parse --short HEAD)
    git rm --quiet -r old && commit second
    cites held file:old/a.txt "file:old/a.txt@$first" "file:old/a.txt@$first#L1" file:old file:@scope/b@2x.png
    cites never "file:old/b.txt@$first"
    doctor 0 --rule references-resolve
    found reference_unresolved WARN:$CANDIDATES/never.md
}
