import json

from support.sandbox import NOW


def sample(repo, home):
    repo.write(home / ".gemini/tmp/repo/.project_root", str(repo.root))
    rows = [
        {"sessionId": "s1", "startTime": NOW},
        {"id": "m1", "type": "gemini", "timestamp": NOW, "tokens": {"input": 10, "output": 5}},
    ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    yield repo.write(home / ".gemini/tmp/repo/chats/session-s1.jsonl", lines)
