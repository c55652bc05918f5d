def sample(repo, home):
    row = '{"id": "bd-1", "title": "A task", "status": "open", "updated_at": "2026-05-31T00:00:00Z"}\n'
    yield repo.write(".beads/issues.jsonl", row)
