"""Builds the demo's repository."""

import os
from datetime import UTC, datetime
from pathlib import Path

from tipstaff.demo import logs
from tipstaff.demo.agents import DAY, SHIPPING, add_agents_work
from tipstaff.demo.ledger import bad_day
from tipstaff.demo.shop import Checkout
from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.store.opening import open_embedded_store
from tipstaff.store.rows import row_of

_README = f"""# A bad day

Made by `tipstaff demo`. A fleet's work ledger is in `.git/tipstaff/`. The logs of four other agents are in
`{logs.FOLDER}/`, and two of them work in `.worktrees/`.
"""
_POLICY = f"""# Reads the demo's own logs in place of yours.
# A file at .ai/repo/policy.yaml would replace this one.
tipstaff: 1
sources:
  claude: {{path: {logs.FOLDER}/claude}}
  codex: {{path: {logs.FOLDER}/codex}}
knowledge: {{candidates_max_files: 40, candidate_max_age_minutes: 20160}}
"""


def build_demo(folder: str) -> int:
    """Returns how many events it recorded."""
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise BadInput(f"{folder} is there already, and is not an empty folder", fix="name a new folder")
    os.makedirs(folder, exist_ok=True)
    shop = Checkout(Path(folder).resolve(), datetime.now(UTC))
    shop.git(60 * DAY, "init", "--quiet", "--initial-branch=main")
    shop.commit(60 * DAY, "Start the shop", {"README.md": _README, "shipping.py": SHIPPING.format(5)})
    # Not committed, or `act` would prefer it to a policy that the user tries out.
    shop.write("policy.yaml", _POLICY)
    shop.write(".git/info/exclude", "/policy.yaml\n/.worktrees/\n")
    add_agents_work(shop)
    # Never the store in TIPSTAFF_STORE, which is a real fleet's.
    with open_embedded_store(new_context(Repo.discover(folder)), write=True) as store:
        return store.append(map(row_of, bad_day(shop.now)))
