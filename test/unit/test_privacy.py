"""Only their owner can read the caches and the ledger, and no repository's cache tells of another project."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from support.agent_logs import Claude, write
from support.branches import start
from support.github import GitHub
from support.live_session import PRICES, LiveSession
from support.sandbox import NOW, Sandbox
from tipstaff.knowledge.ledger import append
from tipstaff.model.knowledge import LEDGER_FILE
from tipstaff.store import sqlite
from tipstaff.store.opening import open_store, store_exists


@pytest.fixture
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def ours(repo, home):
    tops = [repo.root / ".git/tipstaff-cache", repo.root / ".git/tipstaff"]
    tops += [home / ".cache/tipstaff", home / ".config/tipstaff"]
    return [path for top in tops for path in (top, *top.rglob("*"))]


def open_to_others(paths):
    return [path for path in paths if path.lstat().st_mode & 0o077]


def use_everything(repo, home):
    repo.policy(PRICES + "budgets: {day_usd: 9}\nact: {max_actions_per_hour: 99}\n")
    repo.commit()
    session = LiveSession(repo.root, home)
    session.reply(usd=1)
    repo.run("trust", expect=0)
    repo.doctor(now=None)
    session.ask()


def tokens(repo, **options):
    return sum(row["tokens"] for row in repo.run("usage", "--json", expect=0, **options).rows)


def log(home, repo, name, count, branch="main"):
    rows = Claude(repo.root, name, branch).call("Read", {"file_path": f"{repo.root}/plan.md"}, tokens=count)
    return write(home / f".claude/projects/p/{name}.jsonl", *rows)


def test_nothing_is_open_to_others_whatever_the_umask(repo, home, no_umask):
    use_everything(repo, home)
    with open_store(repo.context(), write=True) as store:
        store.record("task.created", task="t-1")
        assert store.database.take_cycle_lock()
        paths = ours(repo, home)
        assert {"ledger.sqlite-wal", "ledger.sqlite-shm", "act.lock", "logs", "trusted"} <= {
            path.name for path in paths
        }
        assert any(path.match("guard/*.lock") for path in paths)
        assert open_to_others(paths) == []


def test_the_repository_that_is_fetched_into_is_private(fleet, no_umask, monkeypatch):
    start(fleet)
    with GitHub() as server:
        fleet.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        task = server.issue()
        for name in ("first", "second"):
            server.pull(body=f"Fixes #{task}", branch=name)
        fleet.findings("duplicate_pull_request")
    fetched = fleet.root / ".git/tipstaff-cache/commits.git"
    assert (fetched / "HEAD").exists()
    assert open_to_others([fetched.parent, fetched, *fetched.rglob("*")]) == []


def test_a_draft_is_private_from_its_first_byte(repo, no_umask, monkeypatch):
    modes = []
    connect, fchmod = sqlite.sqlite3.connect, os.fchmod

    def watching_connect(path, **options):
        modes.extend([os.stat(path).st_mode] if path.endswith(".new") else [])
        return connect(path, **options)

    context = repo.context()
    monkeypatch.setattr(sqlite.sqlite3, "connect", watching_connect)
    monkeypatch.setattr(os, "fchmod", lambda it, mode: (modes.append(os.fstat(it).st_mode), fchmod(it, mode)))
    context.cache.save("entry", 1)
    open_store(context, write=True).database.close()
    assert list(map(stat.S_IMODE, modes)) == [0o600, 0o600]


def test_what_an_earlier_release_left_is_tightened_and_its_index_removed(repo, home):
    use_everything(repo, home)
    repo.write(".git/tipstaff-cache/logs/claude", "/home/me/other-project")
    repo.write(".git/tipstaff-cache/commits.git/objects/pack/one.pack", "")
    for path in ours(repo, home):
        path.chmod(0o755 if path.is_dir() else 0o644)
    repo.doctor(now=None)
    repo.run("trust")
    assert open_to_others(ours(repo, home)) == []
    assert not (repo.root / ".git/tipstaff-cache/logs").exists()


def test_a_ledger_from_a_backup_is_tightened(repo):
    repo.run("ledger", "record", "task.created", "task=t-1", expect=0)
    (ledger := repo.root / ".git/tipstaff/ledger.sqlite").chmod(0o644)
    repo.run("tasks", expect=0)
    assert not open_to_others([ledger])


def test_what_a_link_leads_to_is_left_alone(repo, tmp_path):
    shared = write(tmp_path / "shared/logs/notes", {})
    for path in (shared, shared.parent, shared.parents[1]):
        path.chmod(0o755)
    (repo.root / ".git/tipstaff").mkdir(0o755)
    (repo.root / ".git/tipstaff/link").symlink_to(shared)
    (repo.root / ".git/tipstaff-cache").symlink_to(shared.parents[1])
    repo.doctor()
    assert len(open_to_others([shared, shared.parent, shared.parents[1]])) == 3


def test_a_repositorys_cache_tells_of_no_other_project(repo, home, tmp_path):
    other = Sandbox(tmp_path / "secret-project")
    log(home, repo, "own", 100)
    log(home, other, "theirs", 7, "secret-branch")
    # One session that works in both.
    log(home, other, "own", 7, "secret-branch")
    assert tokens(repo) == 100
    repo.run("status", "--now", NOW, expect=0)
    kept = [path.read_bytes() for path in (repo.root / ".git/tipstaff-cache").rglob("*") if path.is_file()]
    assert kept and not any(b"secret-" in content for content in kept)


def told_of_secrets(repo):
    kept = [path for path in (repo.root / ".git/tipstaff-cache").rglob("*") if path.is_file()]
    assert any(path.match("guard/session-*") for path in kept)
    told = [path.name for path in kept if b"secret-" in path.read_bytes()]
    return told + [line for line in repo.run("ledger", "export").out.splitlines() if "secret-" in line]


@pytest.mark.parametrize("begins_there", [False, True])
def test_the_guard_keeps_nothing_of_a_logs_other_project(repo, home, tmp_path, begins_there):
    other = Sandbox(tmp_path / "secret-project")
    plan = other.write("secret-plan.py", "")
    repo.write(".git/tipstaff-cache/session-costs/left", "secret-project")
    session = LiveSession((other if begins_there else repo).root, home)
    session.folder, session.branch = str(other.root), "secret-branch"
    session.reply(usd=1)
    for _ in range(3):
        session.log_call(f"python {plan}", "Error", failed=True)
    assert session.ask("PostToolBatch", cwd=str(repo.root)).note
    session.finish("Stuck.", cwd=str(repo.root))
    assert not session.faults and told_of_secrets(repo) == []


def test_the_guard_keeps_nothing_of_another_projects_stop(repo, home, tmp_path, monkeypatch):
    other = Sandbox(tmp_path / "secret-project")
    other.commit()
    other.git("switch", "--quiet", "--create", "secret-1")
    other.run("ledger", "record", "task.state", "task=secret-1", "state=stopped", expect=0)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo.root))
    session = LiveSession(other.root, home)
    session.reply(usd=1)
    assert "secret-1" in [session.ask() for _ in range(3)][-1].ending
    session.finish("Stopped.")
    assert told_of_secrets(repo) == []


def test_a_loop_is_noted_once_and_ended_where_the_users_cache_cannot_be_written(repo, home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    repo.policy("guard: {end_loops: true}")
    session = LiveSession(repo.root, home)
    answers = [session.run("make", "Error", failed=True) for _ in range(23)]
    assert sum(bool(it.note) for it in answers) == 1 and answers[-1].ending


def test_the_local_ledger_is_private_and_an_older_one_becomes_so(repo, no_umask):
    ledger = repo.root / LEDGER_FILE
    for _ in range(2):
        append(repo.context().repo, "note", datetime.now(UTC))
        assert open_to_others([ledger]) == []
        ledger.chmod(0o644)
    assert len(ledger.read_text().splitlines()) == 2


def test_repositories_share_one_index_and_keep_their_own_prices(repo, home, tmp_path):
    other = Sandbox(tmp_path / "other")
    for price, it in enumerate((repo, other), 1):
        it.policy(f"prices: {{claude-sonnet-4-6: {{input: {price}, output: 1}}}}")
        log(home, it, it.root.name, 10**6)
    variables = {"XDG_CACHE_HOME": str(tmp_path / "xdg")}

    def usd(it):
        return it.run("usage", "--json", expect=0, env=variables).rows[0]["usd"]

    def index():
        return {path: path.stat().st_ino for path in (tmp_path / "xdg/tipstaff/logs").iterdir()}

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(usd, [repo, other] * 2)) == [1, 2] * 2
    before = index()
    assert len(before) == 2 and (usd(repo), usd(other), index()) == (1, 2, before)
    assert not (home / ".cache").exists()


def test_repositories_with_different_logs_do_not_drop_each_others_index(repo, home, tmp_path):
    other = Sandbox(tmp_path / "other")
    other.policy(json.dumps({"sources": {"claude": {"path": str(home / "fleet/.claude")}}}))
    log(home, repo, "one", 1)
    log(home / "fleet", other, "two", 2)
    assert (tokens(repo), tokens(other)) == (1, 2)
    before = {path: path.stat().st_ino for path in (home / ".cache/tipstaff/logs").iterdir()}
    assert (tokens(repo), tokens(other)) == (1, 2)
    assert {path: path.stat().st_ino for path in before} == before


def test_without_a_users_cache_the_index_is_kept_nowhere(repo, home):
    log(home, repo, "own", 100, "a-branch")
    (home / ".cache").write_text("")
    assert tokens(repo) == tokens(repo, env={"XDG_CACHE_HOME": "relative"}) == 100
    assert not any(b"a-branch" in path.read_bytes() for path in repo.root.rglob("*") if path.is_file())


def test_another_users_ledger_is_not_taken_for_a_missing_one(repo, monkeypatch):
    def lstat(path):
        raise PermissionError(13, "Permission denied", path)

    context = repo.context()
    assert not store_exists(context)
    monkeypatch.setattr(os, "lstat", lstat)
    assert store_exists(context)
