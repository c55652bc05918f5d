load helpers

@test "an OpenSpec change that has been wholly ticked for a week is to be archived" {
    for folder in openspec/changes/{add-search,archive/2026-01-01-add-logs} .kiro/specs/export; do
        echo '- [x] 1.1 Done' | write $folder/tasks.md
    done
    printf '%s\n' '- [x] 1.1 Done' '- [ ] 1.2 Not yet' | write openspec/changes/add-cache/tasks.md
    echo 'No boxes.' | write openspec/changes/add-notes/tasks.md
    commit old 2026-05-25T12:00:00Z
    echo '- [x] 1.1 Done' | write openspec/changes/add-login/tasks.md
    commit new 2026-05-25T12:00:01Z
    doctor 0 --rule finished-spec-not-archived
    found finished_spec_not_archived WARN:add-search
    says 'openspec archive add-search'
}
