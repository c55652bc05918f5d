import json

from support.sandbox import NOW


def sample(repo, home):
    totals = {"total_token_usage": {"input_tokens": 10, "output_tokens": 5}}
    rows = [
        {"timestamp": NOW, "type": "session_meta", "payload": {"id": "s1", "cwd": str(repo.root)}},
        {"timestamp": NOW, "type": "event_msg", "payload": {"type": "token_count", "info": totals}},
    ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    yield repo.write(home / ".codex/sessions/2026/06/01/rollout-s1.jsonl", lines)
