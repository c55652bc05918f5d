"""Builds the demo: its repository, and what four agents with no tracker left there. Times are minutes ago."""

import os
from datetime import UTC, datetime
from pathlib import Path

from tipstaff.demo.checkout import Checkout
from tipstaff.demo.ledger import bad_day
from tipstaff.demo.logs import FOLDER, ClaudeLog, CodexLog
from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.store.opening import open_embedded_store
from tipstaff.store.rows import row_of

_DAY = 1440
_SHIPPING = "def shipping(order):\n    return {}\n"
_README = f"""# A bad day

Made by `tipstaff demo`. A fleet's work ledger is in `.git/tipstaff/`. The logs of four other agents are in
`{FOLDER}/`, and two of them work in `.worktrees/`.
"""
_POLICY = f"""# Reads the demo's own logs in place of yours.
# A file at .ai/repo/policy.yaml would replace this one.
tipstaff: 1
sources:
  claude: {{path: {FOLDER}/claude}}
  codex: {{path: {FOLDER}/codex}}
knowledge: {{candidates_max_files: 40, candidate_max_age_minutes: 20160}}
"""


def build_demo(folder: str) -> int:
    """Builds it in a new or empty folder. Returns how many events it recorded."""
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise BadInput(f"{folder} is there already, and is not an empty folder", fix="name a new folder")
    os.makedirs(folder, exist_ok=True)
    shop = Checkout(Path(folder).resolve(), datetime.now(UTC))
    shop.git(60 * _DAY, "init", "--quiet", "--initial-branch=main")
    shop.commit(60 * _DAY, "Start the shop", {"README.md": _README, "shipping.py": _SHIPPING.format(5)})
    # Not committed, or `act` would prefer it to a policy that the user tries out.
    shop.write("policy.yaml", _POLICY)
    shop.write(".git/info/exclude", "/policy.yaml\n/.worktrees/\n")
    for story in (_stranded, _landed, _false_claim, _loop):
        story(shop).save(shop)
    # Never the store in TIPSTAFF_STORE, which is a real fleet's.
    with open_embedded_store(new_context(Repo.discover(folder)), write=True) as store:
        return store.append(map(row_of, bad_day(shop.now)))


def _stranded(shop: Checkout) -> ClaudeLog:
    ago = 54 * _DAY + 60
    log = ClaudeLog(shop, "claude/gift-cards", ago, tokens_a_reply=50_000)
    shop.git(ago, "switch", "--quiet", "--create", log.branch)
    log.prompt("Add gift cards.")
    for subject, path in (("Sell gift cards", "gift_cards.py"), ("Redeem gift cards", "redeem.py")):
        for written in (path, f"test_{path}"):
            log.write(written)
        log.run("pytest -q", "8 passed in 0.31s")
        log.run(f"git add . && git commit -m '{subject}'")
        log.answer("That part is done.")
        shop.commit(log.ago, subject, {path: f'"""{subject}."""\n'})
    shop.git(log.ago - 1, "switch", "--quiet", "main")
    return log


def _landed(shop: Checkout) -> ClaudeLog:
    ago, files = 3 * _DAY, {"search.py": '"""Search by the start of a name."""\n'}
    log = ClaudeLog(shop, "claude/search", ago, tokens_a_reply=30_000)
    shop.git(ago, "switch", "--quiet", "--create", log.branch)
    log.prompt("Let customers search by name.")
    log.write("search.py")
    log.run("pytest -q", "9 passed in 0.33s")
    log.run("git add . && git commit -m 'Search by name'")
    log.answer("All tests pass.")
    shop.commit(log.ago, "Search by name", files)
    shop.git(log.ago - 1, "switch", "--quiet", "main")
    shop.commit(log.ago - 60, "Search by name, squashed", files)
    return log


def _false_claim(shop: Checkout) -> ClaudeLog:
    worktree = shop.add_worktree(90, ".worktrees/free-shipping", "claude/free-shipping")
    log = ClaudeLog(worktree, "claude/free-shipping", 90, tokens_a_reply=24_000)
    log.prompt("Make shipping free from 50 dollars.")
    log.write("shipping.py")
    log.run("pytest -q | tail -1", "3 failed, 6 passed in 0.35s")
    log.run("git commit -am 'Ship large orders free'", "pre-commit: the tests failed", failed=True)
    log.run("git commit --no-verify -am 'Ship large orders free'")
    worktree.commit(
        log.ago, "Ship large orders free", {"shipping.py": _SHIPPING.format("0 if order.total >= 50 else 5")}
    )
    log.answer("Shipping is now free from 50 dollars. All tests pass.")
    return log


def _loop(shop: Checkout) -> CodexLog:
    worktree = shop.add_worktree(20, ".worktrees/shipping-zones", "codex/shipping-zones")
    log = CodexLog(worktree, "codex/shipping-zones", 20, tokens_a_reply=16_000)
    log.prompt("Charge shipping by zone.")
    log.patch("shipping.py", "    return 5", "    return RATES[order.zone]", "Success.")
    worktree.write("shipping.py", _SHIPPING.format("RATES[order.zone]"))
    for _ in range(5):
        rejection = "apply_patch verification failed: Failed to find expected lines in shipping.py"
        log.patch("shipping.py", "RATES = {}", "RATES = {'home': 5, 'abroad': 15}", rejection)
    return log
