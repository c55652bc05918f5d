load helpers
load knowledge

@test "what majordomus refuses is a WARN under doctor, and blocks no commit" {
    tipstaff hooks install
    record $CURATED a verified 2026-05-30 'mood: sure'
    git add --all && git commit --quiet --message accepted
    doctor 0 --rule knowledge-schema
    found record_key_unknown WARN:$CURATED/a.md
    found verified_without_provenance WARN:$CURATED/a.md
    says "$CURATED/a.md:11: unknown key mood"
}
