"""Work that an earlier release saved still comes back, whole."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from support.sandbox import Sandbox
from support.saved import snapshot

STORED = Path(__file__).with_name("stored")


def test_a_save_of_format_1(repo):
    fields = json.loads((STORED / "saved-1.json").read_text()) | {"at": datetime.now(UTC).isoformat()}
    repo.write(f".git/tipstaff/saved/{fields['id']}.json", json.dumps(fields))
    for digest, content in map(str.split, (STORED / "saved-1-content.txt").read_text().splitlines()):
        repo.write(f".git/tipstaff/saved/content/{digest}", bytes.fromhex(content))
    assert "node_modules" in repo.run("restore", "search", expect=0).out
    tree = Sandbox(repo.root / ".worktrees/search")
    files = snapshot(tree.root)
    assert files.pop(".gitignore")[2] == b".env\nnode_modules/\n"
    assert files == {
        ".env": ("file", 0o600, b"KEY=dummy\n"),
        "a.txt": ("file", 0o644, b"edited\n"),
        os.fsdecode(b"caf\xe9"): ("file", 0o644, b"menu\n"),
        "empty": ("folder", 0o700, None),
        "link": ("link", 0, "a.txt"),
    }
    assert tree.git("status", "-sbuno") == "## search\nMM a.txt\nD  gone.txt"
    assert (tree.git("show", ":a.txt"), tree.git("show", "stash:a.txt")) == ("staged", "stashed")
    assert tree.git("config", "branch.search.description") == "Search"
    assert "Dropped" in tree.git("log", "--walk-reflogs", "--format=%s", "refs/tipstaff/restored")
