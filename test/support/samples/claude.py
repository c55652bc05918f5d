import json

from support.sandbox import NOW


def sample(repo, home):
    message = {"id": "m1", "model": "claude-sonnet-4-6", "usage": {"input_tokens": 10, "output_tokens": 5}}
    row = {
        "type": "assistant",
        "timestamp": NOW,
        "sessionId": "s1",
        "cwd": str(repo.root),
        "message": message,
    }
    yield repo.write(home / ".claude/projects/-repo/s1.jsonl", json.dumps(row) + "\n")
